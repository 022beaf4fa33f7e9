// One call: Python's arguments as the C API's, and its results as Python's.

#ifndef ARRJIT_PYTHON_CALL_H
#define ARRJIT_PYTHON_CALL_H

#include "Binding.h"

#include <array>
#include <optional>
#include <vector>

namespace arrjit::python {

/// A function of a module, and what its calls need to know of it.
struct Entry {
  struct Parameter {
    nb::object name; ///< Interned.
    bool isStatic = false;
  };

  std::shared_ptr<arrjit_module> module;
  arrjit_function *function = nullptr;
  std::vector<Parameter> parameters;
  /// How many of the parameters may be given by position.
  size_t positional = 0;
  /// For the `convertArgument` hook.
  nb::object methods = nb::none();
  /// What `_spread_lists` has given, by the form of the call.
  nb::dict spreads;
};

/// A list of up to this many items is passed item by item, so that they may be
/// extents or axes. Each length is compiled apart.
constexpr size_t mostListItems = 16;

/// One item for each argument. The usual few take no allocation.
template <typename Item> class Items {
public:
  Items() = default;
  Items(const Items &) = delete;
  Items &operator=(const Items &) = delete;

  /// Leaves the items unset.
  void resize(size_t newSize) {
    count = newSize;
    many.resize(count > few.size() ? count : 0);
  }
  size_t size() const { return count; }
  Item *data() { return many.empty() ? few.data() : many.data(); }
  Item &operator[](size_t index) { return data()[index]; }

private:
  std::array<Item, 8> few;
  std::vector<Item> many;
  size_t count = 0;
};

/// Values that start out absent.
class Values : public Items<arrjit_value> {
public:
  void reset(size_t newSize);
};

/// An array argument as the caller gave it, and as the NumPy array or
/// DeviceArray that it was converted to.
struct Source {
  PyObject *given;
  PyObject *array;
};

/// The objects that it is given must outlive it.
class Call {
public:
  /// `target` is None, or what the `openDevice` hook takes.
  Call(const Entry &entry, nb::handle target);

  /// A keyword that names no parameter is an option. `keywords` may be null.
  void bind(PyObject *positional, PyObject *keywords);
  /// Gives the parameters that are still absent their values in a dictionary.
  void bindDefaults(PyObject *defaults);
  void setArgument(size_t index, nb::handle object) {
    sources[index].given = object.ptr();
  }
  void setOption(nb::handle name, nb::handle object);
  /// Keeps an object alive for as long as the call.
  nb::handle keep(nb::object object);
  bool isAbsent(size_t index) { return !sources[index].given; }
  /// Converts the arguments, once all are set. Gives false if there is one,
  /// such as a Dask array, to which the package must adapt the whole call.
  bool prepare(nb::handle function);

  nb::object run();
  /// Like `run`, with a list of a shape and a dtype in place of each array.
  nb::object infer();
  /// Gives the fields of an arrjit_explanation.
  nb::tuple explain();
  nb::bytes emit(const char *kind);

private:
  /// Gives the object that `value` describes.
  nb::handle convert(arrjit_value &value, nb::handle object, bool isStatic);
  bool convertPlain(arrjit_value &value, nb::handle object);
  void spreadLists(nb::handle function);
  void setOuts(nb::handle object);
  void openDevice();
  void shareRecords();
  void noteStore(size_t index);
  /// `made` holds the results so far, if they are a tuple.
  nb::object makeResult(const arrjit_results *results, size_t index,
                        nb::handle made);
  nb::object makeViewOfArgument(const arrjit_view &view,
                                const arrjit_result_info &info);
  [[noreturn]] void refuse(const std::string &problem) const;

  /// Sets the callbacks through which Ctrl-C and `should_stop` end a call.
  void supervise();
  /// Like `checkedWithoutGIL`, for a function that is given those.
  template <typename Function, typename... Arguments>
  void stoppably(Function function, Arguments... given);
  void releaseGIL();
  void restoreGIL();
  bool shouldStop();

  const Entry *entry;
  Values arguments, outs;
  Items<Source> sources;
  arrjit_call_options options = ARRJIT_INIT(arrjit_call_options);
  nb::handle target, out, stopCallback;
  Stream stream;
  /// An argument or an out that has an Array::observer.
  struct Observed {
    const arrjit_value *value;
    nb::object observer;
    bool isStored = false;
  };
  std::vector<Observed> observed;
  /// Converted arguments, which the values point into.
  std::vector<nb::object> temporaries;
  /// The converted arguments that the call stores into, as they were given.
  std::vector<PyObject *> storedInto;
  bool hasConverted = false, hasRecords = false, needsAdapting = false;
  bool returnsDeviceArrays = false;

  PyThreadState *releasedThread = nullptr;
  /// What a signal handler or `stopCallback` raised.
  std::optional<nb::python_error> interruption;
};

} // namespace arrjit::python

#endif // ARRJIT_PYTHON_CALL_H
