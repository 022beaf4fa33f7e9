// What an expression evaluates to while a program is being typed.

#ifndef ARRJIT_LIB_FRONTEND_CORE_VALUE_H
#define ARRJIT_LIB_FRONTEND_CORE_VALUE_H

#include "Builder.h"
#include "Types.h"

#include <variant>

namespace llvm {
class APInt;
} // namespace llvm

namespace arrjit::frontend {

struct Arguments;
struct Builtin;
struct Distinctness;
struct Identity;
struct ObjectState;
struct Prototype;
struct Scope;
struct Union;
struct Value;
using Values = std::vector<Value>;

/// How far a storage's order in memory is the one that NumPy would give it.
enum class OrderIs : uint8_t {
  Known,
  /// Its strides are NumPy's, but only the run can sort them.
  Varying,
  /// It was computed from such an array, and so laid out by a guess.
  Guessed,
};

/// The elements that an array and its views share. They are immutable component
/// arrays until something needs them in memory.
struct Storage {
  DType dtype;
  Exprs shape;
  /// The axes, from the slowest in memory to the fastest.
  std::vector<unsigned> order;
  /// One for each leaf of `dtype`, whose axes follow the storage's.
  ComponentArrays components;

  Buffer buffer;
  /// The byte at which the element (i0, i1...) starts.
  Expr offset;
  /// Whether it is exactly one allocation of this program, dense in `order`.
  bool isAllocation = false;
  /// Whether the component arrays are those of `empty`, and need not be
  /// written.
  bool isUnspecified = false;
  /// Whether the elements are known to differ from one another. See Distinct.h.
  std::shared_ptr<const Distinctness> distinctness;
  OrderIs orderIs = OrderIs::Known;
  /// Set while its dtype only stands for each path's own. See Unions.h.
  std::shared_ptr<const Union> types;
  /// The entry's argument that it is, if any.
  std::optional<unsigned> argument;
};

/// A view of a storage. Arrays.h has the operations.
struct Array {
  /// Where one leaf of the array's dtype lies: `map` indexes a leaf of the
  /// storage, from the array's indices and then those of its own leaf.
  struct Part {
    unsigned leaf;
    Exprs map;
  };

  DType dtype;
  Exprs shape;
  std::shared_ptr<Storage> storage;
  std::vector<Part> parts;
  bool readOnly = false;
  /// A NumPy scalar, which unlike a 0-d array cannot be changed in place.
  bool isScalar = false;
  /// A Python scalar that the device computes, such as `float(a.sum())`.
  bool weak = false;
  /// `a.flat`: a store reaches `a`, but whatever is read from it is a copy.
  bool isIterator = false;
  /// Whether Python would have made an object of its own for it, as for `a[:]`.
  bool isView = false;
  /// Whether a built-in such as `asarray` has passed it on as it was.
  bool isConverted = false;

  size_t rank() const { return shape.size(); }
};

/// A number that the host computes: a Python scalar, which is weak, or a NumPy
/// scalar. Floats of every size are held as doubles.
struct Host {
  ScalarKind kind = ScalarKind::Int64;
  bool weak = true;
  Expr re;
  Expr im;
  /// Replaces `re` for a Python integer that does not fit in an int64.
  std::shared_ptr<const llvm::APInt> big;

  static Host integer(const Expr &value) {
    return {ScalarKind::Int64, true, value};
  }
  static Host boolean(const Expr &value) {
    return {ScalarKind::Bool, true, value};
  }
  static Host real(double value) {
    return {ScalarKind::Float64, true, Expr::real(value)};
  }
};

/// A number, vector or record in element code, or a small local array of them.
struct Element {
  DType dtype;
  /// Element by element in C order; within one, field by field, with the real
  /// part before the imaginary.
  Scalars scalars;
  std::vector<int64_t> shape;
  /// Whether it stands for a Python scalar.
  bool weak = false;
  /// A weak float64 as a float32, where that can be had without the float64.
  std::optional<Scalar> single;

  static Element of(const Scalar &scalar) { return {scalar.kind, {scalar}}; }
};

/// In element code, the part of a whole array that some indices select.
struct Place {
  Array array; ///< Its maps have Operand leaves, which are the `positions`.
  Scalars positions;
  std::optional<Scalar> inRange;
};

struct None {};
struct Ellipsis {};

/// A tuple or a list.
struct Tuple {
  explicit Tuple(Values items, bool isList = false);

  Values &items() const { return *shared; }

  /// How many have been made on this thread.
  static uint64_t count();

  std::shared_ptr<Values> shared;
  bool isList;
  /// The count before this one.
  uint64_t serial;
  /// A named tuple's names for its items, separated by spaces.
  std::string_view fields;
  /// A named tuple's class, if the host has one for it.
  ObjectState *type = nullptr;
  /// The host's list that this is.
  ObjectState *outer = nullptr;
};

/// `start:stop:step`, any of which may be None, or a `range` of integers.
struct Slice {
  Slice(const Value &start, const Value &stop, const Value &step,
        bool isRange = false);

  const Value &start() const;
  const Value &stop() const;
  const Value &step() const;

  Tuple bounds;
  bool isRange;
  /// Whether it is a `prange`.
  bool isVouched = false;
};

/// What `zip` and its kin give. Iterators.cpp makes the items as they are
/// taken.
struct Iterator {
  enum class Kind : uint8_t {
    Zip,
    Enumerate,
    Reversed,
    Indices,
    Generator,
    Itertool
  };

  Kind kind;
  /// The arguments, or a generator's outermost iterable.
  Tuple sources;
  const ast::Comprehension *generator = nullptr;
  Scope *scope = nullptr;
  /// Whether a `zip`'s sources must have one length.
  bool isStrict = false;
};

/// An element type. Python's bool, int, float and complex are `weak`.
struct Type {
  DType dtype;
  bool weak = false;
};

/// `np`, `np.linalg` or `math`, by the prefix of its built-ins' names.
struct Module {
  std::string prefix;
};

struct Function {
  const ast::Function *definition;
  Scope *enclosing;
  /// Those of the parameters that have one, in order.
  Tuple defaults;
  bool elementwise = false;
  /// What a method's instance, or a `partial`, supplies.
  std::shared_ptr<const Arguments> bound;
};

/// The built-ins of one name, with the object if it is a method.
struct BuiltinRef {
  std::string name;
  std::shared_ptr<const Value> self;
};

/// A C function.
struct Extern {
  std::shared_ptr<const Prototype> prototype;
  bool pure = true;
  bool threadSafe = true;
};

/// A dictionary, an instance or the like. See Objects.h.
struct Object {
  ObjectState *operator->() const { return state; }

  ObjectState *state;
};

/// A variable that cannot be read, and the error to give.
struct Unusable {
  std::string reason;
};

struct Value {
  using Form = std::variant<None, Ellipsis, std::string, Host, Array, Element,
                            Place, Tuple, Slice, Iterator, Type, Module,
                            Function, BuiltinRef, Extern, Object, Unusable>;

  Value() = default;
  template <typename T>
    requires std::is_constructible_v<Form, T>
  Value(T value) : form(std::move(value)) {}

  template <typename T> bool is() const {
    return std::holds_alternative<T>(form);
  }
  template <typename T> const T *as() const { return std::get_if<T>(&form); }

  Form form;
  /// For a number whose type depends on the path. See Unions.h.
  std::shared_ptr<const Union> cases;
  /// For what would have memory in Python, but has none here. See Identity.h.
  std::shared_ptr<const Identity> identity;
};

/// Whether two values are certainly the same.
bool identical(const Value &a, const Value &b);

/// For messages: "a tuple", "a 2-D float32 array".
std::string describe(const Value &value);

/// A tuple of Python integers.
Value integerTuple(const Exprs &values);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_VALUE_H
