// What a `for` visits. Each item is made when its turn comes, so it shows what
// the earlier iterations have stored.

#include "Access.h"
#include "Aliases.h"
#include "Builtins/Python/Itertools.h"
#include "Builtins/WholeArray/Common.h"
#include "Core/DynamicLists.h"
#include "Core/HostMath.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/OuterLists.h"
#include "Generators.h"
#include "Outer.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace arrjit::frontend {
namespace {

/// `start + step * position`, which is known to fit.
Value along(Context &c, const Expr &start, const Expr &step,
            const Value &position) {
  if (const auto *host = position.as<Host>())
    return Host::integer(start + step * host->re);
  Scalar offset = c.builder.value(step) * position.as<Element>()->scalars[0];
  return weaken(Element::of(c.builder.value(start) + offset));
}

bool isComputed(const Value &value) {
  const auto *tuple = value.as<Tuple>();
  return tuple ? llvm::any_of(tuple->items(), isComputed)
               : isSingle(value) && !value.is<Host>();
}

/// Whether no iterator is among the sources twice, at any depth.
bool hasDistinctSources(const Value &value, std::set<uint64_t> &seen) {
  const auto *iterator = value.as<Iterator>();
  const Tuple *sources = iterator ? &iterator->sources : value.as<Tuple>();
  if (iterator && !seen.insert(sources->serial).second)
    return false;
  return !sources || llvm::all_of(sources->items(), [&](const Value &each) {
    return hasDistinctSources(each, seen);
  });
}

/// Whether it may make its items before the first is taken.
bool mayRunAhead(const Value &iterable) {
  const auto *iterator = iterable.as<Iterator>();
  return iterator && ((iterator->generator &&
                       (iterator->generator->clauses.size() > 1 ||
                        !iterator->generator->clauses[0].conditions.empty())) ||
                      llvm::any_of(iterator->sources.items(), mayRunAhead));
}

/// The lengths of the lists that an iterable goes through.
Exprs listedItems(Context &c, const Value &iterable) {
  Exprs lengths;
  if (const auto *iterator = iterable.as<Iterator>())
    for (const Value &source : iterator->sources.items())
      llvm::append_range(lengths, listedItems(c, source));
  else if (iterable.is<Tuple>() || isDynamicList(iterable))
    lengths.push_back(lengthOf(c, iterable));
  return lengths;
}

} // namespace

Interpreter::Held::Held(Interpreter &owner, Value value)
    : owner(owner), scope(*owner.scope), value(std::move(value)) {
  if (!owner.builder.inElementCode())
    return;
  name = "<held " + std::to_string(owner.depth) + ">";
  scope.variables[name] = this->value;
}

Interpreter::Held::~Held() { scope.variables.erase(name); }

Value Interpreter::Held::operator()() const {
  auto found = scope.variables.find(name);
  if (found == scope.variables.end())
    return value;
  if (const auto *unusable = found->second.as<Unusable>())
    owner.failUnlessUnrolled(ErrorKind::Type, "this value " + unusable->reason);
  return found->second;
}

Interpreter::Items Interpreter::itemsOf(const Source &source) {
  Value iterable = source();
  if (const auto *iterator = iterable.as<Iterator>())
    return itemsOf(*iterator, source);
  if (const auto *range = iterable.as<Slice>(); range && range->isRange) {
    Expr start = toInteger(*this, range->start()),
         step = toInteger(*this, range->step());
    return {stepsIn(*this, *range), [=, this](const Value &position) {
              return along(*this, start, step, position);
            }};
  }
  if (std::optional<Value> own = callMethod(*this, iterable, "__iter__"))
    return itemsOf([own] { return *own; });
  if (iterable.is<std::string>() ||
      asObject(iterable, ObjectState::Kind::Generator)) {
    Value all;
    runAhead(*this, [&] { all = itemsAhead(*this, iterable); });
    Items items = itemsOf([all] { return all; });
    items.isReadAtOnce = iterable.is<Object>();
    return items;
  }
  Expr count = lengthOf(*this, iterable);
  bool isWhole =
      iterable.is<Array>() || iterable.is<Object>() || iterable.is<Place>();
  return {count,
          [=, this](const Value &position) {
            return loaded(*this, subscript(*this, source(), position));
          },
          !(isWhole && !isSingle(iterable)) && !isPackedList(iterable)};
}

Interpreter::Items Interpreter::itemsOf(const Iterator &iterator,
                                        const Source &source) {
  if (std::set<uint64_t> seen; !hasDistinctSources(iterator, seen))
    fail(ErrorKind::NotImplemented, "one iterator cannot be given twice; slice "
                                    "or reshape a list of its items");
  endIterator(*scope, iterator);
  const Values &given = iterator.sources.items();
  auto column = [&](size_t k) {
    return itemsOf([=] { return source().as<Iterator>()->sources.items()[k]; });
  };
  if (iterator.kind == Iterator::Kind::Indices) {
    Exprs shape =
        toShape(*this, given.size() == 1 ? given[0] : iterator.sources);
    auto nest = std::make_shared<Nest>(shape);
    return {product(shape),
            [nest](const Value &position) {
              return integerTuple(nest->split(position.as<Host>()->re));
            },
            builder.inElementCode(), false, nest};
  }
  if (iterator.kind == Iterator::Kind::Itertool) {
    auto pick = [this](const Value &pool, const Value &index) {
      std::optional<Value> item = itemAtRunTime(pool, index);
      return item ? *item : itemsOf([&] { return pool; }).at(index);
    };
    Itertool tool(iterator);
    auto nest = std::make_shared<Nest>(tool.extents(*this));
    return {tool.count,
            [=, this](const Value &position) {
              const Expr &at = position.as<Host>()->re;
              return Itertool(*source().as<Iterator>())
                  .itemAt(*this, at, nest->split(at), pick);
            },
            builder.inElementCode(), tool.isReadAtOnce, nest};
  }
  if (given.empty())
    return {0};
  if (iterator.kind == Iterator::Kind::Reversed)
    if (std::optional<Value> own = callMethod(*this, given[0], "__reversed__"))
      return itemsOf([own] { return *own; });
  Items items = column(0), first = items;
  switch (iterator.kind) {
  case Iterator::Kind::Reversed:
    items.at = [=, this](const Value &position) {
      return first.at(along(*this, first.count - 1, -1, position));
    };
    return items;
  case Iterator::Kind::Enumerate: {
    Expr start = toInteger(*this, given[1]);
    require(negate(Expr::get(ExprKind::AddOverflows,
                             {start, max(first.count - 1, 0)})),
            integerOverflow);
    items.at = [=, this](const Value &position) {
      return Tuple({along(*this, start, 1, position), first.at(position)});
    };
    return items;
  }
  case Iterator::Kind::Generator:
    return generate(iterator, first);
  default:
    break;
  }
  std::vector<Items> columns = {first};
  for (size_t k = 1; k < given.size(); ++k) {
    columns.push_back(column(k));
    if (iterator.isStrict)
      require(eq(max(items.count, 0), max(columns.back().count, 0)),
              {ErrorKind::Value, "zip()'s arguments differ in length"});
    items.count = min(items.count, columns.back().count);
    items.needsConstant |= columns.back().needsConstant;
    items.isReadAtOnce |= columns.back().isReadAtOnce;
  }
  items.at = [columns](const Value &position) {
    Values row;
    for (const Items &each : columns)
      row.push_back(each.at(position));
    return Tuple(std::move(row));
  };
  return items;
}

Interpreter::Items Interpreter::generate(const Iterator &iterator,
                                         const Items &outermost) {
  const ast::Comprehension &generator = *iterator.generator;
  auto produce = [this, &generator,
                  home = iterator.scope](const Values &items) {
    Scope &inner = scopes.emplace_back(Scope{home, {}, scope});
    llvm::SaveAndRestore inside(scope, &inner);
    Values results;
    comprehend(generator, 0, items, results);
    return results;
  };
  Items items = outermost;
  if (isPlain(generator)) {
    items.at = [=](const Value &position) {
      return produce({outermost.at(position)})[0];
    };
    return items;
  }
  Tuple results(produce(allOf(outermost, iterator.sources.items()[0])));
  items = itemsOf([results] { return results; });
  items.isReadAtOnce = isComputed(results);
  return items;
}

Values Interpreter::allOf(const Items &items, const Value &iterable) {
  Values values;
  int64_t count = toItemCount(*this, max(items.count, 0), iterable);
  for (int64_t position = 0; position < count; ++position)
    values.push_back(items.at(Host::integer(position)));
  return values;
}

Values Interpreter::drain(const Iterator &iterator) {
  return allOf(itemsOf([iterator] { return iterator; }), iterator);
}

void Interpreter::iterate(const ast::For &loop, const Value &iterable,
                          const std::function<void(const Items &)> &run) {
  Held held(*this, iterable);
  Exprs listed = listedItems(*this, iterable);
  Items items;
  auto start = [&] { items = itemsOf(std::cref(held)); };
  mayRunAhead(iterable) ? runAhead(*this, start) : start();
  if (items.isReadAtOnce && scope->function) {
    std::vector<std::string> captured =
        ast::usesIn(scope->function->body).captured;
    for (const std::string &name : ast::usesIn(loop.body).bound)
      if (llvm::is_contained(captured, name))
        fail(ErrorKind::NotImplemented, "this loop's items are made before it "
                                        "starts, and might not see it set '" +
                                            name + "'; make them a list first");
  }
  if (items.isReadAtOnce && ast::usesIn(loop.body).storesIntoItems)
    fail(ErrorKind::NotImplemented,
         "a loop that stores cannot take its items from a generator with an "
         "'if' or a second 'for', from pairwise() of an array, or from chain() "
         "of an iterator; make them a list first");
  run(items);
  if (!listed.empty() && listedItems(*this, held()) != listed)
    fail(ErrorKind::NotImplemented,
         "a list cannot grow while a loop goes through it");
}

} // namespace arrjit::frontend
