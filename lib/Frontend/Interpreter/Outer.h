// The host's objects as values, and values as the host's objects.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_OUTER_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_OUTER_H

#include "Interpreter.h"

#include "arrjit/Frontend/Parser/Program.h"

namespace arrjit::frontend {

class Outer {
public:
  /// `sample` receives the leaves of each hidden argument.
  Outer(Interpreter &c, SampleLeaves &sample) : c(c), sample(sample) {}

  // Outer.cpp
  std::optional<Value> ask(const Question &question);
  Value open(ObjectState &list);
  void append(ObjectState &list, const Value &item);
  Value callCached(const Object &cache, const Value &function,
                   Arguments arguments);

  // Recipes.cpp
  Value call(const Value &function, const Arguments &arguments,
             const Value &model);
  /// Gives the arrays and numbers that the program must return, so that the
  /// host can make `result` and all that was stored into its objects. `flat` is
  /// what the program would return to a caller with no host, if anything.
  Values finish(const Value &result, const std::optional<Values> &flat);

  /// Whether the host's numbers are compiled in, and whether any was not.
  bool pinsNumbers = false, hasPassedNumbers = false;
  /// The hidden arguments that are arrays, by their paths.
  Keywords arrays;
  HostWork work;

private:
  void requireNoOrder(const Value &function, const Arguments &arguments);
  class Writer;
  struct List {
    std::optional<Value> opened;
    /// What it held when it was opened, and what was appended before that.
    Values first, appended;
    /// Whether the run appends to the host's list itself.
    bool isGrown = false;
    bool isOpening = false;
  };

  Value convert(const Answer &answer, bool isPinned);
  Value valueOf(const Answer &answer, bool isPinned = false);
  Value argument(const Answer &answer, bool isPinned);
  Object objectOf(const Answer &answer, ObjectState::Kind kind);
  Value constant(const Answer &answer);
  Value function(const Answer &answer);
  Value model(const Answer &answer);
  Values itemsOf(AnswerId sequence, bool arePinned);
  /// Has the run do what the recipe says.
  void callBack(const std::string &name,
                const std::function<void(Writer &)> &write,
                const std::optional<Array> &result = std::nullopt);

  Interpreter &c;
  SampleLeaves &sample;
  std::map<AnswerId, Value> values, scopes;
  /// What stands for an object of the host's, without being an Object.
  std::vector<std::pair<Value, AnswerId>> origins;
  std::map<size_t, List> lists;
  std::vector<std::unique_ptr<ast::Arena>> arenas;
  std::map<std::string, std::pair<Program, Scope *>> models;
  /// How often the program has read data from the host, as opposed to code.
  size_t reads = 0;
  bool isOnTrial = false;
  /// Every callback writes this, which keeps them in order.
  Buffer token;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_OUTER_H
