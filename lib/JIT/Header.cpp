#include "Header.h"

#include "arrjit/Runtime/Platform.h"
#include "arrjit/Runtime/Stored.h"

#include <algorithm>
#include <map>
#include <utility>

namespace arrjit::jit {
namespace {

using runtime::ObjectParameter;
using Role = ObjectParameter::Role;

/// Of C and C++, less those that are also Python's.
constexpr std::string_view reservedWords =
    " alignas alignof and_eq asm auto bitand bitor bool case catch char compl "
    "concept const const_cast consteval constexpr constinit decltype default "
    "delete do double dynamic_cast enum explicit export extern false float "
    "friend goto inline int long main mutable namespace new noexcept not_eq "
    "nullptr operator or_eq private protected public register reinterpret_cast "
    "requires restrict short signed sizeof static static_assert static_cast "
    "struct switch template this thread_local throw true typedef typeid "
    "typename typeof union unsigned using virtual void volatile wchar_t xor "
    "xor_eq ";

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isWordCharacter(char c) {
  return isDigit(c) || c == '_' || (c >= 'a' && c <= 'z') ||
         (c >= 'A' && c <= 'Z');
}

/// Why a function cannot have this name, or null.
const char *findObjection(const std::string &symbol,
                          std::span<const ObjectFunction> functions) {
  if (!std::ranges::all_of(symbol, isWordCharacter) || isDigit(symbol.front()))
    return "it is not an identifier in ASCII";
  if (symbol.starts_with("arrjit_") ||
      reservedWords.find(" " + symbol + " ") != std::string_view::npos)
    return "the name is reserved";
  if (runtime::findInSystem(symbol))
    return "the C library has that name";
  for (const ObjectFunction &function : functions)
    for (const plan::Import &import : function.imports)
      if (import.name == symbol)
        return "the program calls an external function of that name";
  return nullptr;
}

/// In the order of ScalarKind. A 16-bit float is its bits, and a complex number
/// its two parts.
constexpr const char *scalarTypes[] = {
    "bool",     "int8_t",   "int16_t",  "int32_t",  "int64_t",
    "uint8_t",  "uint16_t", "uint32_t", "uint64_t", "uint16_t",
    "uint16_t", "float",    "double",   "float",    "double"};

/// What C calls an element, or each part of one.
std::string partType(const DType &dtype) {
  std::optional<VectorShape> vector = dtype.vectorShape();
  if (!vector && (dtype.isRecord() || dtype.isSwapped()))
    return "void";
  return scalarTypes[static_cast<size_t>(vector ? vector->lane
                                                : dtype.scalar())];
}

std::string arrayType(const DType &dtype, unsigned rank) {
  std::string element = partType(dtype) == "void" ? "raw" : dtype.name();
  std::erase_if(element, [](char c) { return !isWordCharacter(c); });
  return "arrjit_" + element + "_" + std::to_string(rank) + "d";
}

/// Guarded, since several headers may define it.
std::string defineArray(const DType &dtype, unsigned rank) {
  std::string name = arrayType(dtype, rank);
  std::string text = "#ifndef ARRJIT_HAS_" + name + "\n#define ARRJIT_HAS_" +
                     name + "\ntypedef struct " + name + " {\n  " +
                     partType(dtype) + " *data;\n";
  if (rank > 0)
    text += "  int64_t shape[" + std::to_string(rank) + "];\n";
  return text +
         "  const int64_t *strides; /* In bytes. NULL means C order. */\n"
         "  arrjit_device *device;  /* These three are as in arrjit_view. */\n"
         "  int64_t offset;\n"
         "  void *stream;\n"
         "  arrjit_array *owner;    /* Of a result: release it. */\n} " +
         name + ";\n#endif\n\n";
}

/// No text can end it, open another, or splice a line.
std::string comment(std::string_view text) {
  std::string safe = "/* ";
  for (char c : text) {
    bool isControl = static_cast<unsigned char>(c) < ' ';
    if ((c == '/' && safe.back() == '*') || (c == '*' && safe.back() == '/') ||
        (c == '?' && safe.back() == '?'))
      safe += ' ';
    safe += isControl ? ' ' : c;
  }
  return safe + " */";
}

/// Names go in comments, since one could be a keyword or a macro in C.
std::string describe(const ObjectParameter &parameter, const plan::Plan &plan) {
  const auto &[role, index, dtype, rank] = parameter;
  std::string text = "result";
  if (role == Role::Argument)
    text =
        index < plan.parameterNames.size() ? plan.parameterNames[index] : "out";
  else if (plan.returnsTuple)
    text += " " + std::to_string(index);
  if (partType(dtype) == "void")
    text += ": " + dtype.str();
  else if (!rank &&
           (dtype.isRecord() || dtype.scalar() == ScalarKind::Float16 ||
            dtype.scalar() == ScalarKind::BFloat16 ||
            dtype.scalar() >= ScalarKind::Complex64))
    text += ": " + dtype.name();
  for (const plan::Buffer &buffer : plan.buffers)
    if (role == Role::Argument && buffer.written &&
        std::cmp_equal(buffer.argument, index))
      text += ", which is written";
  return comment(text);
}

std::string declare(const ObjectFunction &function) {
  std::string text = "arrjit_status " + function.symbol + "(\n";
  for (const ObjectParameter &parameter :
       runtime::objectParameters(function.plan)) {
    std::string type = parameter.rank
                           ? arrayType(parameter.dtype, *parameter.rank)
                           : partType(parameter.dtype);
    if (!parameter.isByValue())
      type = (parameter.role == Role::Argument ? "const " : "") + type + " *";
    text += "    " + type + " " + describe(parameter, function.plan) + ",\n";
  }
  return text + "    const arrjit_call_options *, arrjit_error **);\n\n";
}

} // namespace

void checkSymbols(std::span<const ObjectFunction> functions) {
  for (const ObjectFunction &function : functions)
    if (const char *objection = findObjection(function.symbol, functions))
      throw Error(ErrorKind::Value, "a C function cannot be called '" +
                                        function.symbol + "': " + objection +
                                        ". Rename it, or give a prefix");
}

std::string writeHeader(std::span<const ObjectFunction> functions) {
  std::map<std::string, std::string> arrays;
  for (const ObjectFunction &function : functions)
    for (const auto &[role, index, dtype, rank] :
         runtime::objectParameters(function.plan))
      if (rank)
        arrays[arrayType(dtype, *rank)] = defineArray(dtype, *rank);

  std::string text =
      "/* Written by arrjit. Link its object file, and the arrjit-runtime "
      "library.\n * A result, the options and the error may each be NULL. "
      "*/\n\n"
      "#include <arrjit/arrjit.h>\n\n#include <stdbool.h>\n\n"
      "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n";
  for (const auto &[name, definition] : arrays)
    text += definition;
  for (const ObjectFunction &function : functions)
    text += declare(function);
  return text + "#ifdef __cplusplus\n}\n#endif\n";
}

} // namespace arrjit::jit
