// libFuzzer's entry, for dtypes and plans. Whatever is accepted must read back.

#include "arrjit/Runtime/Executable.h"
#include "arrjit/Runtime/PlanIO.h"

#include <cstdlib>

using namespace arrjit;

namespace {

template <typename Read> auto attempt(Read read, std::string_view text) {
  std::optional<decltype(read(text))> result;
  try {
    result = read(text);
  } catch (const Error &error) {
    if (error.message.empty())
      std::abort();
  }
  return result;
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::string_view text(data, size);
  if (std::optional<DType> type = attempt(DType::parse, text))
    if (DType::parse(type->str()) != *type || type->name().empty())
      std::abort();
  if (std::optional<plan::Plan> plan = attempt(plan::read, text))
    runtime::Executable(plan::read(plan::write(*plan)), runtime::cpuDevice());
  return 0;
}
