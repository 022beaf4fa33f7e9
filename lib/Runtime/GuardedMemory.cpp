#include "arrjit/Runtime/GuardedMemory.h"

#include "arrjit/Runtime/Platform.h"
#include "arrjit/Runtime/Supervisor.h"

#include <algorithm>
#include <array>
#include <new>
#include <span>
#include <tuple>

#ifdef _WIN32
#define NOMINMAX 1
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

namespace arrjit::runtime {
namespace {

/// The room for an element, and the part of its tail that is watched. One page
/// table maps this much, and the system answers at once while it has none.
constexpr size_t blockBytes = size_t{2} << 20;
/// A function may fill its array from the far end, so a tail is long. That
/// costs only addresses, unless the system sets memory aside for each page.
constexpr size_t lazyTailBytes = size_t{256} << 20;
constexpr size_t committedTailBytes = size_t{16} << 20;

/// As floats or doubles these are signalling NaNs, which even `+= 0` changes.
constexpr uint64_t canary = 0xFFF5A5A5FFA5A5A5;
constexpr size_t canaryCount = 512;

/// On a cache line of its own, since each kernel stores to it.
struct alignas(64) Region : Guard {
  size_t tailBytes = 0;
  /// Where the system does not say which pages were used, only stores are seen.
  bool hasCanaries = false;
  std::atomic<bool> isHeld = true;
  Region *next = nullptr;

  std::span<uint64_t> canaries() const {
    return {reinterpret_cast<uint64_t *>(end), canaryCount};
  }
};

/// Regions are only ever added, so the list needs no lock, even across a fork.
constinit std::atomic<Region *> regions = nullptr;
constinit std::atomic<unsigned> regionCount = 0;
constinit thread_local Region *lastReleased = nullptr;
constinit thread_local Guard withoutMemory;

#ifdef _WIN32

size_t tailBudget() { return committedTailBytes; }

char *reserve(size_t bytes) {
  return static_cast<char *>(
      VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS));
}

void unreserve(char *start, size_t) { VirtualFree(start, 0, MEM_RELEASE); }

bool openPages(char *start, size_t bytes) {
  return VirtualAlloc(start, bytes, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}

void discardPages(char *start, size_t bytes) {
  VirtualAlloc(start, bytes, MEM_RESET, PAGE_READWRITE);
}

bool mayBeInUse(char *) { return true; }

#else

bool overcommits() {
  char mode = '0';
  if (int file = open("/proc/sys/vm/overcommit_memory", O_RDONLY | O_CLOEXEC);
      file >= 0) {
    std::ignore = read(file, &mode, 1);
    close(file);
  }
  return mode != '2';
}

/// Under a limit, the guards of all threads must leave the host room.
size_t tailBudget() {
  size_t budget = overcommits() ? lazyTailBytes : committedTailBytes;
  size_t sharers = std::max<size_t>(usableProcessors(), regionCount);
  for (auto resource : {RLIMIT_AS, RLIMIT_DATA})
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      budget = std::min<size_t>(budget, limit.rlim_cur / 32 / sharers);
  return budget;
}

char *reserve(size_t bytes) {
  void *mapped = mmap(nullptr, bytes, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED)
    return nullptr;
  // Neither the host's mlockall nor a huge page may bring unused pages in.
  munlock(mapped, bytes);
  madvise(mapped, bytes, MADV_NOHUGEPAGE);
  madvise(mapped, bytes, MADV_DONTDUMP);
  return static_cast<char *>(mapped);
}

void unreserve(char *start, size_t bytes) { munmap(start, bytes); }

bool openPages(char *start, size_t bytes) {
  return mprotect(start, bytes, PROT_READ | PROT_WRITE) == 0;
}

void discardPages(char *start, size_t bytes) {
  munlock(start, bytes);
  madvise(start, bytes, MADV_DONTNEED);
}

/// Whether some page of a block has been read or written. A sandbox may refuse
/// to say, or call every page resident.
bool mayBeInUse(char *block) {
  std::array<unsigned char, blockBytes / 4096> pages{};
  if (mincore(block, blockBytes, pages.data()) != 0)
    return true;
  unsigned char flags = 0;
  for (unsigned char page : pages)
    flags |= page;
  return (flags & 1) != 0;
}

#endif

void startWatching(Region &region) {
  region.hasCanaries = mayBeInUse(region.end);
  if (region.hasCanaries)
    std::ranges::fill(region.canaries(), canary);
}

/// Whether something went past the element. Leaves the tail as new.
bool takeOverrun(Region &region) {
  if (region.hasCanaries ? std::ranges::count(region.canaries(), canary) ==
                               std::ssize(region.canaries())
                         : !mayBeInUse(region.end))
    return false;
  // No function has a pointer into the block before the element's, so if that
  // is in use too, then the host has since locked all its memory.
  char *control = region.end - (2 * blockBytes);
  bool wasOverrun = region.hasCanaries || !mayBeInUse(control);
  discardPages(control, (2 * blockBytes) + region.tailBytes);
  startWatching(region);
  return wasOverrun;
}

Region *addRegion() {
  auto *region = new (std::nothrow) Region;
  for (size_t blocks = std::max<size_t>(tailBudget() / blockBytes, 1);
       region && blocks > 0; blocks /= 2) {
    // Two blocks precede the tail. Of two more, one is for alignment, and the
    // other stays inaccessible, to end an overrun that is longer still.
    size_t bytes = (blocks + 4) * blockBytes;
    char *start = reserve(bytes);
    if (!start)
      continue;
    char *first = start + (-reinterpret_cast<uintptr_t>(start) % blockBytes);
    if (!openPages(first, (blocks + 2) * blockBytes)) {
      unreserve(start, bytes);
      continue;
    }
    region->end = first + (2 * blockBytes);
    region->tailBytes = blocks * blockBytes;
    startWatching(*region);
    region->next = regions;
    while (!regions.compare_exchange_weak(region->next, region))
      continue;
    ++regionCount;
    return region;
  }
  delete region;
  return nullptr;
}

} // namespace

Guard *acquireGuard() noexcept {
  for (Region *first : {lastReleased, regions.load()})
    for (Region *region = first; region; region = region->next)
      if (!region->isHeld && !region->isHeld.exchange(true))
        return region;
  if (Region *region = addRegion())
    return region;
  if (Supervisor *supervisor = currentSupervisor())
    supervisor->failForMemory();
  return &withoutMemory;
}

void releaseGuard(Guard *guard) noexcept {
  if (!guard || !guard->end)
    return;
  auto *region = static_cast<Region *>(guard);
  if (takeOverrun(*region))
    if (Supervisor *supervisor = currentSupervisor())
      supervisor->failForOverrun(region->message);
  region->isHeld.store(false, std::memory_order_release);
  lastReleased = region;
}

} // namespace arrjit::runtime
