#include "Platform.h"

#include <atomic>
#include <csignal>
#include <cstdlib>

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace arrjit::cli {
namespace {

/// A list that only grows, so that a signal handler may walk it.
struct Temporary {
  std::string path;
  const Temporary *next;
};
constinit std::atomic<const Temporary *> temporaries = nullptr;

void removeTemporaries(int number) {
  for (const Temporary *each = temporaries; each; each = each->next)
    unlink(each->path.c_str());
  std::signal(number, SIG_DFL);
  std::raise(number);
}

} // namespace

void prepareProcess() { std::signal(SIGXFSZ, SIG_IGN); }

int processNumber() { return getpid(); }

void setEmptyVariable(const char *name) { setenv(name, "", /*replace=*/1); }

bool isTerminal(std::FILE *stream) { return isatty(fileno(stream)); }

std::optional<FileContents> mapFile(std::FILE *stream, int64_t leastBytes) {
  struct stat status = {};
  if (fstat(fileno(stream), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size < leastBytes)
    return std::nullopt;
  size_t size = status.st_size;
  void *data = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_NORESERVE, fileno(stream), 0);
  if (data == MAP_FAILED)
    return std::nullopt;
  auto unmap = [size](void *mapping) { munmap(mapping, size); };
  return FileContents{static_cast<char *>(data), size, {data, unmap}};
}

std::FILE *openBytes(const FileContents &contents) {
  return fmemopen(contents.data, contents.size, "rb");
}

bool isWritable(const std::string &path) {
  return access(path.c_str(), W_OK) == 0;
}

std::FILE *createFile(const std::string &path) {
  return std::fopen(path.c_str(), "wbx");
}

void removeOnSignal(const std::string &path) {
  temporaries = new Temporary{path, temporaries};
  for (int number : {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM})
    if (std::signal(number, removeTemporaries) == SIG_IGN)
      std::signal(number, SIG_IGN);
}

} // namespace arrjit::cli
