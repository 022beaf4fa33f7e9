// Joining SPIR-V modules that use none of each other's symbols. SPIRV-Tools'
// linker would take half as long as generating them did, on one thread, and
// leave several variables for a built-in, which drivers find by name.

#include "Link/Link.h"

#include "spirv-tools/libspirv.hpp"
#include "llvm/ADT/DenseMap.h"

#include <cstring>
#include <map>

using namespace llvm;

namespace arrjit::target {
namespace {

using Words = SmallVector<uint32_t, 8>;

// From the SPIR-V specification.
constexpr size_t headerWords = 5, boundWord = 3;
constexpr uint32_t builtIn = 11;
enum Opcode : uint8_t {
  OpSource = 3,
  OpSourceExtension = 4,
  OpName = 5,
  OpMemberName = 6,
  OpString = 7,
  OpExtension = 10,
  OpExtInstImport = 11,
  OpMemoryModel = 14,
  OpEntryPoint = 15,
  OpExecutionMode = 16,
  OpCapability = 17,
  OpTypeVoid = 19,
  OpTypeStruct = 30,
  OpTypeFunction = 33,
  OpConstantTrue = 41,
  OpConstantNull = 46,
  OpFunction = 54,
  OpFunctionParameter = 55,
  OpFunctionEnd = 56,
  OpDecorate = 71,
  OpMemberDecorate = 72
};

/// The parts of a module, in the order that they must have.
enum Section : uint8_t {
  Capabilities,
  Extensions,
  InstructionSets,
  MemoryModel,
  EntryPoints,
  ExecutionModes,
  Sources,
  Names,
  Decorations,
  Globals,
  Declarations,
  Definitions
};

struct Instruction {
  uint16_t opcode;
  uint32_t result;
  Words words;
  /// The positions of the words that are ids.
  SmallVector<uint16_t, 8> ids;
  Section section = Globals;
};

/// Of an instruction outside a function.
Section sectionOf(uint16_t opcode) {
  static constexpr std::pair<Opcode, Section> sections[] = {
      {OpCapability, Capabilities},
      {OpExtension, Extensions},
      {OpExtInstImport, InstructionSets},
      {OpMemoryModel, MemoryModel},
      {OpEntryPoint, EntryPoints},
      {OpExecutionMode, ExecutionModes},
      {OpSource, Sources},
      {OpSourceExtension, Sources},
      {OpString, Sources},
      {OpName, Names},
      {OpMemberName, Names},
      {OpDecorate, Decorations},
      {OpMemberDecorate, Decorations}};
  for (auto [known, section] : sections)
    if (opcode == known)
      return section;
  return Globals;
}

/// Whether two with the same operands are one. Structs may differ in their
/// decorations.
bool isShared(const Instruction &instruction) {
  uint16_t opcode = instruction.opcode;
  return instruction.section <= MemoryModel || instruction.section == Sources ||
         (opcode >= OpTypeVoid && opcode <= OpTypeFunction &&
          opcode != OpTypeStruct) ||
         (opcode >= OpConstantTrue && opcode <= OpConstantNull);
}

spv_result_t record(void *instructions,
                    const spv_parsed_instruction_t *parsed) {
  Instruction instruction{parsed->opcode, parsed->result_id,
                          Words(ArrayRef(parsed->words, parsed->num_words))};
  for (const spv_parsed_operand_t &operand :
       ArrayRef(parsed->operands, parsed->num_operands))
    if (is_contained({SPV_OPERAND_TYPE_ID, SPV_OPERAND_TYPE_TYPE_ID,
                      SPV_OPERAND_TYPE_RESULT_ID, SPV_OPERAND_TYPE_SCOPE_ID,
                      SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID},
                     operand.type))
      instruction.ids.push_back(operand.offset);
  static_cast<std::vector<Instruction> *>(instructions)
      ->push_back(std::move(instruction));
  return SPV_SUCCESS;
}

void assignSections(MutableArrayRef<Instruction> instructions) {
  std::optional<Section> function;
  for (auto [position, instruction] : enumerate(instructions)) {
    if (instruction.opcode == OpFunction) {
      const Instruction *body = find_if(
          instructions.drop_front(position + 1), [](const Instruction &next) {
            return next.opcode != OpFunctionParameter;
          });
      function = body->opcode == OpFunctionEnd ? Declarations : Definitions;
    }
    instruction.section = function ? *function : sectionOf(instruction.opcode);
  }
}

class Joiner {
public:
  void add(const std::string &bytes);
  std::string finish();

private:
  Words renumbered(const Instruction &instruction) const;
  /// Whether an earlier module has the same, whose id then stands for its own.
  bool merge(const Instruction &instruction);

  spvtools::Context context{SPV_ENV_OPENCL_1_2};
  Words header;
  std::vector<uint32_t> sections[Definitions + 1];
  /// The id, if any, of each instruction that modules share, and of each
  /// built-in.
  std::map<Words, uint32_t> shared;

  // These are of the current module.
  uint32_t firstId = 0;
  DenseMap<uint32_t, uint32_t> merged, builtIns;
};

Words Joiner::renumbered(const Instruction &instruction) const {
  Words words = instruction.words;
  for (uint16_t position : instruction.ids)
    words[position] =
        merged.lookup_or(words[position], firstId + words[position]);
  return words;
}

bool Joiner::merge(const Instruction &instruction) {
  Words key;
  if (auto found = builtIns.find(instruction.result); found != builtIns.end()) {
    key = {builtIn, found->second};
  } else if (isShared(instruction)) {
    key = renumbered(instruction);
    for (uint16_t position : instruction.ids)
      if (instruction.words[position] == instruction.result)
        key[position] = 0;
  } else {
    return false;
  }
  auto [first, isNew] = shared.try_emplace(key, firstId + instruction.result);
  if (!isNew && instruction.result != 0)
    merged[instruction.result] = first->second;
  return !isNew;
}

void Joiner::add(const std::string &bytes) {
  std::vector<uint32_t> words(bytes.size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  std::vector<Instruction> instructions;
  if (spvBinaryParse(context.CContext(), &instructions, words.data(),
                     words.size(), nullptr, record, nullptr) != SPV_SUCCESS)
    throw Error(ErrorKind::Internal, "cannot read the generated SPIR-V");
  assignSections(instructions);

  merged.clear();
  builtIns.clear();
  for (const Instruction &instruction : instructions)
    if (instruction.opcode == OpDecorate && instruction.words[2] == builtIn)
      builtIns[instruction.words[1]] = instruction.words[3];
  for (Instruction &instruction : instructions)
    if (instruction.section <= Globals && merge(instruction))
      instruction.words.clear();
  for (const Instruction &instruction : instructions) {
    bool describes =
        instruction.section == Names || instruction.section == Decorations;
    if (!instruction.words.empty() &&
        !(describes && merged.contains(instruction.words[1])))
      append_range(sections[instruction.section], renumbered(instruction));
  }
  header.assign(words.begin(), words.begin() + headerWords);
  header[boundWord] = firstId += words[boundWord];
}

std::string Joiner::finish() {
  std::string bytes;
  auto append = [&](ArrayRef<uint32_t> words) {
    bytes.append(reinterpret_cast<const char *>(words.data()),
                 words.size() * sizeof(uint32_t));
  };
  append(header);
  for_each(sections, append);
  return bytes;
}

} // namespace

std::string joinSPIRV(ArrayRef<Code> pieces) {
  Joiner joiner;
  for (const Code &piece : pieces)
    joiner.add(piece.bytes);
  return joiner.finish();
}

} // namespace arrjit::target
