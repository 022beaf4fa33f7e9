// arrjit for C++20: ownership, exceptions and element types over arrjit.h.
// Each class gives its C handle from get().

#ifndef ARRJIT_ARRJIT_HPP
#define ARRJIT_ARRJIT_HPP

#include "arrjit/arrjit.h"

#include <algorithm>
#include <array>
#include <complex>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

// The library's own classes of these names must stay distinct in a static link.
namespace arrjit::inline v1 {

class Error : public std::runtime_error {
public:
  /// Takes `error` over. what() is its formatted text.
  explicit Error(arrjit_error *error)
      : std::runtime_error(error->formatted), handle(error, arrjit_error_free) {
  }

  arrjit_status status() const { return handle->status; }
  const arrjit_error *get() const { return handle.get(); }

private:
  std::shared_ptr<arrjit_error> handle;
};

/// Calls a C function, adding its `error` argument. Throws if it fails.
template <typename Function, typename... Arguments>
void check(Function function, Arguments... arguments) {
  arrjit_error *error = nullptr;
  if (function(arguments..., &error) != ARRJIT_OK)
    throw Error(error);
}

namespace detail {

/// Calls a C function whose last arguments are an output and `error`.
template <typename T, typename Function, typename... Arguments>
T *make(Function function, Arguments... arguments) {
  T *made = nullptr;
  check(function, arguments..., &made);
  return made;
}

template <auto Free> struct Freer {
  template <typename T> void operator()(T *object) const { Free(object); }
};
template <typename T, auto Free> using Owned = std::unique_ptr<T, Freer<Free>>;

/// Collects what `at(0)`, `at(1)`... give, up to the first null.
template <typename T, typename At> std::vector<T> list(At at) {
  std::vector<T> items;
  while (const T *item = at(items.size()))
    items.push_back(*item);
  return items;
}

} // namespace detail

/// A zeroed options struct that knows its size.
template <typename Options> Options defaults() {
  Options options{};
  options.struct_size = sizeof(Options);
  return options;
}

inline const arrjit_dtype *dtype(const std::string &text) {
  return detail::make<const arrjit_dtype>(arrjit_dtype_parse, text.c_str());
}

template <typename T>
concept Number =
    std::integral<T> || std::same_as<T, float> || std::same_as<T, double> ||
    std::same_as<T, std::complex<float>> ||
    std::same_as<T, std::complex<double>>;

template <Number T> const arrjit_dtype *dtype() {
  int type = sizeof(T) == 8 ? ARRJIT_COMPLEX64 : ARRJIT_COMPLEX128;
  if constexpr (std::same_as<T, bool>)
    type = ARRJIT_BOOL;
  else if constexpr (std::integral<T>)
    type = (std::is_signed_v<T> ? ARRJIT_INT8 : ARRJIT_UINT8) +
           (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4);
  else if constexpr (std::floating_point<T>)
    type = sizeof(T) == 4 ? ARRJIT_FLOAT32 : ARRJIT_FLOAT64;
  return arrjit_dtype_of(static_cast<arrjit_scalar_type>(type));
}

/// OpenCL's vectors. They have the size of `cl_float3` and its kin, but only a
/// lane's alignment.
template <Number T, int Lanes> struct Vec {
  T s[Lanes];
  bool operator==(const Vec &) const = default;
};
template <Number T> struct Vec<T, 2> {
  T x, y;
  bool operator==(const Vec &) const = default;
};
template <Number T> struct Vec<T, 3> {
  T x, y, z, padding{};
  bool operator==(const Vec &other) const {
    return x == other.x && y == other.y && z == other.z;
  }
};
template <Number T> struct Vec<T, 4> {
  T x, y, z, w;
  bool operator==(const Vec &) const = default;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ARRJIT_VECTORS(name, T)                                                \
  using name##2 = Vec<T, 2>;                                                   \
  using name##3 = Vec<T, 3>;                                                   \
  using name##4 = Vec<T, 4>;                                                   \
  using name##8 = Vec<T, 8>;                                                   \
  using name##16 = Vec<T, 16>;
// NOLINTEND(bugprone-macro-parentheses)
ARRJIT_VECTORS(char, int8_t)
ARRJIT_VECTORS(uchar, uint8_t)
ARRJIT_VECTORS(short, int16_t)
ARRJIT_VECTORS(ushort, uint16_t)
ARRJIT_VECTORS(int, int32_t)
ARRJIT_VECTORS(uint, uint32_t)
ARRJIT_VECTORS(long, int64_t)
ARRJIT_VECTORS(ulong, uint64_t)
ARRJIT_VECTORS(float, float)
ARRJIT_VECTORS(double, double)
#undef ARRJIT_VECTORS

/// A member of a struct, and what programs call it.
template <typename Struct, typename T> struct Member {
  const char *name;
  T Struct::*pointer;
};
template <typename Struct, typename T>
Member(const char *, T Struct::*) -> Member<Struct, T>;

/// Specialise it as a tuple of Members to make a struct a record. Each is an
/// Item, an enum, or an array of those. Members that it leaves out are gaps.
template <typename Struct> inline constexpr std::tuple<> members;

namespace detail {
template <typename T> inline constexpr int lanesOf = 0;
template <typename T, int Lanes>
inline constexpr int lanesOf<Vec<T, Lanes>> = Lanes;
} // namespace detail

template <typename T>
concept Record =
    detail::lanesOf<T> > 0 ||
    std::tuple_size_v<std::remove_const_t<decltype(members<T>)>> > 0;

/// What an array can hold.
template <typename T>
concept Item = Number<T> || Record<T>;

template <Record T> const arrjit_dtype *dtype();

namespace detail {

template <typename T, int Lanes> std::string describe(const Vec<T, Lanes> &) {
  constexpr const char *integers[] = {"char", "short", "int", "long"};
  std::string lane = sizeof(T) == 4 ? "float" : "double";
  if constexpr (!std::floating_point<T>) {
    static_assert(std::integral<T> && !std::same_as<T, bool>,
                  "a lane is an integer or a float");
    lane = std::string(std::is_signed_v<T> ? "" : "u") +
           integers[(sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4)];
  }
  return "cl_" + lane + std::to_string(Lanes);
}

inline std::string quoted(std::string_view name) {
  std::string text = "'";
  for (char next : name)
    (text += next == '\'' || next == '\\' ? "\\" : "") += next;
  return text + "'";
}

/// A member's type as NumPy writes it, with the extents of any arrays around.
template <typename T> std::string formatOf(const std::string &extents = {}) {
  if constexpr (std::is_enum_v<T>) {
    return formatOf<std::underlying_type_t<T>>(extents);
  } else if constexpr (std::is_bounded_array_v<T>) {
    return formatOf<std::remove_extent_t<T>>(
        extents + std::to_string(std::extent_v<T>) + ",");
  } else if constexpr (requires {
                         requires std::same_as<
                             T, std::array<typename T::value_type,
                                           std::tuple_size<T>::value>>;
                       }) {
    return formatOf<typename T::value_type[std::tuple_size_v<T>]>(extents);
  } else {
    static_assert(Item<T>, "a member must be a number, an enum, a vector, a "
                           "struct with arrjit::members, or an array of one");
    std::string text = arrjit_dtype_text(dtype<T>());
    text = Number<T> ? quoted(text) : text;
    return extents.empty() ? text : "(" + text + ", (" + extents + "))";
  }
}

/// NumPy's dictionary, with the offsets and size that this compiler chose.
template <typename Struct> std::string describe(const Struct &sample) {
  std::string names, formats, offsets;
  auto add = [&]<typename Base, typename T>(const Member<Base, T> &member) {
    names += quoted(member.name) + ",";
    formats += formatOf<std::remove_cv_t<T>>() + ",";
    offsets += std::to_string(
                   reinterpret_cast<const char *>(&(sample.*member.pointer)) -
                   reinterpret_cast<const char *>(&sample)) +
               ",";
  };
  std::apply([&](const auto &...each) { (add(each), ...); }, members<Struct>);
  return "{'names': [" + names + "], 'formats': [" + formats +
         "], 'offsets': [" + offsets +
         "], 'itemsize': " + std::to_string(sizeof(Struct)) + "}";
}

/// Whether the types differ at most in titles, and in how a vector's lanes and
/// padding are named.
inline bool isAlike(const arrjit_dtype *a, const arrjit_dtype *b) {
  if (a == b)
    return true;
  int lanes = arrjit_dtype_lanes(a, nullptr);
  if (lanes == 1 || lanes != arrjit_dtype_lanes(b, nullptr) ||
      arrjit_dtype_size(a) != arrjit_dtype_size(b))
    return false;
  for (int index = 0; lanes == 0 || index < lanes; ++index) {
    const arrjit_field *x = arrjit_dtype_field(a, index);
    const arrjit_field *y = arrjit_dtype_field(b, index);
    if (!x || !y)
      return x == y;
    if ((lanes == 0 && std::string_view(x->name) != y->name) ||
        x->offset != y->offset || !isAlike(x->dtype, y->dtype) ||
        !std::equal(x->shape, x->shape + x->rank, y->shape, y->shape + y->rank))
      return false;
  }
  return true;
}

} // namespace detail

template <Record T> const arrjit_dtype *dtype() {
  static_assert(std::is_trivially_copyable_v<T>,
                "a record is copied as bytes, so it cannot own anything");
  static const arrjit_dtype *const type =
      dtype(detail::describe(*std::make_unique<T>()));
  return type;
}

class Device {
public:
  /// The CPU.
  Device() = default;
  /// "cpu", "cuda" or "opencl", with an optional ":N".
  explicit Device(const std::string &target)
      : Device(
            detail::make<arrjit_device>(arrjit_device_open, target.c_str())) {}

  /// See arrjit_device_adopt.
  static Device adopt(arrjit_driver driver, void *context,
                      void *nativeDevice = nullptr) {
    return Device(detail::make<arrjit_device>(arrjit_device_adopt, driver,
                                              context, nativeDevice));
  }

  const arrjit_device_info &info() const {
    return *arrjit_device_describe(get());
  }
  void synchronize(void *stream = nullptr) const {
    check(arrjit_device_synchronize, get(), stream);
  }
  arrjit_device *get() const { return handle.get(); }

private:
  explicit Device(arrjit_device *device)
      : handle(device, arrjit_device_release) {}

  std::shared_ptr<arrjit_device> handle;
};

inline std::vector<arrjit_device_info> devices() {
  return detail::list<arrjit_device_info>(arrjit_device_list);
}

/// Describes elements that it does not own.
class View {
public:
  /// Copies the shape and strides. No strides means C order.
  View(const arrjit_view &view)
      : base(view), shape(view.shape, view.shape + view.rank),
        strides(view.strides, view.strides + (view.strides ? view.rank : 0)) {}

  /// Host memory of any type. Strides count bytes.
  View(void *data, const arrjit_dtype *type, std::vector<int64_t> shape,
       std::vector<int64_t> strides = {})
      : shape(std::move(shape)), strides(std::move(strides)) {
    if (!this->strides.empty() && this->strides.size() != this->shape.size())
      throw std::invalid_argument("a view needs one stride for each extent");
    base.data = data;
    base.dtype = type;
  }

  /// Host elements. A pointer to const makes it read-only.
  template <typename T>
    requires Item<std::remove_const_t<T>>
  View(T *data, std::vector<int64_t> shape, std::vector<int64_t> strides = {})
      : View(const_cast<std::remove_const_t<T> *>(data),
             dtype<std::remove_const_t<T>>(), std::move(shape),
             std::move(strides)) {
    base.flags = std::is_const_v<T> ? ARRJIT_VIEW_READ_ONLY : 0;
  }

  /// A std::vector, std::array or std::span.
  template <std::ranges::contiguous_range Range>
    requires Item<std::ranges::range_value_t<Range>>
  View(Range &&range)
      : View(std::ranges::data(range),
             {static_cast<int64_t>(std::ranges::size(range))}) {}

  /// The same in C order, with a shape that must hold all of its elements.
  template <std::ranges::contiguous_range Range>
    requires(Item<std::ranges::range_value_t<Range>> &&
             !std::is_array_v<std::remove_reference_t<Range>>)
  View(Range &&range, std::vector<int64_t> extents)
      : View(std::ranges::data(range), std::move(extents)) {
    requireCount(std::ranges::size(range));
  }

  /// Points into this object.
  arrjit_view get() const {
    arrjit_view view = base;
    view.rank = static_cast<int32_t>(shape.size());
    view.shape = shape.data();
    view.strides = strides.empty() ? nullptr : strides.data();
    return view;
  }

private:
  void requireCount(size_t size) const {
    // A double cannot wrap, and is exact for any count that fits in memory.
    double count = 1;
    std::string text;
    for (int64_t extent : shape) {
      count *= static_cast<double>(extent);
      text += (text.empty() ? "" : ", ") + std::to_string(extent);
    }
    if (count != static_cast<double>(size))
      throw std::invalid_argument(std::to_string(size) +
                                  " elements do not have the shape (" + text +
                                  ")");
  }

  arrjit_view base{};
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
};

/// Shares the ownership of elements.
class Array {
public:
  /// Takes a reference over.
  explicit Array(arrjit_array *array) : handle(array, arrjit_array_release) {}

  /// See arrjit_array_copy.
  static Array copy(const View &source, const Device &device = {},
                    void *stream = nullptr) {
    arrjit_view view = source.get();
    return Array(detail::make<arrjit_array>(arrjit_array_copy, &view,
                                            device.get(), stream));
  }
  /// Itself, if it is there already.
  Array toHost() const { return view().device ? copy(view()) : *this; }

  const arrjit_view &view() const { return *arrjit_array_view(get()); }
  std::span<const int64_t> shape() const {
    return {view().shape, static_cast<size_t>(view().rank)};
  }

  /// The number of elements.
  size_t size() const {
    size_t count = 1;
    for (int64_t extent : shape())
      count *= extent;
    return count;
  }

  /// An element of a host array. The type and the indices are checked.
  template <Item T> T &at(std::initializer_list<int64_t> indices = {}) const {
    const arrjit_view &array = view();
    char *element = hostData<T>();
    if (!std::ranges::equal(indices, shape(),
                            [](int64_t index, int64_t extent) {
                              return index >= 0 && index < extent;
                            }))
      throw std::out_of_range("the indices do not fit the array's shape");
    for (const int64_t *stride = array.strides; int64_t index : indices)
      element += index * *stride++;
    return *reinterpret_cast<T *>(element);
  }

  /// The elements of a host array in C order, where they lie. They live as long
  /// as the array does. T must be const if that is read-only.
  template <typename T>
    requires Item<std::remove_const_t<T>>
  std::span<T> span() const & {
    char *first = hostData<std::remove_const_t<T>>();
    if (!isInCOrder() || reinterpret_cast<uintptr_t>(first) % alignof(T) != 0)
      throw std::invalid_argument(
          "the array is not aligned and in C order; use toVector");
    if (!std::is_const_v<T> && (view().flags & ARRJIT_VIEW_READ_ONLY))
      throw std::invalid_argument("the array is read-only");
    return {reinterpret_cast<T *>(first), size()};
  }
  template <typename T> void span() const && = delete;

  /// A copy of the elements in C order, from any layout and any device.
  template <Item T> std::vector<T> toVector() const {
    Array host = toHost();
    const char *first = host.hostData<T>();
    const arrjit_view &array = host.view();
    bool isDense = host.isInCOrder();
    std::vector<T> items(size());
    for (size_t position = 0; position < items.size(); ++position) {
      auto rest = static_cast<int64_t>(position);
      int64_t offset = isDense ? rest * int64_t{sizeof(T)} : 0;
      for (int axis = array.rank; !isDense && axis-- > 0;
           rest /= array.shape[axis])
        offset += rest % array.shape[axis] * array.strides[axis];
      T item;
      std::memcpy(&item, first + offset, sizeof(T));
      items[position] = item;
    }
    return items;
  }

  arrjit_array *get() const { return handle.get(); }

private:
  template <Item T> char *hostData() const {
    const arrjit_view &array = view();
    if (array.device)
      throw std::invalid_argument("the array is on a device; use toHost");
    auto describe = [](const arrjit_dtype *type) {
      return std::string(arrjit_dtype_name(type)) + " (" +
             std::to_string(arrjit_dtype_size(type)) + " bytes)";
    };
    if (!detail::isAlike(array.dtype, dtype<T>()))
      throw std::invalid_argument("the array holds " + describe(array.dtype) +
                                  ", not " + describe(dtype<T>()));
    return static_cast<char *>(array.data) + array.offset;
  }

  bool isInCOrder() const {
    const arrjit_view &array = view();
    int64_t stride = arrjit_dtype_size(array.dtype);
    for (int axis = array.rank; axis-- > 0; stride *= array.shape[axis])
      if (array.shape[axis] > 1 && array.strides[axis] != stride)
        return size() == 0;
    return true;
  }

  std::shared_ptr<arrjit_array> handle;
};

/// An argument or an out. C++ numbers are weak, like Python's. It refers to an
/// array's elements, and does not keep them alive.
class Value {
public:
  /// Absent.
  Value() = default;
  Value(View view) : view(std::move(view)) {}
  Value(const Array &array) : view(array.view()) {}
  template <std::ranges::contiguous_range Range>
    requires(Item<std::ranges::range_value_t<Range>> &&
             !std::convertible_to<Range, std::string_view>)
  Value(Range &&range) : view(View(range)) {}

  template <Number T> Value(T number) {
    if constexpr (std::integral<T>) {
      value.kind = std::same_as<T, bool> ? ARRJIT_VALUE_BOOL : ARRJIT_VALUE_INT;
      value.as.integer = static_cast<int64_t>(number);
      if (number > 0 && value.as.integer < 0)
        *this = literal(std::to_string(number));
    } else if constexpr (std::floating_point<T>) {
      value.kind = ARRJIT_VALUE_FLOAT;
      value.as.real = number;
    } else {
      value.kind = ARRJIT_VALUE_COMPLEX;
      value.as.parts[0] = number.real();
      value.as.parts[1] = number.imag();
    }
  }

  /// One vector or record, by value.
  template <Record T> Value(const T &record) : Value(scalar(record)) {}

  /// A scalar or record that keeps its type. Copies the bytes.
  static Value scalar(const arrjit_dtype *type, const void *data) {
    Value made;
    made.value.kind = ARRJIT_VALUE_SCALAR;
    made.value.as.scalar.dtype = type;
    made.bytes.assign(static_cast<const char *>(data), arrjit_dtype_size(type));
    return made;
  }
  template <Item T> static Value scalar(const T &item) {
    return scalar(dtype<T>(), &item);
  }
  /// A compile-time value, such as "(0, 1)" or "'edge'".
  static Value literal(std::string text) {
    Value made;
    made.value.kind = ARRJIT_VALUE_STATIC;
    made.bytes = std::move(text);
    return made;
  }

  /// Points into this object.
  arrjit_value get() const {
    arrjit_value result = value;
    if (view) {
      result.kind = ARRJIT_VALUE_ARRAY;
      result.as.array = view->get();
    } else if (value.kind == ARRJIT_VALUE_SCALAR) {
      result.as.scalar.data = bytes.data();
    } else if (value.kind == ARRJIT_VALUE_STATIC) {
      result.as.literal = bytes.c_str();
    }
    return result;
  }

private:
  arrjit_value value{};
  std::optional<View> view;
  std::string bytes;
};

/// The C values, which point into `values`.
inline std::vector<arrjit_value> lower(std::span<const Value> values) {
  std::vector<arrjit_value> lowered;
  lowered.reserve(values.size());
  for (const Value &value : values)
    lowered.push_back(value.get());
  return lowered;
}

class Results {
public:
  explicit Results(arrjit_results *results) : handle(results) {}

  size_t size() const { return arrjit_results_count(get()); }
  bool isTuple() const { return arrjit_results_is_tuple(get()) != 0; }
  const arrjit_value &value(size_t index = 0) const {
    if (index >= size())
      throw std::out_of_range("the call has no such result");
    return *arrjit_results_value(get(), index);
  }
  /// Says what a result is a view of, if the module has `return_views`.
  const arrjit_result_info &info(size_t index = 0) const {
    value(index);
    return *arrjit_results_info(get(), index);
  }
  /// A new array: not a Python scalar, an out or a view of an argument.
  Array array(size_t index = 0) const {
    arrjit_array *array = arrjit_results_array(get(), index);
    if (!array)
      throw std::out_of_range("that result is not a new array");
    arrjit_array_retain(array);
    return Array(array);
  }
  arrjit_results *get() const { return handle.get(); }

private:
  detail::Owned<arrjit_results, arrjit_results_free> handle;
};

struct Explanation {
  std::string text;
  int kernels = 0;
  int temporaries = 0;
  int64_t bytesMoved = 0;
};

using Profile = detail::Owned<arrjit_profile, arrjit_profile_free>;

/// Keeps its module alive. The options of its calls are the C struct, whose
/// `struct_size` is filled in here; `outs` replaces its outs unless empty.
class Function {
public:
  Function(std::shared_ptr<arrjit_module> module, arrjit_function *function)
      : module(std::move(module)), handle(function) {}

  std::string_view name() const { return arrjit_function_name(handle); }
  std::vector<arrjit_parameter> parameters() const {
    return detail::list<arrjit_parameter>(
        [&](size_t index) { return arrjit_function_parameter(handle, index); });
  }

  template <typename... Arguments>
  Results operator()(Arguments &&...arguments) const {
    return call({Value(arguments)...});
  }
  Results call(const std::vector<Value> &arguments,
               const arrjit_call_options &options = {},
               const std::vector<Value> &outs = {}) const {
    return Results(
        invoke<arrjit_results>(arrjit_call, arguments, options, outs));
  }
  Results infer(const std::vector<Value> &arguments,
                const arrjit_call_options &options = {}) const {
    return Results(
        invoke<arrjit_results>(arrjit_infer, arguments, options, {}));
  }
  Explanation explain(const std::vector<Value> &arguments,
                      const arrjit_call_options &options = {},
                      const std::vector<Value> &outs = {}) const {
    detail::Owned<arrjit_explanation, arrjit_explanation_free> made(
        invoke<arrjit_explanation>(arrjit_explain, arguments, options, outs));
    return {made->text, made->kernels, made->temporaries, made->bytes_moved};
  }

  /// Makes the call, with its stores, and drops its results.
  Profile profile(const std::vector<Value> &arguments,
                  arrjit_call_options options = {},
                  const std::vector<Value> &outs = {}) const {
    arrjit_profile *made = nullptr;
    options.profile = &made;
    call(arguments, options, outs);
    return Profile(made);
  }

  /// See arrjit_emit.
  std::string emit(const std::string &kind,
                   arrjit_emit_options options = {}) const {
    options.struct_size = sizeof(options);
    detail::Owned<arrjit_bytes, arrjit_bytes_free> made(
        detail::make<arrjit_bytes>(arrjit_emit, handle, kind.c_str(),
                                   &options));
    return {made->data, made->size};
  }

  arrjit_function *get() const { return handle; }

private:
  template <typename T, typename Entry>
  T *invoke(Entry entry, const std::vector<Value> &arguments,
            arrjit_call_options options, const std::vector<Value> &outs) const {
    std::vector<arrjit_value> values = lower(arguments);
    std::vector<arrjit_value> outValues = lower(outs);
    options.struct_size = sizeof(options);
    if (!outs.empty()) {
      options.outs = outValues.data();
      options.out_count = outValues.size();
    }
    return detail::make<T>(entry, handle, values.data(), values.size(),
                           &options);
  }

  std::shared_ptr<arrjit_module> module;
  arrjit_function *handle;
};

/// The options are the C struct, whose `struct_size` is filled in here.
class Module {
public:
  explicit Module(std::string_view text,
                  const arrjit_module_options &options = {})
      : Module(arrjit_module_create, text, options) {}
  /// See arrjit_module_load.
  static Module load(std::string_view plan,
                     const arrjit_module_options &options = {}) {
    return {arrjit_module_load, plan, options};
  }
  /// See arrjit_module_from_ir.
  static Module fromIR(std::string_view text,
                       const arrjit_module_options &options = {}) {
    return {arrjit_module_from_ir, text, options};
  }

  bool isScript() const { return arrjit_module_is_script(get()) != 0; }
  /// With no name, the last.
  Function function(const std::string &name = {}) const {
    return {handle, detail::make<arrjit_function>(arrjit_module_find, get(),
                                                  name.c_str())};
  }
  std::vector<Function> functions() const {
    std::vector<Function> all;
    while (arrjit_function *next = arrjit_module_function(get(), all.size()))
      all.emplace_back(handle, next);
    return all;
  }
  arrjit_module *get() const { return handle.get(); }

private:
  Module(decltype(&arrjit_module_create) create, std::string_view text,
         arrjit_module_options options) {
    options.struct_size = sizeof(options);
    handle.reset(
        detail::make<arrjit_module>(create, text.data(), text.size(), &options),
        arrjit_module_free);
  }

  std::shared_ptr<arrjit_module> handle;
};

/// See arrjit_cache_configure. The `struct_size` is filled in here.
inline void configureCache(arrjit_cache_options options = {}) {
  options.struct_size = sizeof(options);
  check(arrjit_cache_configure, &options);
}

} // namespace arrjit::inline v1

#endif // ARRJIT_ARRJIT_HPP
