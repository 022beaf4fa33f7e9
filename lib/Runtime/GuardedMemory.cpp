#include "arrjit/Runtime/GuardedMemory.h"

#include "arrjit/Runtime/Platform.h"

#include <algorithm>
#include <new>

#ifdef _WIN32
#define NOMINMAX 1
#include <windows.h>
#else
#include <csignal>

#include <sys/mman.h>
#include <sys/resource.h>
#endif

namespace arrjit::runtime {
namespace {

/// The pages after an element are opened this many bytes at a time.
constexpr size_t blockBytes = Guard::elementBytes;
/// As many doubles as an `int` can count. This costs only addresses, and it
/// must be large, since a function may fill its array from the far end.
constexpr size_t mostTailBytes = size_t{16} << 30;

/// On a cache line of its own, since each call stores to it.
struct alignas(64) Region : Guard {
  size_t tailBytes = 0;
  Region *next = nullptr;
  std::atomic<bool> isHeld = true;
};

/// Regions are only ever added, so a signal handler may walk the list.
constinit std::atomic<Region *> regions = nullptr;
constinit Guard withoutMemory;
constinit std::atomic<unsigned> heldCount = 0;
constinit thread_local Region *lastReleased = nullptr;

bool absorbFault(const void *address);

#ifdef _WIN32

void *handler = nullptr;

size_t addressBudget() { return mostTailBytes; }

char *reserve(size_t bytes) {
  return static_cast<char *>(
      VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS));
}

void unreserve(char *start, size_t) { VirtualFree(start, 0, MEM_RELEASE); }

bool openPages(char *start, size_t bytes) {
  return VirtualAlloc(start, bytes, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}

bool closePages(char *start, size_t bytes) {
  return VirtualFree(start, bytes, MEM_DECOMMIT) != 0;
}

LONG CALLBACK onFault(EXCEPTION_POINTERS *raised) {
  const EXCEPTION_RECORD &record = *raised->ExceptionRecord;
  return record.ExceptionCode == EXCEPTION_ACCESS_VIOLATION &&
                 absorbFault(
                     reinterpret_cast<void *>(record.ExceptionInformation[1]))
             ? EXCEPTION_CONTINUE_EXECUTION
             : EXCEPTION_CONTINUE_SEARCH;
}

void installHandler() { handler = AddVectoredExceptionHandler(1, onFault); }
void removeHandler() { RemoveVectoredExceptionHandler(handler); }

#else

struct sigaction hostAction;

/// Under a limit on addresses, each thread's guards must leave the host room.
size_t addressBudget() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur / 32 / usableProcessors();
}

char *mapInaccessible(char *start, size_t bytes, int flags) {
  void *mapped =
      mmap(start, bytes, PROT_NONE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
  return mapped == MAP_FAILED ? nullptr : static_cast<char *>(mapped);
}

char *reserve(size_t bytes) { return mapInaccessible(nullptr, bytes, 0); }

void unreserve(char *start, size_t bytes) { munmap(start, bytes); }

bool openPages(char *start, size_t bytes) {
  return mprotect(start, bytes, PROT_READ | PROT_WRITE) == 0;
}

bool closePages(char *start, size_t bytes) {
  return mapInaccessible(start, bytes, MAP_FIXED) != nullptr;
}

/// Any other fault goes where it would have gone without this handler.
void onFault(int number, siginfo_t *info, void *context) {
  bool wasSent = info->si_code <= 0;
  if (!wasSent && absorbFault(info->si_addr))
    return;
  if (hostAction.sa_handler == SIG_DFL || hostAction.sa_handler == SIG_IGN) {
    // The instruction faults again when this returns.
    sigaction(number, &hostAction, nullptr);
    if (wasSent)
      raise(number);
  } else if (hostAction.sa_flags & SA_SIGINFO) {
    hostAction.sa_sigaction(number, info, context);
  } else {
    hostAction.sa_handler(number);
  }
}

void installHandler() {
  struct sigaction ours = {};
  ours.sa_sigaction = onFault;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  struct sigaction found = {};
  sigaction(SIGSEGV, &ours, &found);
  // A host that replaced this handler for a while may have put it back.
  if (found.sa_sigaction != onFault)
    hostAction = found;
}

void removeHandler() {
  struct sigaction found = {};
  sigaction(SIGSEGV, &hostAction, &found);
  // The host has installed another meanwhile.
  if (found.sa_sigaction != onFault)
    sigaction(SIGSEGV, &found, nullptr);
}

#endif

/// Whether the address is past a guarded element, and may now be accessed.
bool absorbFault(const void *address) {
  for (Region *region = regions; region; region = region->next) {
    size_t past = reinterpret_cast<uintptr_t>(address) -
                  reinterpret_cast<uintptr_t>(region->end);
    if (past >= region->tailBytes || !region->isHeld)
      continue;
    int64_t none = 0;
    region->culprit.compare_exchange_strong(none, region->callee);
    return openPages(region->end + (past - past % blockBytes), blockBytes);
  }
  return false;
}

Region *addRegion() {
  auto *region = new (std::nothrow) Region;
  size_t most = std::min(mostTailBytes, addressBudget());
  for (size_t blocks = std::max<size_t>(most / blockBytes, 1);
       region && blocks > 0; blocks /= 16) {
    // One block holds the element, and a last one is never opened.
    size_t bytes = (blocks + 2) * blockBytes;
    char *start = reserve(bytes);
    if (!start)
      continue;
    if (!openPages(start, blockBytes)) {
      unreserve(start, bytes);
      break;
    }
    region->end = start + blockBytes;
    region->tailBytes = blocks * blockBytes;
    region->next = regions;
    while (!regions.compare_exchange_weak(region->next, region))
      continue;
    return region;
  }
  delete region;
  return nullptr;
}

Region *takeRegion() {
  for (Region *first : {lastReleased, regions.load()})
    for (Region *region = first; region; region = region->next)
      if (!region->isHeld && !region->isHeld.exchange(true))
        return region;
  return addRegion();
}

/// Adds `step` to `heldCount`, unless that is `edge`, where the handler
/// changes and so a lock is needed.
bool countUnlessAt(unsigned edge, int step) {
  for (unsigned seen = heldCount; seen != edge;)
    if (heldCount.compare_exchange_weak(seen, seen + step))
      return true;
  return false;
}

} // namespace

Guard *acquireGuard() noexcept {
  Region *region = takeRegion();
  if (!region)
    return &withoutMemory;
  if (!countUnlessAt(0, 1)) {
    auto held = lock(Lock::Pool, &heldCount);
    if (heldCount == 0)
      installHandler();
    ++heldCount;
  }
  return region;
}

void releaseGuard(Guard *guard) noexcept {
  if (!guard || guard == &withoutMemory)
    return;
  auto *region = static_cast<Region *>(guard);
  // A region whose pages stay open is never used again.
  if (region->culprit == 0 || closePages(region->end, region->tailBytes)) {
    region->culprit.store(0, std::memory_order_relaxed);
    region->isHeld.store(false, std::memory_order_release);
    lastReleased = region;
  }
  if (countUnlessAt(1, -1))
    return;
  auto held = lock(Lock::Pool, &heldCount);
  if (--heldCount == 0)
    removeHandler();
}

} // namespace arrjit::runtime
