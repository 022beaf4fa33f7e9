// A Python function may have a branch on data that cannot be compiled as one:
// a side does what is not supported, or the sides leave values that cannot be
// joined. Typing then starts again, and takes only one side of it.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_BRANCHES_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_BRANCHES_H

#include "Core/Context.h"

#include <array>
#include <map>

namespace arrjit::frontend {

/// Outlasts one typing of a program.
class BranchLessons {
public:
  /// A branch, under the calls that led to it.
  using Place = std::string;

  /// A side that has failed, or with none, a join.
  struct Blame {
    Place place;
    std::optional<bool> side;
    Error error;
  };

  /// To be called before each typing.
  void restart();
  /// The branch of this typing without which the error might not have come.
  std::optional<Blame> blameFor(const Error &error) const;
  /// Returns whether another typing may get further.
  bool learn(const Blame &blame);

  /// The first join that this typing has avoided by a guess. Any later error
  /// may follow from that.
  std::optional<Error> avoided;

private:
  friend class DataBranch;

  struct Lesson {
    /// What a call raises if it takes the false side, or the true one.
    std::array<std::optional<Error>, 2> failures;
    std::optional<Error> conflict;
  };

  std::map<Place, Lesson> lessons;
  unsigned learnt = 0;

  // Of this typing.
  std::optional<Blame> innermost;
  /// Each with a part of the message that it would cause.
  std::vector<std::pair<Place, std::string>> conflicts;
  std::vector<std::pair<Place, bool>> predictions;
};

/// One visit of a branch. With no lessons, it changes nothing.
class DataBranch {
public:
  DataBranch(Context &c, BranchLessons *lessons, Value truth);

  /// A constant, if only one side is taken.
  const Value &truth() const { return condition; }
  /// Writes a side, which answers for its errors.
  void take(bool side, const std::function<void()> &write) const;
  /// An error with this text would be for want of a join here.
  void noteConflict(std::string text) const;

private:
  void exclude(bool side, const Error &error);

  Context &c;
  BranchLessons *lessons;
  Value condition;
  BranchLessons::Place place;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_BRANCHES_H
