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

bool isPlain(ForOp loop, Operation *op) {
  if (auto alloc = dyn_cast<AllocOp>(op))
    return !changesIn(loop, alloc.getBytes());
  if (auto write = dyn_cast<WriteOp>(op))
    return write.getSubscripts() && !changesIn(loop, write.getOffset());
  if (isa<MapOp>(op))
    return op->getNumResults() > 0 && wouldOpBeTriviallyDead(op) &&
           llvm::none_of(kernel::callsIn(op),
                         std::mem_fn(&kernel::CallOp::isPinned));
  return isa<ReadOp, ViewOp, NextOp>(op);
}

class Analyzer {
public:
  Analyzer(ForOp loop, ShapeEnvironment &env)
      : stencil{loop}, loop(loop), fields(stencil.fields), env(env) {}

  std::optional<Stencil> run();

private:
  using Element = std::pair<unsigned, unsigned>;

  void addField(Value buffer);
  SmallVector<unsigned> cycleOf(unsigned field) const;
  bool findFields();
  bool setLayout(Operation *access, Value buffer, Type type, bool isSwapped);
  bool findLayouts();
  bool liesInOrder(Field &field);
  bool findOrder();
  bool areBuffersApart();

  bool addStatements();
  bool addStatement(WriteOp write);
  std::optional<Element> addElement(Statement &statement, Value array,
                                    const ExprList &at);
  Use useOf(const Statement &statement, ReadOp read, const ExprList &at);

  Stencil stencil;
  ForOp loop;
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
  for (Value reference : loop.getReferences())
    addField(reference);
  DenseSet<Value> written, passed;
  for (Operation &op : *loop.getBody()) {
    if (isa<AllocOp>(op))
      addField(op.getResult(0));
    if (auto write = dyn_cast<WriteOp>(op)) {
      addField(write.getBuffer());
      written.insert(write.getBuffer());
    }
  }
  for (auto [reference, first, source] :
       llvm::zip(loop.getReferences(), loop.getInitialBuffers(),
                 loop.getNext().getBuffers())) {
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
bool Analyzer::setLayout(Operation *access, Value buffer, Type type,
                         bool isSwapped) {
  if (!numbers.contains(buffer)) {
    constants.insert(buffer);
    return true;
  }
  std::optional<Subscripts> subscripts = Subscripts::of(access);
  if (!subscripts || isSwapped || changesIn(loop, subscripts->exprs))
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

bool Analyzer::findLayouts() {
  return llvm::all_of(*loop.getBody(), [&](Operation &op) {
    if (auto read = dyn_cast<ReadOp>(op))
      return setLayout(read, read.getBuffer(), read.getType().getElementType(),
                       read.getSwapped());
    if (auto write = dyn_cast<WriteOp>(op))
      return setLayout(write, write.getBuffer(),
                       typeOf(write.getInput()).getElementType(),
                       write.getSwapped());
    return llvm::all_of(kernel::accessesIn(&op), [&](auto &load) {
      constants.insert(load.buffer);
      return !numbers.contains(load.buffer);
    });
  });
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

Use Analyzer::useOf(const Statement &statement, ReadOp read,
                    const ExprList &at) {
  Use use{numbers.at(read.getBuffer()), versions.at(read)};
  const Box &box = statement.box;
  for (auto [axis, subscript] : llvm::enumerate(read.getSubscripts().value())) {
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
  return use;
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

  Node node{op, at};
  if (auto map = dyn_cast<MapOp>(op)) {
    for (Value input : map.getInputs()) {
      std::optional<Element> element = addElement(statement, input, at);
      if (!element)
        return std::nullopt;
      node.inputs.push_back(*element);
    }
    map.getBodyRegion().walk(
        [&](Operation *inner) { statement.work += kernel::costOf(inner); });
  } else if (auto read = cast<ReadOp>(op); numbers.contains(read.getBuffer())) {
    node = {.use = static_cast<unsigned>(statement.uses.size())};
    statement.uses.push_back(useOf(statement, read, at));
  }
  if (statement.nodes.size() >= mostNodes)
    return std::nullopt;
  statement.nodes.push_back(std::move(node));
  return Element(nodes[key] = statement.nodes.size() - 1, result);
}

/// Each subscript must be fixed, or go up in steps of 1 with an axis of the
/// value that no other follows.
bool Analyzer::addStatement(WriteOp write) {
  Statement statement{write.getLoc(), numbers.at(write.getBuffer())};
  ArrayRef<Expr> shape = shapeOf(write.getInput());
  ExprList indices = indexRange(0, shape.size()), at(shape.size());
  for (auto [index, extent] : llvm::zip(indices, shape))
    if (extent.is(1))
      index = 0;
  for (auto [axis, subscript] :
       llvm::enumerate(write.getSubscripts().value())) {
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
  std::optional<Element> value = addElement(statement, write.getInput(), at);
  if (!value)
    return false;
  statement.result = value->second;
  stencil.statements.push_back(std::move(statement));
  return true;
}

bool Analyzer::addStatements() {
  return llvm::all_of(*loop.getBody(), [&](Operation &op) {
    versions[&op] = stencil.statements.size();
    if (auto alloc = dyn_cast<AllocOp>(op); alloc && alloc.getZeroed()) {
      unsigned number = numbers.at(alloc);
      stencil.statements.push_back(
          {op.getLoc(),
           number,
           {ExprList(stencil.rank()), fields[number].layout.shape}});
    }
    auto write = dyn_cast<WriteOp>(op);
    return !write ||
           (stencil.statements.size() < mostStatements && addStatement(write));
  });
}

std::optional<Stencil> Analyzer::run() {
  if (!findFields() || !findLayouts() || !findOrder() || !areBuffersApart() ||
      !addStatements())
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
  llvm::MapVector<Value, Expr> largest;
  for (Operation &op : *loop.getBody()) {
    if (!isPlain(loop, &op))
      return std::nullopt;
    if (!isa<ReadOp, WriteOp>(op))
      continue;
    Footprint part = isa<ReadOp>(op) ? Footprint::of(cast<ReadOp>(op))
                                     : Footprint::of(cast<WriteOp>(op));
    if (changesIn(loop, part.shape))
      return std::nullopt;
    Expr &bytes = largest[part.buffer];
    bytes = max(bytes, part.bytes * product(part.shape));
  }
  return sum(llvm::to_vector(llvm::make_second_range(largest)));
}

std::optional<Stencil> analyze(ForOp loop, ShapeEnvironment &env) {
  return Analyzer(loop, env).run();
}

} // namespace arrjit::stencil
