// Asking the host: once while compiling, and again for each later call.

#include "Binding.h"

#include "arrjit/Compiler/Job.h"
#include "arrjit/Runtime/Types.h"

#include <algorithm>
#include <bit>

namespace arrjit::jit {
namespace {

using Kind = Description::Kind;
using Ask = Question::Kind;

static_assert(static_cast<int>(Ask::Module) == ARRJIT_ASK_MODULE &&
              static_cast<int>(Kind::Module) == ARRJIT_OBJECT_MODULE);

std::optional<ArgumentType> typeOf(const arrjit_value &value) {
  auto weak = [](ScalarKind kind) {
    return ArgumentType{ArgumentKind::Weak, kind};
  };
  switch (value.kind) {
  case ARRJIT_VALUE_ARRAY:
    if (!value.as.array.dtype)
      break;
    return ArgumentType{ArgumentKind::Array, value.as.array.dtype->type,
                        static_cast<unsigned>(value.as.array.rank)};
  case ARRJIT_VALUE_SCALAR:
    if (!value.as.scalar.dtype)
      break;
    return ArgumentType{ArgumentKind::Scalar, value.as.scalar.dtype->type};
  case ARRJIT_VALUE_BOOL:
    return weak(ScalarKind::Bool);
  case ARRJIT_VALUE_INT:
    return weak(ScalarKind::Int64);
  case ARRJIT_VALUE_FLOAT:
    return weak(ScalarKind::Float64);
  case ARRJIT_VALUE_COMPLEX:
    return weak(ScalarKind::Complex128);
  default:
    break;
  }
  return std::nullopt;
}

Description readDescription(const arrjit_description &given) {
  auto text = [](const char *string) { return string ? string : ""; };
  if (static_cast<unsigned>(given.kind) > ARRJIT_OBJECT_MODULE)
    throw Error(ErrorKind::Value,
                "the host described an unknown kind of object");
  bool isPythons = given.status >= ARRJIT_ERROR_SYNTAX &&
                   given.status <= ARRJIT_ERROR_ASSERTION;
  Description description{
      .kind = static_cast<Kind>(given.kind),
      .error = isPythons
                   ? static_cast<ErrorKind>(given.status - ARRJIT_ERROR_SYNTAX)
                   : ErrorKind::Type,
      .name = text(given.name),
      .text = text(given.text),
      .file = text(given.file),
      .owner = text(given.owner),
      .names = text(given.names),
      .line = std::max<size_t>(given.line, 1),
      .begin = given.begin,
      .end = given.end,
      .computes = given.computes != 0,
      .isUnique = given.is_unique != 0};
  if (description.end == 0)
    description.end = description.text.size();
  if (description.begin > description.end ||
      description.end > description.text.size())
    throw Error(ErrorKind::Value, "the host's function lies outside its text");
  return description;
}

bool isAlike(const Probe &check, const arrjit_answer &answer) {
  return check.identity == answer.identity &&
         check.exists == (answer.object != nullptr) &&
         check.kind == answer.value.kind &&
         check.isInherited == (answer.is_inherited != 0) &&
         (!check.unique || check.unique == answer.object) &&
         (!check.isPinned || check.words == wordsOf(answer.value));
}

} // namespace

std::array<int64_t, 2> wordsOf(const arrjit_value &value) {
  if (value.kind == ARRJIT_VALUE_COMPLEX)
    return std::bit_cast<std::array<int64_t, 2>>(value.as.parts);
  if (value.kind == ARRJIT_VALUE_FLOAT)
    return {std::bit_cast<int64_t>(value.as.real)};
  if (value.kind == ARRJIT_VALUE_BOOL)
    return {value.as.integer != 0};
  return {value.kind == ARRJIT_VALUE_INT ? value.as.integer : 0};
}

//===----------------------------------------------------------------------===//
// Later calls
//===----------------------------------------------------------------------===//

void Invocation::failInHost() const {
  throw Error(ErrorKind::Cancelled, "a callback of the host's has failed");
}

void *Invocation::objectOf(AnswerId id) const {
  if (id >= 0)
    return answers[id].object;
  if (id >= rootAnswer)
    return id == rootAnswer ? host->root : nullptr;
  size_t number = argumentAnswer(0) - id;
  return number < given.size() && given[number].kind == ARRJIT_VALUE_OBJECT
             ? given[number].as.object
             : nullptr;
}

arrjit_answer Invocation::ask(const Probe &check) {
  arrjit_answer answer = {};
  void *object = objectOf(check.object);
  void *key = check.key ? check.key : objectOf(check.keyObject);
  if ((object || check.object == noAnswer) &&
      host->find(host->context, check.question, object, key, &answer) != 0)
    failInHost();
  return answer;
}

const Probe *Invocation::replay(const Binding &binding) {
  answers = {replayed.emplace(binding.checks.size()).begin(),
             binding.checks.size()};
  arrjit_answer *next = answers.data();
  for (const Probe &check : binding.checks) {
    arrjit_answer &answer = *next++;
    if (check.isSettled)
      continue;
    answer = ask(check);
    if (!isAlike(check, answer) ||
        (check.sameAs != noAnswer &&
         answer.object != answers[check.sameAs].object))
      return &check;
  }
  if (binding.distinct.size() < 2)
    return nullptr;
  Scratch<std::pair<void *, AnswerId>, 16> objects(binding.distinct.size());
  std::ranges::transform(binding.distinct, objects.begin(), [&](AnswerId id) {
    return std::pair(answers[id].object, id);
  });
  std::ranges::sort(objects);
  auto *twin = std::ranges::adjacent_find(
      objects, {}, [](const auto &each) { return each.first; });
  return twin == objects.end() ? nullptr : &binding.checks[twin[1].second];
}

//===----------------------------------------------------------------------===//
// The first
//===----------------------------------------------------------------------===//

Recorder::Recorder(Invocation &invocation, bool isForEmitting)
    : invocation(invocation), isRooted(invocation.host->root != nullptr),
      isForEmitting(isForEmitting) {
  binding->parameters = invocation.function.parameters;
}

template <typename... Parts> void Recorder::note(const Parts &...parts) {
  auto add = [&](const auto &part) {
    if constexpr (std::convertible_to<decltype(part), std::string>)
      binding->text += std::to_string(part.size()) + ":" + part;
    else
      binding->text += std::to_string(static_cast<int64_t>(part)) + ",";
  };
  (add(parts), ...);
}

void *Recorder::intern(const std::string &literal) {
  void *&object = binding->literals[literal];
  if (!object)
    object = invocation.host->intern(invocation.host->context, literal.c_str());
  if (!object)
    invocation.failInHost();
  return object;
}

std::string Recorder::pathOf(const Question &question) const {
  if (question.object <= argumentAnswer(0))
    return binding->parameters[argumentAnswer(0) - question.object].name;
  std::string owner = question.object >= 0 ? answers[question.object].path : "";
  std::string name = question.key.starts_with("'")
                         ? question.key.substr(1, question.key.size() - 2)
                         : question.key;
  switch (question.kind) {
  case Ask::Name:
  case Ask::Default:
  case Ask::Module:
    return name;
  case Ask::Attribute:
  case Ask::Computed:
    return owner.empty() ? name : owner + "." + name;
  case Ask::Item:
    return owner + "[" + question.key + "]";
  default:
    return owner;
  }
}

/// A constant such as `N` is worth compiling in, until it proves to be none.
bool Recorder::isSteady(const Question &question, const Answer &answer) {
  isNamed.push_back(question.kind == Ask::Name ||
                    question.kind == Ask::Default || answer.isInherited ||
                    (question.kind == Ask::Item && isNamed[question.object] &&
                     answers[question.object].description.kind == Kind::Tuple));
  return isNamed.back() && answer.type &&
         answer.type->kind == ArgumentKind::Weak &&
         (answer.type->dtype == ScalarKind::Int64 ||
          answer.type->dtype == ScalarKind::Bool) &&
         !invocation.function.hasChanged(
             std::to_string(answers.size()) + answer.path, answer.words[0]);
}

void Recorder::describe(const arrjit_answer &found, Probe &check,
                        Answer &answer) {
  arrjit_description described = {};
  const arrjit_host &host = *invocation.host;
  if (host.describe(host.context, found.object, &described) != 0)
    invocation.failInHost();
  const Description &own = answer.description = readDescription(described);
  if (described.is_unique)
    check.unique = found.object;
  if (own.kind == Kind::Function || own.kind == Kind::Model)
    invocation.function.module.addSource(own.file, own.line, own.text);
  if (own.kind > Kind::Constant && own.kind != Kind::Tuple)
    firstOf[found.object] = answer.id;
  note(own.kind, own.error, own.name, own.text, own.file, own.owner, own.names,
       own.line, own.begin, own.end, own.computes, own.isUnique);
}

Answer Recorder::record(const Question &question) {
  Probe check{.question = static_cast<arrjit_question>(question.kind),
              .object = question.object,
              .keyObject = question.keyObject,
              .key = question.key.empty() ? nullptr : intern(question.key),
              .isSettled =
                  question.kind == Ask::IsKept || question.kind == Ask::IsBase,
              .path = pathOf(question)};
  arrjit_answer found = invocation.ask(check);
  check.exists = found.object != nullptr;
  check.isInherited = found.is_inherited != 0;
  check.identity = found.identity;
  check.kind = found.value.kind;

  Answer answer{.id = check.exists ? static_cast<AnswerId>(answers.size())
                                   : noAnswer,
                .type = typeOf(found.value),
                .words = wordsOf(found.value),
                .path = check.path};
  if (auto first = firstOf.find(found.object); first != firstOf.end()) {
    check.sameAs = first->second;
    answer = answers[first->second];
  } else if (found.identity) {
    describe(found, check, answer);
  }
  if (check.exists && !answer.type && answer.description.kind == Kind::Value)
    throw Error(ErrorKind::Value, "the host gave '" + check.path +
                                      "' neither a value nor a description");
  answer.isInherited = check.isInherited;
  answer.isSteady = isSteady(question, answer);
  note(question.kind, question.object, question.key, question.keyObject,
       answer.id, check.isInherited, check.kind,
       check.isSettled ? answer.words[0] : 0);

  binding->checks.push_back(std::move(check));
  given.push_back(found);
  invocation.answers = given;
  asked[question] = static_cast<AnswerId>(answers.size());
  return answers.emplace_back(std::move(answer));
}

Answer Recorder::ask(const Question &question) {
  if (auto known = asked.find(question); known != asked.end())
    return answers[known->second];
  Answer answer;
  runOnCaller([&] {
    answer = record(question);
    invocation.call->supervisor.noteCallback();
    invocation.call->supervisor.willBlock();
  });
  return answer;
}

void Recorder::pin(AnswerId id) {
  runOnCaller([&] {
    Probe &check = binding->checks[id];
    if (std::exchange(check.isPinned, true))
      return;
    check.words = answers[id].words;
    note(id, check.words[0], check.words[1]);
  });
}

void Recorder::addLeaves(size_t argument, SampleLeaves &sample) const {
  const runtime::Call &call = *invocation.call;
  const auto &[kind, view, bytes] = call.arguments[argument];
  auto number = static_cast<int64_t>(argument);
  auto add = [&](ExprKind leaf, int64_t first, int64_t second) {
    sample[{leaf, first, second}] = call.read(leaf, first, second);
  };
  if (kind == ArgumentKind::Scalar || kind == ArgumentKind::Weak)
    for (int64_t word = 0; 8 * word < std::ssize(bytes); ++word)
      add(ExprKind::Scalar, number, word);
  if (kind != ArgumentKind::Array)
    return;
  for (int64_t axis = 0; axis < view.rank; ++axis) {
    add(ExprKind::Extent, number, axis);
    add(ExprKind::Stride, number, axis);
  }
  add(ExprKind::Address, number, 0);
  for (int64_t earlier = 0; earlier < number; ++earlier)
    if (call.arguments[earlier].kind == ArgumentKind::Array)
      add(ExprKind::Overlap, earlier, number);
}

unsigned Recorder::pass(AnswerId id, SampleLeaves &sample) {
  size_t number = 0;
  runOnCaller([&] {
    std::vector<AnswerId> &hidden = binding->hidden;
    size_t position = std::ranges::find(hidden, id) - hidden.begin();
    number = invocation.function.parameters.size() + position;
    if (position == hidden.size()) {
      hidden.push_back(id);
      binding->names.push_back(isForEmitting
                                   ? "_captured" + std::to_string(position)
                                   : answers[id].path);
      binding->parameters.push_back({binding->names.back().c_str()});
      note(id, number);
      const runtime::Device *device = invocation.call->device;
      invocation.assemble(binding.get());
      if (!isForEmitting && invocation.call->device != device)
        throw Moved();
    }
    addLeaves(number, sample);
  });
  return static_cast<unsigned>(number);
}

std::pair<Signature, std::vector<std::string>>
Recorder::arguments(SampleLeaves &sample) {
  Signature signature;
  std::vector<std::string> names;
  runOnCaller([&] {
    signature = invocation.call->signature();
    for (const arrjit_parameter &parameter : binding->parameters)
      names.emplace_back(parameter.name);
    for (size_t out = 0; out < signature.outs; ++out)
      addLeaves(names.size() + out, sample);
  });
  return {signature, names};
}

void Recorder::addRecipe(const Recipe &recipe) {
  note(recipe.steps.size());
  for (const Recipe::Step &step : recipe.steps) {
    note(step.op, step.number, step.literal, step.operands.size());
    for (uint32_t operand : step.operands)
      note(operand);
    if (step.op == Recipe::Op::Literal)
      intern(step.literal);
  }
}

void Recorder::finish(HostWork work) {
  runOnCaller([&] {
    addRecipe(work.recipe);
    for (const Callback &callback : work.callbacks)
      addRecipe(callback.recipe);
    binding->distinct.clear();
    for (auto [object, id] : firstOf)
      if (work.needsDistinct)
        binding->distinct.push_back(id);
    std::ranges::sort(binding->distinct);
    binding->work = std::move(work);
    invocation.assemble(binding.get());
    onFinish();
    invocation.call->supervisor.willBlock();
  });
}

} // namespace arrjit::jit
