// Has the host make its own objects of a call's values, store them, and call
// its own functions in the middle of a run.

#include "Binding.h"

#include "arrjit/Runtime/Types.h"

#include <algorithm>
#include <bit>

namespace arrjit::jit {

static_assert(static_cast<int>(Recipe::Op::MakePicks) == ARRJIT_MAKE_PICKS);

/// Follows a recipe, and releases all that it has made.
class Invocation::Assembler {
public:
  explicit Assembler(Invocation &owner) : owner(owner), host(*owner.host) {}
  Assembler(const Assembler &) = delete;
  Assembler &operator=(const Assembler &) = delete;
  ~Assembler() {
    for (void *object : owned)
      host.release(host.context, object);
    owner.call->supervisor.noteCallback();
  }

  void *own(void *object) {
    if (!object)
      owner.failInHost();
    return owned.emplace_back(object);
  }

  /// Runs the steps before `end`. Gives the last one's object.
  template <typename Values>
  void *follow(const Recipe &recipe, size_t end, Values &values) {
    for (made.reserve(recipe.steps.size()); made.size() < end;)
      made.push_back(perform(recipe.steps[made.size()], values));
    return made.back();
  }

private:
  template <typename Values>
  void *perform(const Recipe::Step &step, Values &values) {
    using enum Recipe::Op;
    auto slot = static_cast<size_t>(step.number);
    switch (step.op) {
    case Value:
      return values.objectAt(slot, *this);
    case Answer:
      return owner.objectOf(step.number);
    case Literal:
      return owner.variant.binding->literals.at(step.literal);
    case Alias:
      return made[step.operands[0]];
    case Choose:
      return made[step.operands[values.at(slot).as.integer ? 0 : 1]];
    case Keep:
      owner.kept.resize(std::max(owner.kept.size(), slot + 1));
      host.retain(host.context, made[step.operands[0]]);
      if (void *old = std::exchange(owner.kept[slot], made[step.operands[0]]))
        own(old);
      return owner.kept[slot];
    case Recall:
      // Nothing has run where a call is only inferred.
      return slot < owner.kept.size() ? owner.kept[slot]
                                      : made[step.operands[0]];
    default:
      break;
    }
    Scratch<void *, 8> operands(step.operands.size());
    std::ranges::transform(step.operands, operands.begin(),
                           [&](uint32_t earlier) { return made[earlier]; });
    return own(host.apply(host.context, static_cast<arrjit_action>(step.op),
                          operands.begin(), operands.size()));
  }

  Invocation &owner;
  const arrjit_host &host;
  std::vector<void *> made, owned;
};

void Invocation::finish(arrjit_results &results, bool withStores) {
  struct Values {
    const arrjit_value &at(size_t index) const {
      return results.items[index].value;
    }
    void *objectAt(size_t index, Assembler &assembler) {
      int32_t base = results.items[index].info.base;
      if (!objects[index])
        objects[index] = assembler.own(
            host.wrap(host.context, &results, index,
                      base < 0 ? nullptr : objectAt(base, assembler)));
      return objects[index];
    }

    const arrjit_host &host;
    const arrjit_results &results;
    std::vector<void *> objects;
  };
  if (!variant.binding || variant.binding->work.recipe.steps.empty())
    return;
  const HostWork &work = variant.binding->work;
  Values values{*host, results, std::vector<void *>(results.items.size())};
  Assembler assembler(*this);
  void *result = assembler.follow(work.recipe, work.resultSteps, values);
  if (withStores)
    assembler.follow(work.recipe, work.recipe.steps.size(), values);
  host->retain(host->context, result);
  results.object = result;
}

// The first array only keeps the calls in order.
void Invocation::serve(std::span<char *const> arrays,
                       std::span<const int64_t> words) {
  struct Values {
    const arrjit_value &at(size_t index) const { return values[index]; }
    void *objectAt(size_t index, Assembler &assembler) const {
      return assembler.own(host.box(host.context, &values[index]));
    }

    const arrjit_host &host;
    Scratch<arrjit_value, 8> values;
  };
  const Callback &callback = variant.binding->work.callbacks.at(words[0]);
  Values operands{*host, Scratch<arrjit_value, 8>(callback.operands.size())};
  const int64_t *word = &words[0] + 1;
  auto array = arrays.begin() + 1;
  arrjit_value *value = operands.values.begin();
  for (const auto &[kind, dtype, rank, literal] : callback.operands) {
    bool isResult = callback.hasResult && value + 1 == operands.values.end();
    if (kind == ArgumentKind::Array) {
      *value = {ARRJIT_VALUE_ARRAY,
                {.array = {.data = *array++,
                           .dtype = runtime::intern(dtype),
                           .rank = static_cast<int32_t>(rank),
                           .flags = isResult ? 0U : ARRJIT_VIEW_READ_ONLY,
                           .shape = word}}};
      word += rank;
    } else if (kind == ArgumentKind::Scalar) {
      *value = {ARRJIT_VALUE_SCALAR,
                {.scalar = {runtime::intern(dtype), *array++}}};
    } else if (dtype == ScalarKind::Complex128) {
      *value = {ARRJIT_VALUE_COMPLEX,
                {.parts = {std::bit_cast<double>(word[0]),
                           std::bit_cast<double>(word[1])}}};
      word += 2;
    } else if (dtype == ScalarKind::Float64) {
      *value = {ARRJIT_VALUE_FLOAT, {.real = std::bit_cast<double>(*word++)}};
    } else {
      *value = {dtype == ScalarKind::Bool ? ARRJIT_VALUE_BOOL
                                          : ARRJIT_VALUE_INT,
                {.integer = *word++}};
    }
    ++value;
  }
  Assembler(*this).follow(callback.recipe, callback.recipe.steps.size(),
                          operands);
}

} // namespace arrjit::jit
