// What a variant asked of its host, and how a compilation records that.

#ifndef ARRJIT_LIB_JIT_BINDING_H
#define ARRJIT_LIB_JIT_BINDING_H

#include "arrjit/JIT/Invocation.h"

namespace arrjit::jit {

/// A question, and what its answer must be like.
struct Probe {
  arrjit_question question = ARRJIT_ASK_SELF;
  AnswerId object = noAnswer, keyObject = noAnswer;
  void *key = nullptr;
  /// Whether the earlier checks settle it, so that it is not asked again.
  bool isSettled = false;

  bool exists = false, isInherited = false, isPinned = false;
  const void *identity = nullptr;
  arrjit_value_kind kind = ARRJIT_VALUE_ABSENT;
  std::array<int64_t, 2> words = {};
  /// The very object that it must be, or the earlier answer, if either.
  void *unique = nullptr;
  AnswerId sameAs = noAnswer;
  std::string path;

  bool operator==(const Probe &) const = default;
};

struct Binding {
  std::vector<Probe> checks;
  /// Those that are arguments, and those that must be different objects.
  std::vector<AnswerId> hidden, distinct;
  /// The function's own, and then the hidden ones.
  std::vector<arrjit_parameter> parameters;
  std::deque<std::string> names;
  HostWork work;
  /// The host's object for each literal of the recipes.
  std::map<std::string, void *> literals;
  /// All that the code depends on, without any address.
  std::string text;
};

/// The bits of a Python number.
std::array<int64_t, 2> wordsOf(const arrjit_value &value);

/// Serves the front end on its own thread, and asks the host on the caller's.
class Recorder final : public Binder {
public:
  /// Ends a compilation, since a hidden argument lives on another device.
  struct Moved {};

  Recorder(Invocation &invocation, bool isForEmitting);

  bool hasRoot() const override { return isRooted; }
  bool isEmitting() const override { return isForEmitting; }
  Answer ask(const Question &question) override;
  void pin(AnswerId id) override;
  unsigned pass(AnswerId id, SampleLeaves &sample) override;
  std::pair<Signature, std::vector<std::string>>
  arguments(SampleLeaves &sample) override;
  void finish(HostWork work) override;

  /// It runs on the caller's thread, once the binding is whole.
  std::function<void()> onFinish;
  const std::shared_ptr<Binding> binding = std::make_shared<Binding>();

private:
  Answer record(const Question &question);
  void describe(const arrjit_answer &given, Probe &check, Answer &answer);
  std::string pathOf(const Question &question) const;
  bool isSteady(const Question &question, const Answer &answer);
  void addLeaves(size_t argument, SampleLeaves &sample) const;
  void *intern(const std::string &literal);
  void addRecipe(const Recipe &recipe);
  template <typename... Parts> void note(const Parts &...parts);

  /// Only the caller's thread may use this, as the job may outlast it.
  Invocation &invocation;
  const bool isRooted, isForEmitting;
  std::vector<arrjit_answer> given;
  std::vector<Answer> answers;
  /// Whether each was reached by names and through tuples alone.
  std::vector<bool> isNamed;
  std::map<Question, AnswerId> asked;
  std::map<void *, AnswerId> firstOf;
};

} // namespace arrjit::jit

#endif // ARRJIT_LIB_JIT_BINDING_H
