// Interning, inspecting and rewriting expressions.

#include "ExprNode.h"

#include "arrjit/Support/Locks.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <unordered_map>
#include <unordered_set>

namespace arrjit {
namespace {

/// Holds no node alive: each takes itself out as it dies.
struct NodeTable {
  struct Entry {
    const ExprNode *node;
    std::weak_ptr<const ExprNode> owner;
  };
  std::unordered_multimap<size_t, Entry> entries;
};

NodeTable &nodeTable() {
  // Never destroyed, as expressions may outlive static destructors.
  static auto *table = new NodeTable;
  return *table;
}

void destroyNode(const ExprNode *node) {
  NodeTable &table = nodeTable();
  {
    auto guard = lock(Lock::Expressions);
    auto [first, last] = table.entries.equal_range(node->hash);
    table.entries.erase(std::find_if(
        first, last, [&](auto &entry) { return entry.second.node == node; }));
  }
  delete node;
}

size_t mix(size_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

bool cannotBeNegative(const ExprNode &node) {
  auto known = [](const Expr &e) { return ExprNode::of(e).isNonNegative; };
  switch (node.op) {
  case ExprKind::Constant:
    return node.immediates[0] >= 0;
  case ExprKind::Extent:
  case ExprKind::Index:
  case ExprKind::Address:
  case ExprKind::Eq:
  case ExprKind::Lt:
  case ExprKind::Inside:
    return true;
  case ExprKind::Add:
  case ExprKind::Mul:
  case ExprKind::Div:
  case ExprKind::Min:
    return std::ranges::all_of(node.operands, known);
  case ExprKind::Max:
    // With the least integer, it seals a polynomial that may have wrapped.
    return !node.operands[0].is(std::numeric_limits<int64_t>::min()) &&
           std::ranges::any_of(node.operands, known);
  case ExprKind::And:
    return std::ranges::any_of(node.operands, known);
  default:
    return false;
  }
}

unsigned magnitudeBitsOf(const ExprNode &node) {
  // No memory holds more elements, or more bytes.
  constexpr unsigned sizeBits = 48, unknown = 63;
  unsigned most = 0, total = 0;
  for (const Expr &operand : node.operands) {
    most = std::max(most, ExprNode::of(operand).magnitudeBits);
    total += ExprNode::of(operand).magnitudeBits;
  }
  switch (node.op) {
  case ExprKind::Constant: {
    int64_t value = node.immediates[0];
    return std::bit_width(static_cast<uint64_t>(value > 0   ? value - 1
                                                : value < 0 ? ~value
                                                            : 0));
  }
  case ExprKind::Extent:
  case ExprKind::Stride:
  case ExprKind::Address:
  case ExprKind::Index:
  case ExprKind::Operand:
    return sizeBits;
  case ExprKind::Eq:
  case ExprKind::Lt:
  case ExprKind::Inside:
    return 0;
  case ExprKind::Add:
    return std::min<unsigned>(most + std::bit_width(node.operands.size() - 1),
                              unknown);
  case ExprKind::Mul:
    return std::min(total, unknown);
  case ExprKind::Div:
  case ExprKind::Shr:
    return ExprNode::of(node.operands[0]).magnitudeBits;
  case ExprKind::Min:
  case ExprKind::Max:
  case ExprKind::Select:
    return most;
  default:
    return unknown;
  }
}

void summarise(ExprNode &node) {
  node.magnitudeBits = magnitudeBitsOf(node);
  node.hasOperands = node.op == ExprKind::Operand;
  node.variableEnd = node.op == ExprKind::Variable ? node.immediates[0] + 1 : 0;
  node.isNonNegative = cannotBeNegative(node);
  if (node.op == ExprKind::Index)
    node.indices.push_back(static_cast<unsigned>(node.immediates[0]));
  for (const Expr &operand : node.operands) {
    node.hasOperands |= operand.hasOperands();
    node.variableEnd =
        std::max(node.variableEnd, ExprNode::of(operand).variableEnd);
    for (unsigned index : operand.indices())
      node.indices.push_back(index);
  }
  std::ranges::sort(node.indices);
  node.indices.erase(std::unique(node.indices.begin(), node.indices.end()),
                     node.indices.end());
}

using Rule = std::function<std::optional<Expr>(const Expr &)>;

Expr rewriteOnce(const Expr &expr, const Rule &rule,
                 std::unordered_map<Expr, Expr> &done) {
  if (std::optional<Expr> replacement = rule(expr))
    return *replacement;
  if (expr.operands().empty())
    return expr;
  if (auto found = done.find(expr); found != done.end())
    return found->second;
  std::vector<Expr> operands;
  for (const Expr &operand : expr.operands())
    operands.push_back(rewriteOnce(operand, rule, done));
  Expr result = std::ranges::equal(operands, expr.operands())
                    ? expr
                    : Expr::get(expr.kind(), std::move(operands));
  done.emplace(expr, result);
  return result;
}

void walkOnce(const Expr &expr, const std::function<void(const Expr &)> &visit,
              std::unordered_set<Expr> &seen) {
  if (!seen.insert(expr).second)
    return;
  for (const Expr &operand : expr.operands())
    walkOnce(operand, visit, seen);
  visit(expr);
}

Expr internConstant(int64_t value) {
  constexpr int64_t keptLow = -1, keptHigh = 64;
  static const auto *kept = [] {
    auto *constants = new std::vector<Expr>;
    for (int64_t k = keptLow; k <= keptHigh; ++k)
      constants->push_back(ExprNode::intern(ExprKind::Constant, {}, {k, 0}));
    return constants;
  }();
  if (value >= keptLow && value <= keptHigh)
    return (*kept)[value - keptLow];
  return ExprNode::intern(ExprKind::Constant, {}, {value, 0});
}

} // namespace

Expr ExprNode::intern(ExprKind op, std::vector<Expr> operands,
                      std::array<int64_t, 2> immediates) {
  size_t hash =
      mix(mix(mix(1, static_cast<uint64_t>(op)), immediates[0]), immediates[1]);
  for (const Expr &operand : operands)
    hash = mix(hash, operand.hash());

  NodeTable &table = nodeTable();
  auto guard = lock(Lock::Expressions);
  for (auto [entry, last] = table.entries.equal_range(hash); entry != last;
       ++entry) {
    const ExprNode &other = *entry->second.node;
    if (other.op != op || other.immediates != immediates ||
        other.operands != operands)
      continue;
    if (auto owner = entry->second.owner.lock())
      return Expr(std::move(owner));
  }
  auto *node = new ExprNode{op, immediates, std::move(operands), hash};
  summarise(*node);
  std::shared_ptr<const ExprNode> owner(node, destroyNode);
  table.entries.emplace(hash, NodeTable::Entry{node, owner});
  return Expr(std::move(owner));
}

Expr::Expr(int64_t value) : node(internConstant(value).node) {}

Expr Expr::leaf(ExprKind op, int64_t first, int64_t second) {
  return ExprNode::intern(op, {}, {first, second});
}

Expr Expr::real(double value) { return std::bit_cast<int64_t>(value); }

ExprKind Expr::kind() const { return node->op; }
std::span<const Expr> Expr::operands() const { return node->operands; }
int64_t Expr::immediate(unsigned position) const {
  return node->immediates[position];
}
bool Expr::isHost() const { return indices().empty() && !hasOperands(); }
bool Expr::hasOperands() const { return node->hasOperands; }
bool Expr::hasVariablesFrom(unsigned first) const {
  return node->variableEnd > first;
}
std::span<const unsigned> Expr::indices() const { return node->indices; }
size_t Expr::hash() const { return node->hash; }

std::optional<int64_t> Expr::constant() const {
  if (kind() != ExprKind::Constant)
    return std::nullopt;
  return immediate(0);
}

bool Expr::uses(const Expr &leaf) const {
  if (leaf.kind() == ExprKind::Index)
    return std::ranges::binary_search(indices(), leaf.indices().front());
  bool found = false;
  walk([&](const Expr &part) { found |= part == leaf; });
  return found;
}

std::optional<Expr> Expr::coefficient(const Expr &leaf) const {
  std::vector<Expr> parts;
  for (Term &term : terms()) {
    size_t degree = std::erase(term.factors, leaf);
    if (degree > 1 || std::ranges::any_of(term.factors, [&](const Expr &e) {
          return e.uses(leaf);
        }))
      return std::nullopt;
    if (degree == 1)
      parts.push_back(term.expr());
  }
  return sum(parts);
}

Expr Expr::rewrite(const Rule &rule) const {
  std::unordered_map<Expr, Expr> done;
  return rewriteOnce(*this, rule, done);
}

Expr Expr::replace(const Expr &from, const Expr &to) const {
  return rewrite([&](const Expr &part) {
    return part == from ? std::optional(to) : std::nullopt;
  });
}

Expr Expr::at(std::span<const Expr> values) const {
  return rewrite([&](const Expr &part) -> std::optional<Expr> {
    if (part.indices().empty())
      return part;
    if (part.kind() == ExprKind::Index &&
        part.indices().front() < values.size())
      return values[part.indices().front()];
    return std::nullopt;
  });
}

void Expr::walk(const std::function<void(const Expr &)> &visit) const {
  std::unordered_set<Expr> seen;
  walkOnce(*this, visit, seen);
}

bool Expr::before(const Expr &a, const Expr &b) {
  if (a == b)
    return false;
  if (a.kind() != b.kind())
    return a.kind() < b.kind();
  if (a.node->immediates != b.node->immediates)
    return a.node->immediates < b.node->immediates;
  return std::ranges::lexicographical_compare(a.operands(), b.operands(),
                                              before);
}

std::vector<Expr> indexRange(unsigned first, size_t count) {
  std::vector<Expr> indices;
  indices.reserve(count);
  for (unsigned k = 0; k < count; ++k)
    indices.push_back(Expr::index(first + k));
  return indices;
}

} // namespace arrjit
