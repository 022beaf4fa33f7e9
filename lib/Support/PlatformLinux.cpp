#include "arrjit/Support/Platform.h"

#include <algorithm>
#include <csignal>
#include <memory>
#include <tuple>

#include <pthread.h>
#include <unistd.h>

namespace arrjit {

std::error_code SystemThread::start(std::function<void()> body,
                                    size_t stackBytes) {
  using Body = decltype(body);
  auto owned = std::make_unique<Body>(std::move(body));
  auto run = [](void *argument) -> void * {
    (*std::unique_ptr<Body>(static_cast<Body *>(argument)))();
    return nullptr;
  };
  sigset_t blocked, previous;
  sigfillset(&blocked);
  for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
    sigdelset(&blocked, fault);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stackBytes);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  int status = pthread_create(&handle, &attributes, run, owned.get());
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  if (status == 0)
    std::ignore = owned.release();
  return {status, std::generic_category()};
}

void SystemThread::join() const { pthread_join(handle, nullptr); }

void SystemThread::detach() const { pthread_detach(handle); }

bool onFork(void (*before)(), void (*inParent)(), void (*inChild)()) {
  return pthread_atfork(before, inParent, inChild) == 0;
}

int64_t sharedCacheBytes() {
  return std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), 0L);
}

} // namespace arrjit
