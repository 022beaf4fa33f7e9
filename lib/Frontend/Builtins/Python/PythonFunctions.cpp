// Python's own built-ins for sequences and types, and the decorators.

#include "Builtins/Lookup.h"
#include "Core/Constructors.h"
#include "Core/DynamicLists.h"
#include "Core/Members.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/OuterLists.h"
#include "Core/Unions.h"
#include "Extern/Call.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

Slice sliceOf(Context &c, const Call &call, bool isRange) {
  Values bounds = toItems(c, call["bounds"]);
  if (bounds.empty() || bounds.size() > 3)
    c.fail(ErrorKind::Type, call.name + "() takes 1 to 3 arguments");
  if (bounds.size() == 1)
    bounds.insert(bounds.begin(), isRange ? Value(Host::integer(0)) : None{});
  bounds.resize(3, isRange ? Value(Host::integer(1)) : None{});
  return {bounds[0], bounds[1], bounds[2], isRange};
}

Slice range(Context &c, const Call &call) {
  Slice result = sliceOf(c, call, true);
  for (Value &bound : result.bounds.items()) {
    const auto *element = bound.as<Element>();
    if (!element || !isSingle(bound) || element->dtype.isRecord() ||
        !isInteger(element->dtype.scalar()))
      bound = Host::integer(toInteger(c, bound));
    else if (element->dtype == ScalarKind::UInt64)
      bound = callType(c, {ScalarKind::Int64, true}, {{bound}});
  }
  if (const auto *step = result.step().as<Host>())
    c.require(ne(step->re, 0),
              {ErrorKind::Value, "range() arg 3 must not be zero"});
  return result;
}

Builtin iteratorRow(const char *names, const char *parameters,
                    Iterator::Kind kind, const char *doc) {
  return {names, parameters,
          [=](Context &c, const Call &call) {
            auto given = llvm::make_second_range(call.bound);
            Values sources(given.begin(), given.end());
            return Iterator{
                kind,
                Tuple(parameters[0] == '*' ? toItems(c, sources[0]) : sources)};
          },
          doc, true};
}

/// The items of a list that is to take `added`, or lose some.
Values &itemsToChange(Context &c, const Call &call, const Value &added) {
  if (c.conditional)
    c.failUnlessUnrolled(ErrorKind::Type,
                         "a list cannot grow under a run-time branch or loop");
  const Tuple &list = *call["list"].as<Tuple>();
  requireStorable(c, list, added);
  return list.items();
}

Value append(Context &c, const Call &call) {
  itemsToChange(c, call, call["item"]).push_back(call["item"]);
  return None{};
}

Value extend(Context &c, const Call &call) {
  Value items = c.call("builtins.list", {call["iterable"]});
  if (isDynamicList(items))
    askForDynamic(c, {call["list"]});
  Values added = toItems(c, items);
  llvm::append_range(itemsToChange(c, call, Tuple(added)), added);
  return None{};
}

Value decorate(Context &c, const Call &call) {
  const auto *function = call["function"].as<Function>();
  // A function that is wrapped is called as it is for each element.
  if (!function && call["function"].is<Object>())
    if (std::optional<Value> method =
            findAttribute(c, call["function"], "__call__"))
      return c.call(call.name, {*method});
  if (!function)
    c.fail(ErrorKind::Type,
           call.name + " needs a function, not " + describe(call["function"]));
  Function result = *function;
  result.elementwise |= call.name != "jit";
  return result;
}

} // namespace

Section pythonFunctions() {
  using K = const Call &;
  return {
      "Python's built-ins, and decorators",
      {{"elementwise", "function", decorate,
        "Makes a function of one element, which may branch and loop.", true},
       {"jit", "function", decorate, "Does nothing, so that code pastes in.",
        true},
       {"extern",
        "prototype, *, name=None, lengths=None, summed=None, pure=True, "
        "thread_safe=True, context=None",
        declareExtern, "Declares a C function.", true},
       {"builtins.len", "object",
        [](Context &c, K call) {
          return Host::integer(lengthOf(c, call["object"]));
        },
        "The first extent, or the number of items.", true},
       {"builtins.isinstance", "object, classinfo",
        [](Context &c, K call) {
          return forEachCase(c, {call["object"]}, [&](const Values &x) {
            return Host::boolean(isInstance(c, x[0], call["classinfo"]));
          });
        },
        "For any class.", true},
       {"builtins.callable", "object",
        [](Context &c, K call) {
          const Value &x = call["object"];
          if (x.is<Object>())
            return Host::boolean(asObject(x, ObjectState::Kind::Class) ||
                                 findAttribute(c, x, "__call__"));
          return Host::boolean(x.is<Function>() ||
                               (x.is<BuiltinRef>() && !isPackedList(x)) ||
                               x.is<Type>() || x.is<Extern>());
        },
        "Whether it is a function or a type.", true},
       {"isscalar", "element",
        [](Context &c, K call) {
          const Value &x = call["element"];
          return Host::boolean(
              x.is<std::string>() ||
              (isSingle(x) && !isInstance(c, x, BuiltinRef{"ndarray"})));
        },
        "Whether it is a single number or a string, and not an array.", true},
       {"builtins.range", "*bounds", range, "Integers, for a loop.", true},
       {"prange numba.prange", "*bounds",
        [](Context &c, K call) {
          Slice result = range(c, call);
          result.isVouched = true;
          return result;
        },
        "A `range` whose iterations [may run at once](language.md#prange).",
        true},
       {"builtins.slice", "*bounds",
        [](Context &c, K call) { return sliceOf(c, call, false); },
        "`start:stop:step` as a value.", true},
       {"builtins.tuple", "iterable=()",
        [](Context &c, K call) { return Tuple(toItems(c, call["iterable"])); },
        "The items, as a tuple.", true},
       {"builtins.list", "iterable=()",
        [](Context &c, K call) {
          return Tuple(toItems(c, call["iterable"]), true);
        },
        "The items, as a list.", true},
       {"list.append()", "list, item", append, "Adds an item to a list.", true},
       {"list.extend()", "list, iterable", extend, "Adds several.", true},
       {"builtins.zip", "*iterables, strict=False",
        [](Context &c, K call) {
          return Iterator{.kind = Iterator::Kind::Zip,
                          .sources = Tuple(toItems(c, call["iterables"])),
                          .isStrict = toFlag(c, call["strict"])};
        },
        "Items side by side.", true},
       iteratorRow("builtins.enumerate", "iterable, start=0",
                   Iterator::Kind::Enumerate, "Items with their numbers."),
       iteratorRow("builtins.reversed", "sequence", Iterator::Kind::Reversed,
                   "Items from the last."),
       iteratorRow("ndindex", "*shape", Iterator::Kind::Indices,
                   "Every index of a shape, in C order.")}};
}

} // namespace arrjit::frontend
