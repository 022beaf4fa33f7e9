// How operators are spelled and how tightly they bind.

#include "Parser.h"

#include <array>

namespace arrjit {
namespace {

using parser::Precedence;

struct BinaryOpInfo {
  std::string_view spelling;
  Precedence precedence;
};

// Each table is in the order of its enumeration.
constexpr auto binaryOps = std::to_array<BinaryOpInfo>({
    {"+", Precedence::Sum},
    {"-", Precedence::Sum},
    {"*", Precedence::Product},
    {"@", Precedence::Product},
    {"/", Precedence::Product},
    {"//", Precedence::Product},
    {"%", Precedence::Product},
    {"**", Precedence::Power},
    {"<<", Precedence::Shift},
    {">>", Precedence::Shift},
    {"&", Precedence::BitAnd},
    {"|", Precedence::BitOr},
    {"^", Precedence::BitXor},
});
constexpr auto unaryOps =
    std::to_array<std::string_view>({"+", "-", "~", "not"});
constexpr auto compareOps = std::to_array<std::string_view>(
    {"==", "!=", "<", "<=", ">", ">=", "is", "is not", "in", "not in"});

} // namespace

std::string_view ast::spelling(UnaryOp op) {
  return unaryOps[static_cast<size_t>(op)];
}

std::string_view ast::spelling(BinaryOp op) {
  return binaryOps[static_cast<size_t>(op)].spelling;
}

std::string_view ast::spelling(CompareOp op) {
  return compareOps[static_cast<size_t>(op)];
}

Precedence parser::precedenceOf(ast::BinaryOp op) {
  return binaryOps[static_cast<size_t>(op)].precedence;
}

} // namespace arrjit
