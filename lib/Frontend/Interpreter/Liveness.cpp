#include "Liveness.h"

namespace arrjit::frontend {
namespace {

void addAll(std::set<std::string> &names, const auto &more) {
  names.insert(more.begin(), more.end());
}

void stepBack(std::set<std::string> &live, const ast::NameUses &uses) {
  for (const std::string &name : uses.bound)
    live.erase(name);
  addAll(live, uses.read);
}

} // namespace

Liveness::Liveness(const ast::Block &body) {
  addAll(captured, ast::usesIn(body).captured);
  before(body, {}, {});
}

bool Liveness::isNeeded(const ast::Statement &statement,
                        const std::string &name) const {
  auto found = needed.find(&statement);
  return found == needed.end() || found->second.contains(name) ||
         captured.contains(name);
}

Liveness::Names Liveness::before(const ast::Block &block, Names after,
                                 const Names &head) {
  for (auto each = block.rbegin(); each != block.rend(); ++each) {
    const ast::Statement &statement = **each;
    if (each == block.rbegin() || statement.as<ast::If>() ||
        statement.as<ast::While>() || statement.as<ast::For>() ||
        ast::usesIn(ast::Block{&statement}).storesIntoItems) {
      needed[&statement] = after;
      addAll(needed[&statement], head);
    }
    // Paths also meet between the parts of a `try`.
    if (statement.as<ast::Try>())
      needed.erase(&statement);
    after = before(statement, std::move(after), head);
  }
  return after;
}

Liveness::Names Liveness::beforeLoop(const ast::Statement &loop,
                                     const ast::Block &body,
                                     const ast::Expression *target,
                                     Names after) {
  if (!exposed.contains(&loop)) {
    Names read = before(body, {}, {});
    if (target)
      stepBack(read, ast::usesIn(target, /*isTarget=*/true));
    exposed[&loop] = std::move(read);
  }
  addAll(after, exposed[&loop]);
  addAll(needed[&loop], after);
  before(body, after, after);
  return after;
}

Liveness::Names Liveness::before(const ast::Statement &statement, Names after,
                                 const Names &head) {
  if (const auto *branch = statement.as<ast::If>()) {
    Names live = before(branch->then, after, head);
    live.merge(before(branch->otherwise, std::move(after), head));
    stepBack(live, ast::usesIn(branch->condition));
    return live;
  }
  if (const auto *loop = statement.as<ast::While>()) {
    addAll(after, ast::usesIn(loop->condition).read);
    return beforeLoop(statement, loop->body, nullptr, std::move(after));
  }
  if (const auto *loop = statement.as<ast::For>()) {
    Names live =
        beforeLoop(statement, loop->body, loop->target, std::move(after));
    addAll(live, ast::usesIn(loop->iterable).read);
    return live;
  }
  if (const auto *with = statement.as<ast::With>()) {
    Names live = before(with->body, std::move(after), head);
    addAll(live, ast::usesIn(with->context).read);
    return live;
  }
  // A handler may start after any statement, and so none of them kills a name.
  if (statement.as<ast::Try>()) {
    addAll(after, ast::usesIn(ast::Block{&statement}).read);
    addAll(after, head);
    return after;
  }
  // What is live at a loop's head includes all that is live after the loop.
  if (statement.as<ast::Break>() || statement.as<ast::Continue>())
    return head;
  if (statement.as<ast::Return>())
    after.clear();
  stepBack(after, ast::usesIn(ast::Block{&statement}));
  return after;
}

} // namespace arrjit::frontend
