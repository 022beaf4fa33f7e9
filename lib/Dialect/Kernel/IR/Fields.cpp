#include "arrjit/Dialect/Kernel/IR/Fields.h"

using namespace mlir;

namespace arrjit::fields {

ParseResult parse(AsmParser &parser, Expr &expr) {
  SMLoc start = parser.getCurrentLocation();
  std::string text;
  if (parser.parseString(&text))
    return failure();
  std::optional<Expr> parsed = Expr::parse(text);
  if (!parsed)
    return parser.emitError(start, "malformed expression '") << text << "'";
  expr = *parsed;
  return success();
}

ParseResult parse(AsmParser &parser, DType &dtype) {
  SMLoc start = parser.getCurrentLocation();
  std::string text;
  if (parser.parseString(&text))
    return failure();
  try {
    dtype = DType::parse(text);
  } catch (const Error &error) {
    return parser.emitError(start, error.message);
  }
  return success();
}

ParseResult parse(AsmParser &parser, bool &flag) {
  size_t position = 0;
  ParseResult result = parseChoice(
      parser, std::to_array<std::string_view>({"false", "true"}), position);
  flag = position != 0;
  return result;
}

ParseResult parseChoice(AsmParser &parser,
                        std::span<const std::string_view> choices,
                        size_t &position) {
  SMLoc start = parser.getCurrentLocation();
  StringRef keyword;
  if (parser.parseKeyword(&keyword))
    return failure();
  auto found = llvm::find(choices, std::string_view(keyword));
  if (found == choices.end())
    return parser.emitError(start, "'")
           << keyword << "' is not one of " << llvm::join(choices, ", ");
  position = found - choices.begin();
  return success();
}

} // namespace arrjit::fields
