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
    int stars = 0;
  };

  std::shared_ptr<arrjit_module> module;
  arrjit_function *function = nullptr;
  std::vector<Parameter> parameters;
  /// How many of the parameters may be given by position.
  size_t positional = 0;
  /// Whether a host may be asked, as for text but not for IR.
  bool takesObjects = true;
  /// Whether its first parameter is called `self`.
  bool isMethod = false;
  /// The module's Host of _host.py, and its roles by class.
  nb::object host;
  nb::dict roles;
};

/// How an object of some class is told from others. _host.py says more.
enum class Role : uint8_t {
  ByClass,
  Unique,
  Converted,
  Modelled,
  ArrayLike,
  Lazy
};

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

/// The same, for a number of items that grows.
template <typename Item> class Stack {
public:
  void push(Item item) {
    if (count < few.size())
      few[count] = item;
    else
      more.push_back(item);
    ++count;
  }
  size_t size() const { return count; }
  Item operator[](size_t index) const {
    return index < few.size() ? few[index] : more[index - few.size()];
  }

private:
  std::array<Item, 24> few;
  std::vector<Item> more;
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

/// Null if the mapping has no such key.
nb::object lookUp(nb::handle mapping, nb::handle key);
nb::object makePythonScalar(const arrjit_value &value);

/// The objects that it is given must outlive it.
class Call {
public:
  /// `target` is None, or what the `openDevice` hook takes. `root` is None, or
  /// the root of an arrjit_host.
  Call(const Entry &entry, nb::handle target, nb::handle root);
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;
  ~Call();

  /// A keyword that names no parameter is an option. `keywords` may be null.
  void bind(PyObject *positional, PyObject *keywords);
  void setArgument(size_t index, nb::handle object) {
    sources[index].given = object.ptr();
  }
  void setOption(nb::handle name, nb::handle object);
  /// Keeps an object alive for as long as the call.
  nb::handle keep(nb::object object);
  bool isAbsent(size_t index) { return !sources[index].given; }
  /// Converts the arguments, once all are set. Gives false if there is one,
  /// a Dask array, to which the package must adapt the whole call.
  bool prepare(bool isEmitting = false);

  nb::object run();
  /// Like `run`, with a type in place of each array and number.
  nb::object infer();
  /// Gives the fields of an arrjit_explanation.
  nb::tuple explain();
  nb::bytes emit(const char *kind);

private:
  /// Gives the object that `value` describes.
  nb::handle convert(arrjit_value &value, nb::handle object, bool isStatic,
                     bool isEmitting);
  bool convertPlain(arrjit_value &value, nb::handle object);
  void setOuts(nb::handle object);
  void openDevice();
  /// Gives the object that `value` then describes.
  nb::handle shareRecord(arrjit_value &value, nb::handle record);
  static nb::handle observerOf(nb::handle array);
  /// By the library's number: the parameters, the outs, and then the hidden.
  Source sourceOf(size_t number);
  nb::object gather(const arrjit_results *results);
  /// `base` is the result that it lies in, if any.
  nb::object makeResult(const arrjit_results *results, size_t index,
                        nb::handle base);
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

  // Host.cpp
  Role roleOf(nb::handle object);
  bool findValue(nb::handle given, nb::handle object, arrjit_answer &answer);
  void findValues(PyObject *object, arrjit_answer &answer);
  void classify(nb::handle object, bool isArgument, arrjit_answer &answer);
  nb::object answerFor(arrjit_question question, PyObject *object,
                       PyObject *key, arrjit_answer &answer);
  void find(arrjit_question question, PyObject *object, PyObject *key,
            arrjit_answer &answer);
  void describe(PyObject *object, arrjit_description &description);

  // Actions.cpp
  template <typename Body> static void *guarded(void *context, Body body);
  void connectHost(nb::handle root);

  const Entry *entry;
  Values arguments, outs;
  Items<Source> sources, outSources;
  Stack<Source> hidden;
  arrjit_host host = ARRJIT_INIT(arrjit_host);
  /// The argument that is a method's `self`, if any.
  PyObject *instance = nullptr;
  /// The labelled arrays so far, which must be aligned, and the lists of
  /// arrays that have been copied.
  nb::object labelled;
  arrjit_call_options options = ARRJIT_INIT(arrjit_call_options);
  nb::handle target, out, stopCallback;
  Stream stream;
  /// References to what the values point into.
  Stack<PyObject *> temporaries;
  /// The numbers of the arrays that the call stores into.
  Stack<size_t> storedInto;
  bool needsAdapting = false, returnsDeviceArrays = false, isInferring = false;

  PyThreadState *releasedThread = nullptr;
  /// What a signal handler or a callback raised.
  std::optional<nb::python_error> interruption;
};

} // namespace arrjit::python

#endif // ARRJIT_PYTHON_CALL_H
