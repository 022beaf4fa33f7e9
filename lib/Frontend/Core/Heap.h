// Dictionaries, instances and other objects, whose members may change.
//
// A member that a run-time loop or branch changes must be joined as a variable
// is. So such a store does not touch an object from before the path: it sets a
// hidden variable, which goes back into the object once the paths have met.

#ifndef ARRJIT_LIB_FRONTEND_CORE_HEAP_H
#define ARRJIT_LIB_FRONTEND_CORE_HEAP_H

#include "Scope.h"

#include <deque>
#include <set>

namespace arrjit::frontend {

class Context;

/// The objects that a variable may be, after it has been joined member by
/// member.
using Aliases = std::set<ObjectState *>;

struct ObjectState {
  enum class Kind : uint8_t {
    Dictionary,
    Instance,
    Class,
    /// These three are the host's. A scope holds outer names, and a list has
    /// not been read yet.
    Module,
    Scope,
    List,
    /// What the host makes in the middle of a run.
    Remote,
    /// A string that only the run can finish. See Text.h.
    Text,
    /// Its parts are the getter and the setter.
    Property,
    /// The part of each is the function.
    StaticMethod,
    ClassMethod,
    /// Its parts are the class and the instance.
    Super,
    /// Its parts are the function and the values of its parameters.
    Generator,
    /// It cannot be compiled. Its description has the error for any use.
    Refused,
  };

  struct Member {
    /// A dictionary's key, or a name.
    Value key;
    /// Nothing if it is not there.
    std::optional<Value> value;
    /// Whether `value` says anything. If not, the host's object does.
    bool isSet = false;
  };

  Kind kind;
  size_t number;
  /// The path on which it was made, and whether that was in element code.
  uint64_t path;
  bool isInElementCode;
  /// What the host says of it, if it is the host's.
  Answer outer;
  /// A class's or a remote object's name.
  std::string name;
  /// An instance's class, or a class's base.
  ObjectState *type = nullptr;
  /// Besides those of the kinds above, the host's dictionary has the keys that
  /// were removed and set again. An object that paths have joined has the
  /// number of the caller's that it is, or -1.
  Values parts;

  /// By their keys' literals.
  std::map<std::string, Member, std::less<>> members;
  std::vector<std::string> order;
  /// Whether a store on a later path has set a hidden variable.
  bool hasPathStores = false;
  /// Whether a cache would keep it, so that it must not change.
  bool isFrozen = false;
  std::shared_ptr<Aliases> aliases;

  /// What a dictionary's keys(), values() or items() has given, and on which
  /// path.
  struct View {
    enum class Part : uint8_t { Keys, Values, Items };
    Part part;
    uint64_t path;
    std::weak_ptr<Values> items;
  };
  std::vector<View> views;

  bool isOuter() const { return outer.id != noAnswer; }
};

/// The state of a value that is an object of that kind, or null.
ObjectState *asObject(const Value &value, ObjectState::Kind kind);

class Heap {
public:
  /// While one exists, stores into older objects go to these variables.
  class Path {
  public:
    Path(Heap &heap, Variables &variables);
    Path(const Path &) = delete;
    Path &operator=(const Path &) = delete;
    ~Path() { heap.paths.pop_back(); }

  private:
    Heap &heap;
  };

  Object make(Context &c, ObjectState::Kind kind, Values parts = {});
  /// Zero outside any run-time loop or branch.
  uint64_t path() const { return paths.empty() ? 0 : paths.back().first; }

  /// Whether the innermost path is one that these variables are joined after.
  bool isOpenIn(const Variables &variables) const {
    return !paths.empty() && paths.back().second == &variables;
  }

  /// A member as it is now, without any of its class's.
  std::optional<Value> load(Context &c, ObjectState &object, const Value &key);
  /// With no value, removes it.
  void store(Context &c, ObjectState &object, const Value &key,
             const std::optional<Value> &value);
  /// Whether the program has stored or removed it, on any path.
  bool isStored(Context &c, const ObjectState &object, const Value &key) const;
  /// The keys of the members that it has now, in order.
  Values keysOf(Context &c, ObjectState &object);

  /// A list that shows the dictionary's later stores too.
  Tuple viewOf(Context &c, ObjectState &dictionary,
               ObjectState::View::Part part);

  static bool isMember(std::string_view variable);
  /// The object of a hidden variable, and its value outside the open paths'
  /// innermost, which has just been closed.
  ObjectState &ownerOf(std::string_view variable);
  Value valueBefore(Context &c, const std::string &variable);
  /// Gives each side of a branch the hidden variables that only the other has.
  void align(Context &c, Variables &a, Variables &b);
  /// Takes the hidden variables out of those that paths have joined.
  void settle(Context &c, Variables &joined);
  /// A list has changed, so a member that only may be that list is lost.
  void noteStore(const Value &list);

  std::deque<ObjectState> objects;
  /// The hidden variables that were looked for on a path which lacked them.
  std::set<std::string> missed;
  /// For a list that paths have joined, by its serial: the number of the
  /// caller's list that it is, or -1.
  std::map<uint64_t, Expr> listOrigins;
  /// See HostWork::needsDistinct.
  bool needsDistinct = false;
  /// Whether the program has stored into one of the host's classes.
  bool hasClassStores = false;
  bool hasInstances = false;
  /// The first attribute that the host's own code has computed, and the first
  /// that it computes anew each time.
  std::optional<Error> computed, recomputed;

private:
  friend class Context;

  Values itemsOfView(Context &c, ObjectState &dictionary,
                     ObjectState::View::Part part);
  void renewViews(Context &c, ObjectState &dictionary, const Value &key,
                  bool changesKeys);
  void set(Context &c, ObjectState &object, const std::string &literal,
           const std::optional<Value> &value);

  std::vector<std::pair<uint64_t, Variables *>> paths;
  uint64_t pathsOpened = 0;
  std::set<ObjectState::Member *> joinedLists;
};

/// The text that is equal for equal keys. They must be known now.
std::string keyLiteral(Context &c, const Value &key);
/// A question with that key.
Question withKey(Context &c, Question::Kind kind, AnswerId object,
                 const Value &key);
/// Python's repr() of a string.
std::string quoted(std::string_view text);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_HEAP_H
