// libFuzzer's entry, for the parser that ARRJIT_PARSER names. A refusal must
// have a message, and what is accepted must be usable.

#include "../../tools/arrjit/Failure.h"
#include "../../tools/arrjit/Formats.h"
#include "Extern/Prototype.h"
#include "arrjit/Frontend/Parser/Program.h"
#include "arrjit/Plan/IO.h"
#include "arrjit/Runtime/Executable.h"

#include <cstdlib>
#include <map>

using namespace arrjit;

namespace {

void require(bool condition) {
  if (!condition)
    std::abort();
}

template <typename Read> auto attempt(Read read, std::string_view text) {
  std::optional<decltype(read(text))> result;
  try {
    result.emplace(read(text));
  } catch (const Error &error) {
    require(!error.message.empty());
  }
  return result;
}

void fuzzProgram(std::string_view text) {
  auto parse = [](std::string_view given) { return Program(given); };
  if (std::optional<Program> program = attempt(parse, text))
    for (const ast::Function *entry : program->entries())
      std::ignore = program->sourceLine(entry->position.location());
  attempt(parseParameter, text);
}

void fuzzPrototype(std::string_view text) {
  for (std::string_view name : {"", "f"}) {
    auto parse = [&](std::string_view given) {
      return frontend::parsePrototype(given, name);
    };
    if (auto prototype = attempt(parse, text))
      require(!prototype->name.empty());
  }
}

void fuzzDType(std::string_view text) {
  if (std::optional<DType> type = attempt(DType::parse, text))
    require(DType::parse(type->str()) == *type && !type->name().empty());
}

void fuzzNpy(std::string_view text) {
  std::string bytes(text);
  if (!cli::isNpy(bytes))
    return;
  try {
    cli::HostArray array = cli::readNpy({bytes.data(), bytes.size()});
    require(array.data + array.count() * array.itemSize() <=
            bytes.data() + bytes.size());
  } catch (const std::runtime_error &error) {
    require(*error.what() != '\0');
  }
}

void fuzzPlan(std::string_view text) {
  if (std::optional<plan::Plan> plan = attempt(plan::read, text))
    runtime::Executable(plan::read(plan::write(*plan)), runtime::cpuDevice());
}

auto chosenParser() {
  const std::map<std::string, void (*)(std::string_view)> parsers = {
      {"program", fuzzProgram},
      {"prototype", fuzzPrototype},
      {"dtype", fuzzDType},
      {"npy", fuzzNpy},
      {"plan", fuzzPlan}};
  const char *name = std::getenv("ARRJIT_PARSER");
  return parsers.at(name ? name : "program");
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  static auto *const parse = chosenParser();
  parse({data, size});
  return 0;
}
