// The dynamic lists at one join point between whole-array steps.

#ifndef ARRJIT_LIB_FRONTEND_INTERPRETER_LISTJOINS_H
#define ARRJIT_LIB_FRONTEND_INTERPRETER_LISTJOINS_H

#include "Core/DynamicLists.h"
#include "HostVariables.h"
#include "Join.h"

#include <array>

namespace arrjit::frontend {

class ListJoins {
public:
  ListJoins(Context &c, HostVariables &variables);

  /// Runs more of a path, with the lists as they are on it.
  void onPath(size_t path, const Action &action);
  /// For a variable that is one list or another. Unless it `escapes`, its first
  /// value is from before the loop, or from the branch's first side.
  std::unique_ptr<Phi> makePhi(bool escapes);
  /// Supplies the lists as they are now.
  void setIncoming();

  void joinSides();

  /// `declare` makes the variables' phis.
  void beginBody(const std::optional<Builder::Induction> &counted,
                 const Action &declare);
  /// Returns whether the body must be written again.
  bool endBody(bool hasExit);
  std::optional<int64_t> stripLength();
  /// Makes room for what the loop adds, and runs `action` just before it.
  void enterLoop(const Action &action);

  /// Leaves the lists as they are past the join point.
  void finish();

private:
  /// What holds one state past the join point.
  struct Carried {
    /// Returns whether anything changed.
    bool add(ListJoins &owner, unsigned list, const ListState &incoming);
    /// Each is given variables if the paths may differ in it.
    void declareLength(Context &c, const Expr &estimate, const Expr &most);
    void declareColumns(Context &c, const Expr &estimate);
    void setIncoming(ListJoins &owner, const ListState *incoming) const;

    ListState state;
    bool hasLength = false, hasColumns = false;
  };
  class ListPhi;

  /// How a loop adds to a list from before it. A plan only ever gets worse.
  struct Plan {
    enum class Growth : uint8_t {
      /// Each iteration adds `step` items, whose places are thus known.
      Exact,
      /// It adds at most that many, and room is made before the loop.
      Bounded,
      /// Room is made as it is needed.
      Open,
    };
    Growth growth = Growth::Exact;
    Expr step;
    unsigned revisions = 0;
  };

  bool isOuter(const Expr &expr) const {
    return !expr.hasVariablesFrom(variables.firstInner);
  }
  /// Of a loop, 0 is the way in and 1 the way round.
  const ListStates &statesOn(size_t path) const;
  bool findAliases();
  std::optional<Expr> outerBound(const std::optional<Expr> &count);
  Expr trips() const;
  Plan planFor(const ListState &head, const ListState &end);
  bool revise(Plan &plan, const Plan &needed, const ItemType &type);
  void makeRoom(unsigned list, const Plan &plan);

  Context &c;
  HostVariables &variables;
  /// Before the paths, at their ends, and where they have met.
  ListStates start;
  std::array<ListStates, 2> ends;
  ListStates joined;
  /// The lists from before the paths that change on them.
  std::map<unsigned, Carried> carried;
  std::vector<ListPhi *> phis;

  std::optional<Builder::Induction> induction;
  bool mayEndEarly = false;
  std::map<unsigned, Plan> plans;
  /// What makes room before a loop, and the lists after that.
  std::unique_ptr<Steps> preheader;
  ListStates entry;
};

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_INTERPRETER_LISTJOINS_H
