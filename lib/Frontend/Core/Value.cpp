#include "Value.h"
#include "Optionals.h"
#include "OuterLists.h"

#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {
namespace {

std::string withArticle(const std::string &noun) {
  return (noun.starts_with("int") ? "an " : "a ") + noun;
}

std::string describeNumbers(const DType &dtype, size_t rank, bool weak) {
  if (rank > 0)
    return "a " + std::to_string(rank) + "-D " + dtype.name() + " array";
  if (!weak)
    return withArticle(dtype.name());
  const char *names[] = {"bool", "int", "float", "complex"};
  return withArticle(names[static_cast<int>(categoryOf(dtype.scalar()))]);
}

struct Describer {
  using Text = std::string;
  Text operator()(None) const { return "None"; }
  Text operator()(Ellipsis) const { return "'...'"; }
  Text operator()(const std::string &) const { return "a string"; }
  Text operator()(const Host &host) const {
    return describeNumbers(host.kind, 0, host.weak);
  }
  Text operator()(const Array &array) const {
    return describeNumbers(array.dtype, array.rank(), array.weak);
  }
  Text operator()(const Element &element) const {
    return describeNumbers(element.dtype, element.shape.size(), element.weak);
  }
  Text operator()(const Place &place) const { return (*this)(place.array); }
  Text operator()(const Tuple &tuple) const {
    return (tuple.isList ? "a list of " : "a tuple of ") +
           std::to_string(tuple.items().size());
  }
  Text operator()(const Slice &slice) const {
    return slice.isRange ? "a range" : "a slice";
  }
  Text operator()(const Type &type) const {
    return "the type " +
           (type.weak ? llvm::StringRef(describeNumbers(type.dtype, 0, true))
                            .split(' ')
                            .second.str()
                      : type.dtype.name());
  }
  Text operator()(const Iterator &) const { return "an iterator"; }
  Text operator()(const Module &) const { return "a module"; }
  Text operator()(const Function &) const { return "a function"; }
  Text operator()(const BuiltinRef &builtin) const {
    return builtin.name == "nothing" ? "absent" : "a function";
  }
  Text operator()(const Extern &) const { return "a function"; }
  Text operator()(const Object &object) const {
    using Kind = ObjectState::Kind;
    switch (object->kind) {
    case Kind::Dictionary:
      return "a dictionary";
    case Kind::Class:
      return "the class " + object->name;
    case Kind::Module:
      return "the module " + object->name;
    case Kind::List:
      return "a list";
    case Kind::Text:
      return "a string";
    case Kind::Generator:
      return "a generator";
    default:
      return object->name.empty() ? "an object"
                                  : "an object of type " + object->name;
    }
  }
  Text operator()(const Unusable &) const { return "a value of mixed types"; }
};

bool sameScalars(const Scalars &a, const Scalars &b) {
  return llvm::equal(a, b, [](const Scalar &x, const Scalar &y) {
    return x.handle == y.handle;
  });
}

bool same(const Host &a, const Host &b) {
  return a.kind == b.kind && a.weak == b.weak && a.re == b.re && a.im == b.im &&
         (a.big && b.big ? llvm::APSInt::isSameValue(
                               llvm::APSInt(*a.big, /*isUnsigned=*/false),
                               llvm::APSInt(*b.big, /*isUnsigned=*/false))
                         : a.big == b.big);
}
bool same(const Array &a, const Array &b) {
  return a.storage == b.storage && a.dtype == b.dtype && a.shape == b.shape &&
         llvm::equal(a.parts, b.parts, [](const auto &x, const auto &y) {
           return x.leaf == y.leaf && x.map == y.map;
         });
}
bool same(const Element &a, const Element &b) {
  return a.dtype == b.dtype && a.weak == b.weak && a.shape == b.shape &&
         sameScalars(a.scalars, b.scalars);
}
bool same(const Place &a, const Place &b) {
  return same(a.array, b.array) && sameScalars(a.positions, b.positions);
}
bool same(const Type &a, const Type &b) {
  return a.dtype == b.dtype && a.weak == b.weak;
}
bool same(const Tuple &a, const Tuple &b) { return a.shared == b.shared; }
bool same(const Slice &a, const Slice &b) {
  return a.isVouched == b.isVouched && same(a.bounds, b.bounds);
}
bool same(const Iterator &a, const Iterator &b) {
  return same(a.sources, b.sources);
}
bool same(const Function &a, const Function &b) {
  // Each evaluation of a `def` makes its own tuple.
  return same(a.defaults, b.defaults) && a.bound == b.bound &&
         a.elementwise == b.elementwise;
}
bool same(const BuiltinRef &a, const BuiltinRef &b) {
  return a.name == b.name && a.self == b.self;
}
bool same(const Module &a, const Module &b) { return a.prefix == b.prefix; }
bool same(const Extern &a, const Extern &b) {
  return a.prototype == b.prototype;
}
bool same(const std::string &a, const std::string &b) { return a == b; }
bool same(const Unusable &, const Unusable &) { return true; }
bool same(const Object &a, const Object &b) { return a.state == b.state; }
bool same(None, None) { return true; }
bool same(Ellipsis, Ellipsis) { return true; }

} // namespace

static thread_local uint64_t tuplesMade = 0;

uint64_t Tuple::count() { return tuplesMade; }

Tuple::Tuple(Values items, bool isList)
    : shared(std::make_shared<Values>(std::move(items))), isList(isList),
      serial(tuplesMade++) {}

Slice::Slice(const Value &start, const Value &stop, const Value &step,
             bool isRange)
    : bounds(Values{start, stop, step}), isRange(isRange) {}

const Value &Slice::start() const { return bounds.items()[0]; }
const Value &Slice::stop() const { return bounds.items()[1]; }
const Value &Slice::step() const { return bounds.items()[2]; }

bool identical(const Value &a, const Value &b) {
  return a.form.index() == b.form.index() && a.cases == b.cases &&
         std::visit([&]<typename T>(const T &x) { return same(x, *b.as<T>()); },
                    a.form);
}

std::string describe(const Value &value) {
  if (isOptional(value))
    return describe(Optional::of(value).otherwise) + " or None";
  return isPackedList(value) ? "a list" : std::visit(Describer{}, value.form);
}

Value integerTuple(const Exprs &values) {
  Values items;
  for (const Expr &value : values)
    items.emplace_back(Host::integer(value));
  return Tuple(std::move(items));
}

} // namespace arrjit::frontend
