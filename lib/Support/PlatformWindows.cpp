#include "arrjit/Support/Platform.h"

#include <cerrno>
#include <memory>
#include <tuple>
#include <vector>

#define WIN32_LEAN_AND_MEAN
#include <process.h>
#include <windows.h>

namespace arrjit {

std::error_code SystemThread::start(std::function<void()> body,
                                    size_t stackBytes) {
  using Body = decltype(body);
  auto owned = std::make_unique<Body>(std::move(body));
  auto run = [](void *argument) -> unsigned {
    (*std::unique_ptr<Body>(static_cast<Body *>(argument)))();
    return 0;
  };
  handle =
      _beginthreadex(nullptr, static_cast<unsigned>(stackBytes), run,
                     owned.get(), STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr);
  if (!handle)
    return {errno, std::generic_category()};
  std::ignore = owned.release();
  return {};
}

void SystemThread::join() const {
  WaitForSingleObject(reinterpret_cast<HANDLE>(handle), INFINITE);
  detach();
}

void SystemThread::detach() const {
  CloseHandle(reinterpret_cast<HANDLE>(handle));
}

bool onFork(void (*)(), void (*)(), void (*)()) { return false; }

int64_t sharedCacheBytes() {
  using Fact = SYSTEM_LOGICAL_PROCESSOR_INFORMATION;
  DWORD bytes = 0;
  GetLogicalProcessorInformation(nullptr, &bytes);
  std::vector<Fact> facts(bytes / sizeof(Fact));
  if (GetLogicalProcessorInformation(facts.data(), &bytes))
    for (const Fact &fact : facts)
      if (fact.Relationship == RelationCache && fact.Cache.Level == 3)
        return fact.Cache.Size;
  return 0;
}

} // namespace arrjit
