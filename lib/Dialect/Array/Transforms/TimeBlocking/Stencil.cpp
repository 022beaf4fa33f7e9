#include "Stencil.h"

#include "arrjit/Dialect/Array/Analysis/Aliasing.h"
#include "arrjit/Dialect/Kernel/IR/Subscripts.h"
#include "arrjit/Dialect/Kernel/IR/Utils.h"

#include "llvm/ADT/MapVector.h"

#include <numeric>

using namespace mlir;
using namespace arrjit::array;
using arrjit::kernel::Subscripts;

namespace arrjit::stencil {
namespace {

/// A read from further away leaves little of a tile.
constexpr int64_t longestShift = 16;
/// These bound the code, in which a CPU has each step of a period.
constexpr int64_t longestPeriod = 4;
constexpr size_t mostStatements = 32, mostNodes = 1000;

bool changesIn(ForOp loop, const Expr &expr) {
  auto isUsed = [&](const Expr &variable) { return expr.uses(variable); };
  return expr.hasVariables() && (isUsed(loop.getInduction()) ||
                                 llvm::any_of(loop.getVariables(), isUsed));
}

bool changesIn(ForOp loop, ArrayRef<Expr> exprs) {
  return llvm::any_of(exprs, [&](auto &e) { return changesIn(loop, e); });
}

/// A read or a write, or a load or a store of a map, seen alike.
struct Access {
  Operation *op = nullptr;
  Value buffer;
  Type type;
  ArrayRef<Expr> shape;
  bool isSwapped = false, writes = false;
  /// Whether it is made at each index, at a place that no data decides.
  bool isRegular = true;
};

SmallVector<Access> accessesIn(ForOp loop) {
  SmallVector<Access> accesses;
  for (Operation &op : *loop.getBody()) {
    if (auto read = dyn_cast<ReadOp>(op))
      accesses.push_back({read, read.getBuffer(), typeOf(read).getElementType(),
                          shapeOf(read), read.getSwapped()});
    if (auto write = dyn_cast<WriteOp>(op))
      accesses.push_back({write, write.getBuffer(),
                          typeOf(write.getInput()).getElementType(),
                          shapeOf(write.getInput()), write.getSwapped(), true});
    if (auto map = dyn_cast<MapOp>(op))
      for (const kernel::Access &each : kernel::accessesIn(map))
        accesses.push_back(
            {each.op, each.buffer, each.type, map.getShape(), each.swapped,
             each.writes(),
             each.op->getParentOp() == map && each.positions.empty()});
  }
  return accesses;
}

bool isPlain(ForOp loop, Operation &op) {
  if (auto alloc = dyn_cast<AllocOp>(op))
    return !changesIn(loop, alloc.getBytes());
  auto map = dyn_cast<MapOp>(op);
  if (!map)
    return isa<ReadOp, WriteOp, ViewOp, NextOp>(op);
  return llvm::all_of(map.getBody()->without_terminator(),
                      [](Operation &inner) {
                        return isa<kernel::StoreOp>(inner) ||
                               wouldOpBeTriviallyDead(&inner);
                      }) &&
         llvm::none_of(kernel::callsIn(map),
                       std::mem_fn(&kernel::CallOp::isPinned));
}

/// The ops of a block that some of its values need, in order.
SmallVector<Operation *> sliceOf(Block &block, ValueRange values) {
  DenseSet<Operation *> needed;
  for (Value value : values)
    needed.insert(value.getDefiningOp());
  SmallVector<Operation *> slice;
  for (Operation &op : llvm::reverse(block)) {
    if (!needed.contains(&op))
      continue;
    slice.push_back(&op);
    op.walk([&](Operation *user) {
      for (Value operand : user->getOperands())
        needed.insert(operand.getDefiningOp());
    });
  }
  return llvm::to_vector(llvm::reverse(slice));
}

class Analyzer {
public:
  Analyzer(ForOp loop, ShapeEnvironment &env)
      : stencil{loop}, loop(loop), accesses(accessesIn(loop)),
        fields(stencil.fields), env(env) {}

  std::optional<Stencil> run();

private:
  using Element = std::pair<unsigned, unsigned>;

  void addField(Value buffer);
  SmallVector<unsigned> cycleOf(unsigned field) const;
  bool findFields();
  bool setLayout(const Access &access);
  bool liesInOrder(Field &field);
  bool findOrder();
  bool areBuffersApart();

  bool addStatements();
  bool addStatement(const Access &store);
  std::optional<Element> addElement(Statement &statement, Value array,
                                    const ExprList &at);
  bool addMap(Statement &statement, MapOp map, const ExprList &at,
              ValueRange results);
  void addUse(Statement &statement, Operation *read, const ExprList &at);

  Stencil stencil;
  ForOp loop;
  SmallVector<Access> accesses;
  std::vector<Field> &fields;
  ShapeEnvironment &env;
  DenseMap<Value, unsigned> numbers;
  DenseMap<Operation *, size_t> versions;
  /// What the loop reads and never changes.
  llvm::SetVector<Value> constants;
  /// The nodes of the statement that is being added.
  DenseMap<std::pair<Operation *, Attribute>, unsigned> nodes;
};

void Analyzer::addField(Value buffer) {
  unsigned number = fields.size();
  if (numbers.try_emplace(buffer, number).second)
    fields.push_back({.buffer = buffer,
                      .successor = number,
                      .isFresh = buffer.getParentBlock() == loop.getBody()});
}

SmallVector<unsigned> Analyzer::cycleOf(unsigned field) const {
  SmallVector<unsigned> cycle = {field};
  while (fields[cycle.back()].successor != field)
    cycle.push_back(fields[cycle.back()].successor);
  return cycle;
}

bool Analyzer::findFields() {
  DenseSet<Value> written, passed;
  for (Value reference : loop.getReferences()) {
    if (llvm::any_of(reference.getUsers(), [&](Operation *user) {
          return loop->isProperAncestor(user);
        }))
      addField(reference);
    else
      stencil.keepsLastStep = true;
  }
  for (AllocOp alloc : loop.getOps<AllocOp>())
    addField(alloc);
  for (const Access &access : accesses)
    if (access.writes) {
      addField(access.buffer);
      written.insert(access.buffer);
    }
  for (auto [reference, first, source] :
       llvm::zip(loop.getReferences(), loop.getInitialBuffers(),
                 loop.getNext().getBuffers())) {
    if (!numbers.contains(reference))
      continue;
    bool isOwn = llvm::is_contained(loop.getReferences(), source) ||
                 source.getParentBlock() == loop.getBody();
    if (first == reference || !isOwn || !passed.insert(source).second)
      return false;
    fields[numbers.at(source)].successor = numbers.at(reference);
  }
  for (auto [number, field] : llvm::enumerate(fields)) {
    if (!field.isFresh)
      continue;
    Field *last = &field;
    for (; passed.contains(last->buffer); last->isPrivate = true) {
      last = &fields[last->successor];
      // The first step would store into memory from before the loop.
      if (written.contains(last->buffer))
        return false;
    }
    field.isPrivate = true;
    last->successor = number;
  }
  for (unsigned number = 0; number < fields.size(); ++number) {
    SmallVector<unsigned> cycle = cycleOf(number);
    stencil.period = std::lcm(stencil.period, std::ssize(cycle));
    if (stencil.period > longestPeriod || llvm::none_of(cycle, [&](unsigned k) {
          return written.contains(fields[k].buffer);
        }))
      return false;
  }
  return !fields.empty();
}

/// The fields that share memory must see it alike.
bool Analyzer::setLayout(const Access &access) {
  Value buffer = access.buffer;
  Type type = access.type;
  if (!numbers.contains(buffer)) {
    constants.insert(buffer);
    return true;
  }
  std::optional<Subscripts> subscripts = Subscripts::of(access.op);
  if (!subscripts || !access.isRegular || access.isSwapped ||
      changesIn(loop, subscripts->exprs))
    return false;
  const kernel::Layout &layout = subscripts->layout.getValue();
  const Field &field = fields[numbers.at(buffer)];
  if (!field.type) {
    for (unsigned number : cycleOf(numbers.at(buffer))) {
      fields[number].type = type;
      fields[number].layout = layout;
    }
    return !changesIn(loop, layout.shape) && !changesIn(loop, layout.offset);
  }
  auto areEqual = [&](const Expr &a, const Expr &b) {
    return env.guard(eq(a, b));
  };
  return type == field.type &&
         llvm::equal(layout.shape, field.layout.shape, areEqual) &&
         llvm::all_of(byIndices(layout.offset - field.layout.offset),
                      [&](auto &part) { return areEqual(part.second, 0); });
}

/// Whether each axis steps over all that the faster ones cover, so that no two
/// points meet. Also sets the field's bytes.
bool Analyzer::liesInOrder(Field &field) {
  const auto &[shape, offset] = field.layout;
  if (shape.size() != stencil.rank())
    return false;
  Expr covered = kernel::bytesOf(field.type);
  for (unsigned axis : llvm::reverse(stencil.order)) {
    std::optional<Expr> stride = offset.coefficient(Expr::index(axis));
    if (!stride || !stride->isHost() || !env.guard(lt(0, shape[axis])) ||
        (!shape[axis].is(1) && !env.guard(le(covered, *stride))))
      return false;
    covered = covered + *stride * (shape[axis] - 1);
  }
  Expr start = offset.at(ExprList(shape.size()));
  field.bytes = start + covered;
  return env.guard(le(0, start));
}

bool Analyzer::findOrder() {
  const auto &[shape, offset] = fields.front().layout;
  auto strideOf = [&, &offset = offset](unsigned axis) {
    Expr stride = offset.coefficient(Expr::index(axis)).value_or(0);
    // An axis of one element has none.
    return stride.is(0) ? INT64_MAX : env.peek(stride).value_or(0);
  };
  llvm::append_range(stencil.order, llvm::seq<unsigned>(shape.size()));
  llvm::sort(stencil.order, [&](unsigned a, unsigned b) {
    return std::pair(strideOf(a), b) > std::pair(strideOf(b), a);
  });
  return !shape.empty() &&
         llvm::all_of(fields, [&](Field &field) { return liesInOrder(field); });
}

bool Analyzer::areBuffersApart() {
  SmallVector<Value> others(constants.getArrayRef());
  for (const Field &field : fields)
    others.push_back(field.buffer);
  return llvm::all_of(fields, [&](const Field &field) {
    return field.isPrivate || llvm::all_of(others, [&](Value other) {
             return other == field.buffer ||
                    overlapOf(field.buffer, other, env) == Overlap::None;
           });
  });
}

/// Adds the node for a read or a load of a field.
void Analyzer::addUse(Statement &statement, Operation *read,
                      const ExprList &at) {
  statement.nodes.push_back(
      {.use = static_cast<unsigned>(statement.uses.size())});
  Use &use = statement.uses.emplace_back(
      Use{numbers.at(read->getOperand(0)), versions.at(read)});
  const Box &box = statement.box;
  ExprList subscripts = Subscripts::of(read).value().exprs;
  for (auto [axis, subscript] : llvm::enumerate(subscripts)) {
    Expr place = subscript.at(at), lower = 0,
         upper = fields[use.field].layout.shape[axis];
    Expr gap = place - (box.isFlat(axis) ? box.lower[axis] : Expr::index(axis));
    if (gap.isHost()) {
      lower = box.lower[axis] + gap;
      upper = box.upper[axis] + gap;
    } else if (place.isHost()) {
      lower = place;
      upper = place + 1;
    }
    std::optional<int64_t> shift = env.peek(gap);
    if (shift && (*shift < -longestShift || *shift > longestShift ||
                  !env.guard(eq(gap, *shift))))
      shift.reset();
    use.place.push_back(place);
    use.shift.push_back(shift);
    use.box.lower.push_back(lower);
    use.box.upper.push_back(upper);
  }
}

/// Adds the node that gives some values of a map's body, after those it needs.
bool Analyzer::addMap(Statement &statement, MapOp map, const ExprList &at,
                      ValueRange results) {
  Node node{.op = map, .at = at, .results = results};
  for (auto [input, argument] :
       llvm::zip(map.getInputs(), map.getBody()->getArguments())) {
    std::optional<Element> element = addElement(statement, input, at);
    if (!element)
      return false;
    node.parameters.push_back(argument);
    node.inputs.push_back(*element);
  }
  for (Operation *op : sliceOf(*map.getBody(), results)) {
    if (auto load = dyn_cast<kernel::LoadOp>(op);
        load && numbers.contains(load.getBuffer())) {
      node.parameters.push_back(load);
      node.inputs.emplace_back(statement.nodes.size(), 0);
      addUse(statement, load, at);
      continue;
    }
    node.code.push_back(op);
    op->walk([&](Operation *part) { statement.work += kernel::costOf(part); });
  }
  statement.nodes.push_back(std::move(node));
  return statement.nodes.size() <= mostNodes;
}

std::optional<Analyzer::Element>
Analyzer::addElement(Statement &statement, Value array, const ExprList &at) {
  Operation *op = array.getDefiningOp();
  if (auto view = dyn_cast<ViewOp>(op)) {
    ExprList viewed;
    for (const Expr &expr : view.getMap())
      viewed.push_back(expr.at(at));
    return addElement(statement, view.getInput(), viewed);
  }
  unsigned result = cast<OpResult>(array).getResultNumber();
  std::pair<Operation *, Attribute> key(
      op, kernel::ExprListAttr::get(op->getContext(), at));
  if (auto found = nodes.find(key); found != nodes.end())
    return Element(found->second, result);

  if (auto map = dyn_cast<MapOp>(op)) {
    if (!addMap(statement, map, at,
                map.getBody()->getTerminator()->getOperands()))
      return std::nullopt;
  } else if (numbers.contains(op->getOperand(0))) {
    addUse(statement, op, at);
  } else {
    statement.nodes.push_back({op, at});
  }
  return Element(nodes[key] = statement.nodes.size() - 1, result);
}

/// Each subscript must be fixed, or go up in steps of 1 with an axis of the
/// value that no other follows.
bool Analyzer::addStatement(const Access &store) {
  Statement statement{store.op->getLoc(), numbers.at(store.buffer)};
  ArrayRef<Expr> shape = store.shape;
  ExprList subscripts = Subscripts::of(store.op).value().exprs;
  ExprList indices = indexRange(0, shape.size()), at(shape.size());
  for (auto [index, extent] : llvm::zip(indices, shape))
    if (extent.is(1))
      index = 0;
  for (auto [axis, subscript] : llvm::enumerate(subscripts)) {
    Expr lower = subscript.at(ExprList(shape.size())), extent = 1;
    if (Expr index = subscript.at(indices) - lower; !index.is(0)) {
      if (index.kind() != ExprKind::Index || !at[index.immediate(0)].is(0))
        return false;
      at[index.immediate(0)] = Expr::index(axis) - lower;
      extent = shape[index.immediate(0)];
    }
    if (!env.guard(lt(0, extent)))
      return false;
    statement.box.lower.push_back(lower);
    statement.box.upper.push_back(lower + extent);
  }
  for (auto [index, extent] : llvm::zip(at, shape))
    if (index.is(0) && !extent.is(1))
      return false;
  nodes.clear();
  Value value = store.op->getOperand(0);
  if (auto map = dyn_cast<MapOp>(store.op->getParentOp())) {
    if (!addMap(statement, map, at, value))
      return false;
  } else if (std::optional<Element> last = addElement(statement, value, at)) {
    statement.result = last->second;
  } else {
    return false;
  }
  stencil.statements.push_back(std::move(statement));
  return stencil.statements.size() <= mostStatements;
}

/// The indices of a map that stores are independent, so each of its stores can
/// be a statement.
bool Analyzer::addStatements() {
  const Access *next = accesses.begin();
  for (Operation &op : *loop.getBody()) {
    if (auto alloc = dyn_cast<AllocOp>(op); alloc && alloc.getZeroed()) {
      unsigned number = numbers.at(alloc);
      stencil.statements.push_back(
          {op.getLoc(),
           number,
           {ExprList(stencil.rank()), fields[number].layout.shape}});
    }
    for (; next != accesses.end() && op.isAncestor(next->op); ++next) {
      versions[next->op] = stencil.statements.size();
      if (next->writes && !addStatement(*next))
        return false;
    }
  }
  return true;
}

std::optional<Stencil> Analyzer::run() {
  if (!findFields() ||
      !llvm::all_of(accesses, [&](auto &each) { return setLayout(each); }) ||
      !findOrder() || !areBuffersApart() || !addStatements())
    return std::nullopt;
  return std::move(stencil);
}

} // namespace

bool Box::isApartFrom(const Box &other, ShapeEnvironment &env) const {
  return llvm::any_of(llvm::seq(lower.size()), [&](size_t axis) {
    return (isFlat(axis) || other.isFlat(axis)) &&
           env.guard(either(le(upper[axis], other.lower[axis]),
                            le(other.upper[axis], lower[axis])));
  });
}

Expr Stencil::extent(size_t axis,
                     Expr (*pick)(const Expr &, const Expr &)) const {
  ExprList extents;
  for (const Field &field : fields)
    if (!llvm::is_contained(extents, field.layout.shape[axis]))
      extents.push_back(field.layout.shape[axis]);
  return std::accumulate(extents.begin() + 1, extents.end(), extents.front(),
                         pick);
}

int64_t Stencil::bytesOfCoefficients() const {
  DenseSet<Value> seen;
  int64_t bytes = 0;
  for (const Statement &statement : statements)
    for (const Node &node : statement.nodes)
      if (auto read = dyn_cast_if_present<ReadOp>(node.op);
          read && read.getOffset().at(node.at).indices().size() == rank() &&
          seen.insert(read.getBuffer()).second)
        bytes += kernel::bytesOf(read.getType().getElementType());
  return bytes;
}

std::optional<Expr> bytesSweptBy(ForOp loop) {
  if (loop.getCondition() || loop.getParallel() || loop.getStep() != 1)
    return std::nullopt;
  if (!llvm::all_of(*loop.getBody(),
                    [&](Operation &op) { return isPlain(loop, op); }))
    return std::nullopt;
  llvm::MapVector<Value, Expr> largest;
  for (const Access &access : accessesIn(loop)) {
    std::optional<Subscripts> place = Subscripts::of(access.op);
    if (changesIn(loop, access.shape) ||
        (access.writes &&
         (!place || !access.isRegular || changesIn(loop, place->offset()))))
      return std::nullopt;
    Expr &bytes = largest[access.buffer];
    bytes = max(bytes, kernel::bytesOf(access.type) * product(access.shape));
  }
  return sum(llvm::to_vector(llvm::make_second_range(largest)));
}

std::optional<Stencil> analyze(ForOp loop, ShapeEnvironment &env) {
  return Analyzer(loop, env).run();
}

} // namespace arrjit::stencil
