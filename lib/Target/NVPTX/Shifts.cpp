// This works on the text, because LLVM's code generator makes shifted products
// of its own, out of loops and of products with a shifted factor.

#include "NVPTX/Shifts.h"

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
    SplitString(rest, operands, " \t,;");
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
};

DenseSet<StringRef> productsIn(ArrayRef<Line> function) {
  DenseSet<StringRef> products;
  for (bool grew = true; std::exchange(grew, false);)
    for (const Line &line : function)
      if (line.multipliesRegisters() ||
          (line.passesOn() && products.contains(line.operands[1])))
        grew |= products.insert(line.operands[0]).second;
  return products;
}

void writeFunction(ArrayRef<Line> function, raw_ostream &out) {
  DenseSet<StringRef> products = productsIn(function);
  for (const Line &line : function) {
    if (!line.scalesByFourOrMore() || !products.contains(line.operands[1])) {
      out << line.text << '\n';
      continue;
    }
    out << formatv(line.opcode == "shl.b32"
                       ? "\tshf.l.clamp.b32 {0}, 0, {1}, {2};\n"
                       : "\t{{ .reg .b32 %wide; cvt.u32.u16 %wide, {1}; "
                         "shf.l.clamp.b32 %wide, 0, %wide, {2}; "
                         "cvt.u16.u32 {0}, %wide; }\n",
                   line.operands[0], line.operands[1], line.operands[2]);
  }
}

} // namespace

std::string protectShiftedProducts(StringRef ptx) {
  std::string result;
  raw_string_ostream out(result);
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
