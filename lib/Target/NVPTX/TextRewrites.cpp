// These work on the text, because LLVM's code generator makes such code of its
// own: shifted products out of loops, and narrow stores out of vectors, unions
// and stack slots.

#include "NVPTX/TextRewrites.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace arrjit::target {
namespace {

struct Line {
  StringRef text, opcode;
  SmallVector<StringRef, 4> operands;

  explicit Line(StringRef text) : text(text) {
    StringRef rest;
    std::tie(opcode, rest) = getToken(text);
    SplitString(rest, operands, " \t,;{}");
  }

  bool multipliesRegisters() const {
    return (opcode.starts_with("mul.lo.") || opcode.starts_with("mul.wide.")) &&
           operands.size() == 3 && operands[2].starts_with("%");
  }
  bool passesOn() const {
    return operands.size() == 2 &&
           (opcode.starts_with("mov.") || opcode.starts_with("cvt.") ||
            opcode.starts_with("neg."));
  }
  /// A shift by one leaves no smaller factor to take out.
  bool scalesByFourOrMore() const {
    unsigned count = 0;
    return (opcode == "shl.b32" || opcode == "shl.b16") &&
           operands.size() == 3 && !operands[2].getAsInteger(10, count) &&
           count > 1;
  }

  /// Of the types in an opcode, the first is the result's.
  bool givesFloat() const {
    for (StringRef part : split(opcode, '.'))
      if (part.size() > 1 && StringRef("bsuf").contains(part.front()) &&
          (isDigit(part[1]) || part.starts_with("bf16")))
        return part.starts_with("f") || part.starts_with("bf");
    return false;
  }
  /// Whether the result may turn out to be an operand's own register.
  bool passesBitsOn() const {
    static constexpr StringLiteral names[] = {"mov", "selp", "and", "or",
                                              "xor"};
    return is_contained(names, opcode.split('.').first);
  }
  /// The width of each value that it stores, or 0 if it is no store.
  unsigned storedBits() const {
    unsigned bits = 0;
    if (opcode.starts_with("st."))
      opcode.rsplit('.').second.drop_front().getAsInteger(10, bits);
    return bits;
  }
};

/// The registers that hold the results of the lines that `belongs` accepts,
/// given the registers that are known so far.
template <typename Predicate>
DenseSet<StringRef> findResults(ArrayRef<Line> function, Predicate belongs) {
  DenseSet<StringRef> found;
  for (bool grew = true; std::exchange(grew, false);)
    for (const Line &line : function)
      if (!line.operands.empty() && belongs(line, found))
        grew |= found.insert(line.operands[0]).second;
  return found;
}

bool givesProduct(const Line &line, const DenseSet<StringRef> &products) {
  return line.multipliesRegisters() ||
         (line.passesOn() && products.contains(line.operands[1]));
}

bool givesFloatBits(const Line &line, const DenseSet<StringRef> &floats) {
  // A comparison's type is that of its operands.
  if (line.operands[0].starts_with("%p"))
    return false;
  return line.givesFloat() ||
         (line.passesBitsOn() &&
          any_of(drop_begin(line.operands),
                 [&](StringRef operand) { return floats.contains(operand); }));
}

/// By the names that LLVM gives them. Zero for any other operand.
unsigned registerBits(StringRef operand) {
  StringRef kind = operand.rtrim("0123456789");
  return kind == "%rd" ? 64 : kind == "%r" ? 32 : kind == "%rs" ? 16 : 0;
}

void writeShift(const Line &line, raw_ostream &out) {
  out << formatv(line.opcode == "shl.b32"
                     ? "\tshf.l.clamp.b32 {0}, 0, {1}, {2};\n"
                     : "\t{{ .reg .b32 %wide; cvt.u32.u16 %wide, {1}; "
                       "shf.l.clamp.b32 %wide, 0, %wide, {2}; "
                       "cvt.u16.u32 {0}, %wide; }\n",
                 line.operands[0], line.operands[1], line.operands[2]);
}

void writeStore(const Line &line, const DenseSet<StringRef> &floats,
                raw_ostream &out) {
  unsigned bits = line.storedBits();
  std::string before, store;
  const char *copied = line.text.begin();
  for (auto [k, value] : enumerate(drop_begin(line.operands))) {
    if (registerBits(value) <= bits || !floats.contains(value))
      continue;
    // PTX has no registers of one byte.
    before += formatv(".reg .b{1} %low{0}; cvt.u{1}.u{2} %low{0}, {3}; ", k,
                      std::max(bits, 16U), registerBits(value), value);
    if (bits == 8)
      before += formatv("and.b16 %low{0}, %low{0}, 255; ", k);
    store.append(copied, value.begin()) += formatv("%low{0}", k);
    copied = value.end();
  }
  store.append(copied, line.text.end());
  if (before.empty())
    out << store << '\n';
  else
    out << "\t{ " << before << StringRef(store).ltrim() << " }\n";
}

void writeFunction(ArrayRef<Line> function, raw_ostream &out) {
  DenseSet<StringRef> products = findResults(function, givesProduct);
  DenseSet<StringRef> floats = findResults(function, givesFloatBits);
  for (const Line &line : function) {
    if (line.scalesByFourOrMore() && products.contains(line.operands[1]))
      writeShift(line, out);
    else if (line.storedBits() > 0)
      writeStore(line, floats, out);
    else
      out << line.text << '\n';
  }
}

} // namespace

std::string rewritePTX(StringRef ptx) {
  std::string result;
  raw_string_ostream out(result);
  // Only such code is tied to one architecture, and needs a newer driver.
  if (ptx.contains("\twgmma.")) {
    out << ".version 8.0\n.target sm_90a\n";
    ptx = ptx.substr(ptx.find(".address_size"));
  }
  std::vector<Line> function;
  for (StringRef text : split(ptx.rtrim('\n'), '\n')) {
    function.emplace_back(text);
    if (text == "}")
      writeFunction(std::exchange(function, {}), out);
  }
  writeFunction(function, out);
  return result;
}

} // namespace arrjit::target
