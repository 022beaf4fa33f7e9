// The platform layer's Linux half.

#include "arrjit/Runtime/Platform.h"

#include "arrjit/Support/Error.h"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <span>
#include <thread>

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace arrjit::runtime {
namespace {

constexpr size_t hugePageBytes = size_t{2} << 20;

size_t roundUp(size_t bytes, size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

/// How many processors' worth of time the control group at `folder` may use, or
/// 0 if it has no limit. Version 2 has one file, and version 1 has two.
unsigned quotaAt(const std::string &folder) {
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream("/sys/fs/cgroup" + folder + "/cpu.max") >> quota >> period;
  if (period == 0) {
    std::string prefix = "/sys/fs/cgroup/cpu" + folder + "/cpu.cfs_";
    std::ifstream(prefix + "quota_us") >> quota;
    std::ifstream(prefix + "period_us") >> period;
  }
  return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

/// The same for bytes of memory. A process is throttled beyond `memory.high`.
int64_t memoryLimitAt(const std::string &folder) {
  int64_t least = 0;
  for (const std::string &path :
       {folder + "/memory.max", folder + "/memory.high",
        "/memory" + folder + "/memory.limit_in_bytes"}) {
    int64_t limit = 0;
    std::ifstream("/sys/fs/cgroup" + path) >> limit;
    if (limit > 0 && (least == 0 || limit < least))
      least = limit;
  }
  return least;
}

/// Lowers `amount` to the tightest limit of this process's control groups and
/// their ancestors.
template <typename Amount>
Amount applyLimits(Amount amount, const std::string &controller,
                   Amount (*limitAt)(const std::string &)) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    size_t slash = line.find('/');
    // Version 1 lists its controllers, in either order: "4:cpuacct,cpu:/a".
    std::string controllers = line.substr(0, slash);
    std::ranges::replace(controllers, ':', ',');
    bool applies =
        line.starts_with("0::") ||
        controllers.find("," + controller + ",") != std::string::npos;
    if (!applies || slash == std::string::npos)
      continue;
    std::string folder = line.substr(slash) + "/";
    do {
      folder.erase(folder.rfind('/'));
      if (Amount limit = limitAt(folder))
        amount = std::min(amount, limit);
    } while (!folder.empty());
  }
  return amount;
}

bool isPrivate(const struct stat &status) {
  return status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

std::string_view findBuildID(const dl_phdr_info &object) {
  for (const ElfW(Phdr) &segment :
       std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    const auto *next =
        reinterpret_cast<const char *>(object.dlpi_addr + segment.p_vaddr);
    const char *end = next + (segment.p_type == PT_NOTE ? segment.p_memsz : 0);
    while (next + sizeof(ElfW(Nhdr)) <= end) {
      const auto *note = reinterpret_cast<const ElfW(Nhdr) *>(next);
      const char *body = next + sizeof(*note) + ((note->n_namesz + 3) & ~3U);
      if (note->n_type == NT_GNU_BUILD_ID)
        return {body, note->n_descsz};
      next = body + ((note->n_descsz + 3) & ~3U);
    }
  }
  return {};
}

} // namespace

const char *const cudaLibrary = "libcuda.so.1"; // libcuda.so may be a stub.
const char *const openCLLibrary = "libOpenCL.so.1";

std::vector<const char *> systemLibraries() {
  return {"libm.so.6", "libmvec.so.1", "libc.so.6", "libgcc_s.so.1"};
}

SharedLibrary::SharedLibrary(const std::string &path) {
  void *opened = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!opened)
    throw Error(ErrorKind::Link, dlerror());
  handle.reset(opened, dlclose);
}

bool SharedLibrary::isLoaded(const std::string &path) {
  void *opened = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (opened)
    dlclose(opened);
  return opened != nullptr;
}

void *SharedLibrary::find(const char *name) const {
  return dlsym(handle.get(), name);
}

void *SharedLibrary::findOwnFunction(const char *name) const {
  void *address = find(name);
  void *library = nullptr;
  void *definer = nullptr;
  void *entry = nullptr;
  Dl_info place;
  if (!address ||
      dlinfo(handle.get(), RTLD_DI_LINKMAP, static_cast<void *>(&library)) !=
          0 ||
      !dladdr1(address, &place, &definer, RTLD_DL_LINKMAP) ||
      definer != library)
    return nullptr;
  // An indirect function resolves to code that has no entry of its own.
  dladdr1(address, &place, &entry, RTLD_DL_SYMENT);
  const auto *symbol = static_cast<const ElfW(Sym) *>(entry);
  bool isData = symbol && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT;
  return isData ? nullptr : address;
}

void *allocatePages(size_t bytes) {
  // Map a little more, so that the part that is kept starts on a huge page.
  // What is left over at its end takes small ones.
  bytes = roundUp(bytes, sysconf(_SC_PAGESIZE));
  void *mapped = mmap(nullptr, bytes + hugePageBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED)
    return nullptr;
  auto address = reinterpret_cast<uintptr_t>(mapped);
  size_t skipped = roundUp(address, hugePageBytes) - address;
  char *pages = static_cast<char *>(mapped) + skipped;
  if (skipped)
    munmap(mapped, skipped);
  munmap(pages + bytes, hugePageBytes - skipped);
  madvise(pages, bytes, MADV_HUGEPAGE);
  return pages;
}

void freePages(void *pages, size_t bytes) { munmap(pages, bytes); }

int64_t usableMemory() {
  return applyLimits(int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE),
                     "memory", memoryLimitAt);
}

std::string processorName() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);)
    if (size_t colon = line.find(": ");
        line.starts_with("model name") && colon != std::string::npos)
      return line.substr(colon + 2);
  return "CPU";
}

unsigned usableProcessors() {
  cpu_set_t allowed;
  unsigned processors = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                            ? CPU_COUNT(&allowed)
                            : std::thread::hardware_concurrency();
  return applyLimits(std::max(processors, 1U), "cpu", quotaAt);
}

std::string buildIdentity() {
  auto visit = [](dl_phdr_info *object, size_t, void *found) {
    uintptr_t self =
        reinterpret_cast<uintptr_t>(&cudaLibrary) - object->dlpi_addr;
    for (const ElfW(Phdr) &segment :
         std::span(object->dlpi_phdr, object->dlpi_phnum))
      if (segment.p_type == PT_LOAD && self - segment.p_vaddr < segment.p_memsz)
        *static_cast<std::string_view *>(found) = findBuildID(*object);
    return 0;
  };
  std::string_view id;
  dl_iterate_phdr(visit, &id);
  return id.empty() ? "" : std::string(id) + gnu_get_libc_version();
}

std::string userCacheFolder() {
  if (const char *named = std::getenv("XDG_CACHE_HOME"); named && *named == '/')
    return named;
  const char *home = std::getenv("HOME");
  return home && *home ? std::string(home) + "/.cache" : "";
}

bool isPrivate(const std::string &path) {
  struct stat status;
  return stat(path.c_str(), &status) == 0 && isPrivate(status);
}

bool makePrivateFolder(const std::string &path) {
  for (size_t end = 0; (end = path.find('/', end + 1)) != std::string::npos;)
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  return mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST;
}

std::optional<std::string> readPrivateFile(const std::string &path,
                                           size_t maxBytes) {
  // The open file is checked, and not its name, which could be swapped.
  int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0)
    return std::nullopt;
  std::shared_ptr<void> closer(nullptr, [file](void *) { close(file); });
  struct stat status;
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
      !isPrivate(status) || static_cast<size_t>(status.st_size) > maxBytes)
    return std::nullopt;
  std::string contents(status.st_size, '\0');
  if (read(file, contents.data(), contents.size()) != status.st_size)
    return std::nullopt;
  return contents;
}

bool publishFile(const std::string &path, std::string_view contents) {
  std::string temporary = path + ".XXXXXX";
  int file = mkostemp(temporary.data(), O_CLOEXEC);
  if (file < 0)
    return false;
  bool written =
      write(file, contents.data(), contents.size()) == std::ssize(contents);
  if (close(file) == 0 && written &&
      rename(temporary.c_str(), path.c_str()) == 0)
    return true;
  unlink(temporary.c_str());
  return false;
}

bool startThread(std::function<void()> body) {
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  // A fault in an external function should still reach the host's handler.
  for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  bool started = true;
  try {
    std::thread(std::move(body)).detach();
  } catch (const std::exception &) {
    started = false;
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return started;
}

bool isMainThread() { return syscall(SYS_gettid) == getpid(); }

} // namespace arrjit::runtime
