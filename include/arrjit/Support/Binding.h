// How a program reaches its host's objects while it is typed, and what it
// leaves for the host to do. The enumerations mirror those of arrjit.h.

#ifndef ARRJIT_SUPPORT_BINDING_H
#define ARRJIT_SUPPORT_BINDING_H

#include "arrjit/Support/Error.h"
#include "arrjit/Support/ExprKind.h"
#include "arrjit/Support/Signature.h"

#include <map>
#include <tuple>

namespace arrjit {

/// In a signature, the static argument that stands for a host's object.
constexpr std::string_view objectLiteral = "<object>";

/// An answer, by its place among all of a compilation's.
using AnswerId = int32_t;
/// In place of one: nothing, the host's root, and an object argument.
constexpr AnswerId noAnswer = -1, rootAnswer = -2;
constexpr AnswerId argumentAnswer(unsigned number) {
  return -3 - static_cast<AnswerId>(number);
}

struct Question {
  enum class Kind : uint8_t {
    Self,
    Scope,
    Name,
    Attribute,
    Computed,
    IsKept,
    Item,
    Length,
    Keys,
    Class,
    IsBase,
    Default,
    Values,
    Result,
    Module,
  };

  Kind kind;
  AnswerId object = noAnswer;
  /// The key is a Python literal, an earlier answer, or neither.
  std::string key;
  AnswerId keyObject = noAnswer;

  auto operator<=>(const Question &) const = default;
};

/// See arrjit_description.
struct Description {
  enum class Kind : uint8_t {
    Refused,
    Value,
    Constant,
    Function,
    Model,
    Tuple,
    List,
    Dictionary,
    Instance,
    Class,
    Module,
  };

  Kind kind = Kind::Value;
  ErrorKind error = ErrorKind::Type;
  std::string name, text, file, owner, names;
  size_t line = 0, begin = 0, end = 0;
  bool computes = false, isUnique = false;
};

struct Answer {
  /// The first that gave this object, or noAnswer if there is none.
  AnswerId id = noAnswer;
  Description description;
  bool isInherited = false;
  /// Of an array or a number.
  std::optional<ArgumentType> type;
  /// The bits of a Python number.
  std::array<int64_t, 2> words = {};
  /// Whether it is a named integer that has never been seen to change.
  bool isSteady = false;
  /// For messages: "self.weights[0]".
  std::string path;
};

/// Steps that make the host's objects from values, and change others.
struct Recipe {
  enum class Op : uint8_t {
    // The host's actions.
    MakeTuple,
    MakeList,
    MakeDictionary,
    MakeInstance,
    MakeNamedTuple,
    MakeSlice,
    MakeRange,
    MakeDType,
    MakeItems,
    MakeField,
    MakeText,
    SetAttribute,
    SetItem,
    SetName,
    SetItems,
    SetElements,
    Append,
    Call,
    MakeRows,
    MakeParts,
    MakePicks,
    /// The result or operand that has the number.
    Value,
    Answer,
    Literal,
    /// Its operand.
    Alias,
    /// The first operand if that value is true, and otherwise the second.
    Choose,
    /// Puts its operand in the slot that has the number, for Recall.
    Keep,
    Recall,
  };

  struct Step {
    Op op;
    /// Earlier steps.
    std::vector<uint32_t> operands;
    int32_t number = 0;
    std::string literal;
  };

  std::vector<Step> steps;
};

/// A call that the run makes through the routine `host`. Its words are its own
/// number, and then the extents or the bits of each operand.
struct Callback {
  /// For `explain`.
  std::string name;
  std::vector<ArgumentType> operands;
  /// Whether the last operand receives the result.
  bool hasResult = false;
  Recipe recipe;
};

/// All that a typed program wants of its host, besides answers.
struct HostWork {
  /// Empty if the results are what the function returns. Otherwise the first
  /// `resultSteps` make that, and the rest store into the host's objects.
  Recipe recipe;
  size_t resultSteps = 0;
  std::vector<Callback> callbacks;
  /// Whether it matters that different answers are different objects.
  bool needsDistinct = false;
  /// With an absent one for each result that is only stored.
  unsigned outs = 0;
};

/// The leaves that describe arguments, and their values in the sample call.
using SampleLeaves = std::map<std::tuple<ExprKind, int64_t, int64_t>, int64_t>;

class Binder {
public:
  Binder() = default;
  Binder(const Binder &) = delete;
  Binder &operator=(const Binder &) = delete;
  virtual ~Binder() = default;

  virtual bool hasRoot() const = 0;
  /// Whether the code must serve without the host, so that numbers are fixed.
  virtual bool isEmitting() const = 0;
  /// The code will serve only while the answer stays alike.
  virtual Answer ask(const Question &question) = 0;
  /// The same, for a Python number's very value.
  virtual void pin(AnswerId id) = 0;
  /// Makes an array or a number a hidden argument, and gives its number. Those
  /// come after the parameters, and before the outs.
  virtual unsigned pass(AnswerId id, SampleLeaves &sample) = 0;
  /// The signature so far and its parameters' names, with the outs' leaves.
  virtual std::pair<Signature, std::vector<std::string>>
  arguments(SampleLeaves &sample) = 0;
  /// May throw, to end a compilation whose plan is at hand.
  virtual void finish(HostWork work) = 0;
};

} // namespace arrjit

#endif // ARRJIT_SUPPORT_BINDING_H
