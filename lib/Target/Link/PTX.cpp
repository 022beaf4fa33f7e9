// Linking PTX by joining the texts. CUDA's driver has a linker, but NVIDIA's
// OpenCL and emitted files need one self-contained module.

#include "Link/Link.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace arrjit::target {
namespace {

struct Header {
  unsigned version = 0; ///< 78 for 7.8.
  unsigned architecture = 0;
  /// Whether it runs on that architecture alone, as sm_90a does.
  bool isSpecific = false;
  StringRef body; ///< All that follows.
};

std::optional<Header> parseHeader(StringRef text) {
  SmallVector<StringRef> parts;
  if (!Regex("\\.version[ \t]+([0-9]+)\\.([0-9])[[:space:]]+"
             "\\.target[ \t]+sm_([0-9]+)(a?)[^\n]*[[:space:]]+"
             "\\.address_size[ \t]+64")
           .match(text, &parts))
    return std::nullopt;
  auto number = [&](unsigned part) {
    unsigned value = 0;
    to_integer(parts[part], value, 10);
    return value;
  };
  return Header{10 * number(1) + number(2), number(3), !parts[4].empty(),
                text.substr(parts[0].end() - text.begin())};
}

/// A function's declaration, or the head of its definition.
struct Prototype {
  StringRef name;
  std::string widths; ///< "(32, 64) -> (64)"
  StringRef text;     ///< With the final ';' or '{'.
  StringRef parameters;
  StringRef result;
};

/// PTX calls pass untyped bits, and widen integers to 32 of them.
std::string widthsOf(StringRef parameters) {
  std::vector<std::string> widths;
  SmallVector<StringRef> parts;
  // A struct is an array of bytes.
  Regex type("\\.[bsuf](8|16|32|64)[[:space:]][^,[]*(\\[([0-9]+)])?");
  while (type.match(parameters, &parts)) {
    widths.push_back(parts[3].empty() ? parts[1].str()
                                      : (parts[3] + " x " + parts[1]).str());
    parameters = parameters.substr(parts[0].end() - parameters.begin());
  }
  return "(" + join(widths, ", ") + ")";
}

/// `linkage` is a pattern of one group, for what stands before ".func".
std::vector<Prototype> findFunctions(StringRef text, StringRef linkage) {
  Regex head((linkage + "\\.func[[:space:]]*(\\([^)]*\\))?[[:space:]]*"
                        "([[:alnum:]_$]+)[[:space:]]*(\\([^)]*\\))?[^;{]*[;{]")
                 .str());
  std::vector<Prototype> found;
  SmallVector<StringRef> parts;
  while (head.match(text, &parts)) {
    found.push_back({parts[3], widthsOf(parts[4]) + " -> " + widthsOf(parts[2]),
                     parts[0], parts[4], parts[2]});
    text = text.substr(parts[0].end() - text.begin());
  }
  return found;
}

std::vector<Prototype> findDefinitions(StringRef text) {
  std::vector<Prototype> found =
      findFunctions(text, "\\.(visible|weak)[[:space:]]+");
  std::erase_if(found, [](const Prototype &function) {
    return function.text.ends_with(";");
  });
  return found;
}

/// Of each that is a struct or a vector.
std::vector<unsigned> alignmentsOf(StringRef parameters) {
  std::vector<unsigned> alignments;
  for (StringRef rest : drop_begin(split(parameters, ".align")))
    rest.ltrim().consumeInteger(10, alignments.emplace_back());
  return alignments;
}

/// Gives the result of each call the definition's alignment.
void alignResults(std::string &text, const Prototype &definition) {
  std::vector<unsigned> wanted = alignmentsOf(definition.result);
  if (wanted.empty())
    return;
  constexpr StringLiteral word = ".align ";
  Regex call(("\\(retval0\\),[[:space:]]*" + Regex::escape(definition.name)) +
             "[[:space:]]*,");
  SmallVector<StringRef> found;
  for (size_t from = 0; call.match(StringRef(text).substr(from), &found);) {
    size_t place = found[0].data() - text.data();
    from = place + found[0].size();
    size_t number =
        text.rfind(word, text.rfind("retval0[", place)) + word.size();
    text.replace(number, text.find(' ', number) - number,
                 std::to_string(wanted.front()));
  }
}

/// PTX does not let an `.extern` function be defined, so its declaration goes.
void removeDeclaration(std::string &text, const Prototype &definition,
                       const std::string &path) {
  // For OpenCL, LLVM leaves the word out.
  for (const Prototype &declared :
       findFunctions(text, "(\\.extern[[:space:]]+)?")) {
    if (declared.name != definition.name || !declared.text.ends_with(";"))
      continue;
    if (declared.widths != definition.widths)
      cannotLink(path, "it defines '" + definition.name + "' on " +
                           definition.widths +
                           " bits, but the prototype says " + declared.widths);
    if (alignmentsOf(declared.parameters) !=
            alignmentsOf(definition.parameters) ||
        alignmentsOf(declared.result) > alignmentsOf(definition.result))
      cannotLink(path, "it aligns the structs or vectors of '" +
                           definition.name +
                           "' otherwise than the prototype: start that with "
                           "their typedefs, as the file's source has them");
    text.erase(declared.text.data() - text.data(), declared.text.size());
    alignResults(text, definition);
    return;
  }
}

/// Puts the modules' bodies under a header that serves them all.
std::string concatenate(ArrayRef<StringRef> modules) {
  unsigned version = 0, architecture = 0;
  bool isSpecific = false;
  std::vector<StringRef> bodies;
  for (StringRef text : modules) {
    Header header = parseHeader(text).value();
    version = std::max(version, header.version);
    architecture = std::max(architecture, header.architecture);
    isSpecific |= header.isSpecific;
    bodies.push_back(header.body);
  }
  return (".version " + Twine(version / 10) + "." + Twine(version % 10) +
          "\n.target sm_" + Twine(architecture) + (isSpecific ? "a" : "") +
          "\n.address_size 64" + join(bodies, "\n"))
      .str();
}

} // namespace

void inspectPTX(LinkedCode &code) {
  StringRef text = code.bytes;
  if (!parseHeader(text))
    cannotLink(code.path, "it does not start as 64-bit PTX does");
  if (text.count('{') != text.count('}'))
    cannotLink(code.path, "it ends inside a function");
  for (const Prototype &function : findDefinitions(text))
    code.functions.push_back(function.name.str());
}

void linkPTX(Code &code, ArrayRef<LinkedCode> available) {
  for (const LinkedCode &file : available) {
    if (file.format != LinkedCode::Format::PTX)
      continue;
    std::vector<std::string> names = takeImports(code, file);
    if (names.empty())
      continue;
    for (const Prototype &definition : findDefinitions(file.bytes))
      if (is_contained(names, definition.name))
        removeDeclaration(code.bytes, definition, file.path);
    code.bytes = concatenate({file.bytes, code.bytes});
  }
}

std::string joinPTX(ArrayRef<Code> pieces) {
  return concatenate(map_to_vector(
      pieces, [](const Code &piece) { return StringRef(piece.bytes); }));
}

} // namespace arrjit::target
