#include "SPIRV/Binary.h"
#include "Link/Link.h"

#include "spirv-tools/libspirv.hpp"
#include "spirv-tools/linker.hpp"

#include <cstring>

using namespace llvm;

namespace arrjit::target {
namespace {

using Words = std::vector<uint32_t>;

constexpr spv_target_env environment = SPV_ENV_OPENCL_1_2;

// From the SPIR-V specification.
constexpr uint32_t magicNumber = 0x07230203;
constexpr uint32_t firstVersion = 0x00010000;
constexpr size_t headerWords = 5;
constexpr uint16_t opDecorate = 71;
constexpr uint32_t linkageAttributes = 41;
constexpr uint32_t exportLinkage = 0;

Words toWords(const std::string &bytes) {
  Words words(bytes.size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes.data(), words.size() * sizeof(uint32_t));
  return words;
}

std::string toBytes(const Words &words) {
  return {reinterpret_cast<const char *>(words.data()),
          words.size() * sizeof(uint32_t)};
}

spvtools::MessageConsumer appendTo(std::string &problems) {
  return [&problems](spv_message_level_t level, const char *,
                     const spv_position_t &, const char *message) {
    if (level <= SPV_MSG_ERROR)
      problems += message;
  };
}

} // namespace

std::string findSPIRVProblems(const std::string &bytes) {
  std::string problems;
  spvtools::SpirvTools tools(environment);
  tools.SetMessageConsumer(appendTo(problems));
  tools.Validate(toWords(bytes));
  return problems;
}

std::string disassembleSPIRV(const std::string &bytes) {
  std::string text;
  spvtools::SpirvTools(environment)
      .Disassemble(toWords(bytes), &text,
                   SPV_BINARY_TO_TEXT_OPTION_INDENT |
                       SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES);
  return text;
}

void inspectSPIRV(LinkedCode &code) {
  if (code.bytes.size() < headerWords * sizeof(uint32_t) ||
      toWords(code.bytes)[0] != magicNumber)
    cannotLink(code.path, "it is not a SPIR-V module");
  // Compilers mark a late version by default, but seldom use what it added.
  Words words = toWords(code.bytes);
  words[1] = firstVersion;
  code.bytes = toBytes(words);
  if (std::string problems = findSPIRVProblems(code.bytes); !problems.empty())
    cannotLink(code.path,
               "it is not valid as SPIR-V 1.0 for OpenCL 1.2: " + problems);

  for (size_t at = headerWords; at < words.size(); at += words[at] >> 16) {
    ArrayRef<uint32_t> operation = ArrayRef(words).slice(at, words[at] >> 16);
    if (static_cast<uint16_t>(operation[0]) == opDecorate &&
        operation[2] == linkageAttributes && operation.back() == exportLinkage)
      code.functions.emplace_back(
          reinterpret_cast<const char *>(&operation[3]));
  }
}

void linkSPIRV(Code &code, ArrayRef<LinkedCode> available) {
  for (const LinkedCode &file : available) {
    if (file.format != LinkedCode::Format::SPIRV ||
        takeImports(code, file).empty())
      continue;
    std::string problems;
    spvtools::Context context(environment);
    context.SetMessageConsumer(appendTo(problems));
    spvtools::LinkerOptions options;
    options.SetAllowPartialLinkage(true);
    Words linked;
    if (spvtools::Link(context, {toWords(code.bytes), toWords(file.bytes)},
                       &linked, options) != SPV_SUCCESS)
      cannotLink(file.path, problems);
    code.bytes = toBytes(linked);
  }
}

} // namespace arrjit::target
