// Runs a program's top level, and then calls its entry with the arguments.

#include "arrjit/Frontend/Frontend.h"

#include "Core/DynamicLists.h"
#include "Core/Members.h"
#include "Core/Numbers.h"
#include "Core/Objects.h"
#include "Core/Optionals.h"
#include "Core/OrderUse.h"
#include "Core/OuterLists.h"
#include "Core/Stores.h"
#include "Interpreter/Boundary.h"
#include "Interpreter/Branches.h"
#include "Interpreter/Formulas.h"
#include "Interpreter/Outer.h"

#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Frontend/Parser/Program.h"

namespace arrjit {
namespace {

using namespace frontend;

struct EntryInfo {
  Signature signature;
  std::vector<std::string> parameters;
  bool returnsTuple = false;
  HostWork work;
  /// One for each result.
  std::vector<plan::ResultTraits> results;
  std::vector<plan::Remark> remarks;
};

/// What an earlier attempt at typing has learnt too late.
struct Lessons {
  bool needsExactOrder = false;
  Speculation::Mode dtypes = Speculation::Mode::Predicted;
  /// Whether something needs one of the host's numbers as a constant.
  bool pinsNumbers = false;
  std::unique_ptr<ListLessons> lists = std::make_unique<ListLessons>();
  std::unique_ptr<BranchLessons> branches = std::make_unique<BranchLessons>();
  /// For the last error of a typing that could have dynamic lists.
  std::optional<BranchLessons::Blame> blame;

  /// Returns if another typing may get past the error.
  void retreat(const Error &error) {
    std::optional<BranchLessons::Blame> own = branches->blameFor(error);
    if (!lists->failure)
      blame = own;
    try {
      lists->retreat(error);
    } catch (const Error &last) {
      if (last.kind >= ErrorKind::Cancelled)
        throw;
      if (blame && branches->learn(*blame))
        lists->failure.reset();
      else if (!own || !branches->learn(*own))
        throw branches->avoided.value_or(last);
    }
  }
};

struct NeedsConstants {};

/// The arrays and numbers of a result that a caller with no host can take.
std::optional<Values> flatResults(const Value &result, bool listIsArray) {
  auto isFlat = [&](const Value &each) {
    const auto *list = each.as<Tuple>();
    return typeOf(each) ||
           (listIsArray && (list ? list->isList : isPackedList(each)));
  };
  if (result.is<None>())
    return Values();
  if (isFlat(result))
    return Values{result};
  const auto *tuple = result.as<Tuple>();
  if (tuple && !tuple->isList && !tuple->type &&
      llvm::all_of(tuple->items(), isFlat))
    return tuple->items();
  return std::nullopt;
}

bool holdsComplex(const Value &value) {
  if (const auto *tuple = value.as<Tuple>())
    return llvm::any_of(tuple->items(), holdsComplex);
  std::optional<Type> type = typeOf(value);
  return type && !type->dtype.isRecord() && isComplex(type->dtype.scalar());
}

class Entry {
public:
  Entry(const CompileRequest &request, const ast::Function &definition,
        Builder &builder, ShapeEnvironment &env, SampleLeaves &sample,
        const Lessons &lessons)
      : request(request), definition(definition), sample(sample),
        c(builder, env, request.options), outer(c, sample) {
    c.binder = request.binder.get();
    c.outer = c.binder ? &outer : nullptr;
    outer.pinsNumbers = lessons.pinsNumbers;
    lessons.branches->restart();
    if (request.isDeclared && c.binder)
      c.branchLessons = lessons.branches.get();
    c.target = request.target;
    c.orderUse.isExact = lessons.needsExactOrder;
    c.speculation.mode = lessons.dtypes;
    if (!lessons.lists->failure)
      c.lists = std::make_shared<DynamicLists>(*lessons.lists);
    c.speculation.realEigenvalues = request.realEigenvalues;
    if (request.predictions)
      c.speculation.predictions = &*request.predictions;
  }

  EntryInfo build();
  const Speculation &speculation() const { return c.speculation; }
  bool hasPassedNumbers() const { return outer.hasPassedNumbers; }
  const OrderUse &orderUse() const { return c.orderUse; }

private:
  void readAnnotations();
  ArgumentType declaredType(const ast::Parameter &parameter,
                            const std::optional<Annotation> &annotation);
  std::optional<Value> argument(unsigned number);
  Value callEntry(const Keywords &given);
  void refuseStores(const Keywords &arguments);
  void refuseStaleAttributes();
  std::vector<std::optional<Array>> bindOuts(size_t results);

  const CompileRequest &request;
  const ast::Function &definition;
  SampleLeaves &sample;
  Interpreter c;
  Outer outer;
  EntryInfo info;
  /// The request's annotations by parameter, with their text.
  std::map<std::string, std::pair<ast::Parameter, std::string>> overrides;
  std::vector<std::unique_ptr<ast::Arena>> arenas;
};

void Entry::readAnnotations() {
  for (const std::string &text : request.annotations) {
    auto [arena, parameter] = parseParameter(text);
    const std::string &name = parameter.name;
    if (llvm::none_of(definition.parameters,
                      [&](const auto &own) { return own.name == name; }))
      c.fail(ErrorKind::Type,
             "'" + definition.name + "' has no parameter '" + name + "'");
    overrides[name] = {parameter, text};
    arenas.push_back(std::move(arena));
  }
}

ArgumentType Entry::declaredType(const ast::Parameter &parameter,
                                 const std::optional<Annotation> &annotation) {
  if (auto found = overrides.find(parameter.name);
      found != overrides.end() && parameter.defaultValue && !annotation)
    return {
        ArgumentKind::Static,
        {},
        0,
        llvm::StringRef(found->second.second).split('=').second.trim().str()};
  if (!annotation || !annotation->type) {
    if (!parameter.defaultValue)
      c.fail(ErrorKind::Type, "the type of '" + parameter.name +
                                  "' is not known; annotate it, as in '" +
                                  parameter.name + ": float32[:, ::1]'");
    return {ArgumentKind::Absent};
  }
  const Type &type = *annotation->type;
  if (annotation->isArray)
    return {ArgumentKind::Array, strengthen(c, type),
            static_cast<unsigned>(annotation->axes.size())};
  return {type.weak ? ArgumentKind::Weak : ArgumentKind::Scalar, type.dtype};
}

std::optional<Value> Entry::argument(unsigned number) {
  const ast::Parameter &own = definition.parameters[number];
  auto found = overrides.find(own.name);
  const ast::Parameter &parameter =
      found == overrides.end() ? own : found->second.first;
  c.builder.position = request.isDeclared ? ast::Position() : own.position;
  std::optional<Annotation> annotation = c.readAnnotation(parameter.annotation);
  if (!request.sample)
    info.signature.arguments.push_back(declaredType(parameter, annotation));

  const ArgumentType &type = info.signature.arguments[number];
  switch (type.kind) {
  case ArgumentKind::Absent:
    return std::nullopt;
  case ArgumentKind::Array:
    return arrayArgument(c, number, type,
                         annotation.value_or(Annotation{}).axes, own.name);
  case ArgumentKind::Static: {
    if (type.literal == objectLiteral && c.binder)
      return c.askHost({Question::Kind::Self, argumentAnswer(number)});
    auto [arena, root] = parseExpression(type.literal, "<" + own.name + ">");
    arenas.push_back(std::move(arena));
    return c.evaluate(*root);
  }
  default:
    return scalarArgument(c, number, type);
  }
}

void Entry::refuseStores(const Keywords &arguments) {
  for (const auto &[name, value] : arguments) {
    const auto *array = value.as<Array>();
    if (!array || array->isScalar || !array->storage->buffer)
      continue;
    std::vector<SourceLocation> stores = storesInto(array->storage->buffer);
    if (!stores.empty())
      throw Error(ErrorKind::Value,
                  "this stores into '" + name +
                      "', but a formula may not change its arguments",
                  stores.front());
  }
}

/// Arguments go by position as far as they can, since the host's function may
/// have other names for them.
Value Entry::callEntry(const Keywords &given) {
  Arguments arguments;
  auto next = given.begin();
  bool hasGap = false;
  for (const ast::Parameter &parameter : definition.parameters) {
    if (next == given.end() || next->first != parameter.name) {
      hasGap = true;
      continue;
    }
    const Value &value = next++->second;
    if (parameter.stars == 2)
      llvm::append_range(arguments.keywords, toKeywords(c, value));
    else if (parameter.stars == 1)
      llvm::append_range(arguments.positional, toItems(c, value));
    else if (hasGap || parameter.keywordOnly)
      arguments.keywords.emplace_back(parameter.name, value);
    else
      arguments.positional.push_back(value);
  }
  Value callee =
      request.isDeclared
          ? c.askHost({Question::Kind::Self, rootAnswer}).value_or(None{})
          : c.lookup(definition.name);
  return request.elementwiseOnly
             ? callElementwiseOnly(c, callee, std::move(arguments))
             : c.invoke(callee, std::move(arguments));
}

/// The host computed those before the call.
void Entry::refuseStaleAttributes() {
  if (c.heap.computed &&
      outer.work.recipe.steps.size() > outer.work.resultSteps)
    throw Error(*c.heap.computed);
  if (c.heap.recomputed && storesIntoArguments(c))
    throw Error(*c.heap.recomputed);
}

/// They come after the hidden arguments, all of which are known by now.
std::vector<std::optional<Array>> Entry::bindOuts(size_t results) {
  for (const ast::Parameter &parameter : definition.parameters)
    info.parameters.push_back(parameter.name);
  if (c.binder)
    std::tie(info.signature, info.parameters) = c.binder->arguments(sample);
  size_t first = info.parameters.size();
  std::vector<std::optional<Array>> outs(request.sample ? request.signature.outs
                                                        : 0);
  for (auto [position, out] : llvm::enumerate(outs))
    if (const ArgumentType &type = info.signature.arguments[first + position];
        type.kind == ArgumentKind::Array)
      out = arrayArgument(c, first + position, type, {}, "out");
  if (!outs.empty() && results > outs.size()) {
    outs.resize(results);
    info.signature.outs = outer.work.outs = results;
    info.signature.arguments.resize(first + results, {ArgumentKind::Absent});
  }
  return outs;
}

EntryInfo Entry::build() {
  ast::Position start =
      request.isDeclared ? ast::Position() : definition.position;
  c.builder.position = start;
  size_t count = definition.parameters.size();
  if (request.sample)
    info.signature = request.signature;
  else
    readAnnotations();
  for (const ArgumentType &type : info.signature.arguments)
    if (type.dtype.vectorShape())
      c.argumentVectors.push_back(type.dtype);
  if (request.sample && !c.binder &&
      info.signature.arguments.size() != count + info.signature.outs)
    c.fail(ErrorKind::Type, "'" + definition.name + "' takes " +
                                std::to_string(count) + " arguments");

  if (c.binder && c.binder->hasRoot() && !request.isDeclared)
    c.topScope().outer = rootAnswer;
  if (!request.isDeclared)
    c.execute(request.program->statements());
  Keywords given;
  for (unsigned number = 0; number < count; ++number)
    if (std::optional<Value> value = argument(number))
      given.emplace_back(definition.parameters[number].name, *value);
  c.builder.position = start;
  Value result;
  try {
    result = callEntry(given);
  } catch (const PathEnded &) {
    // The run raises an error by then: this one, or an earlier step's.
    result = None{};
  }
  c.builder.position = c.end;
  result = resolved(c, result);

  // An `out`, and a caller with no host, take a list as an array.
  unsigned outs = request.sample ? request.signature.outs : 0;
  bool listIsArray = !c.binder || c.binder->isEmitting() || outs > 0;
  if (outs > 0)
    result = withoutInstances(c, result);
  std::optional<Values> flat = flatResults(result, listIsArray);
  info.returnsTuple = result.is<Tuple>() && !result.as<Tuple>()->isList;
  if (!flat && (!c.binder || outs > 0))
    flat = info.returnsTuple ? result.as<Tuple>()->items() : Values{result};
  if (outs > 0 && outs != flat->size())
    c.fail(ErrorKind::Value, "'out' has " + std::to_string(outs) +
                                 " arrays, but the function has " +
                                 std::to_string(flat->size()) + " results");
  // A function of the host's gives its own numbers, as it would uncompiled.
  if (flat && !listIsArray && request.isDeclared && request.returnViews &&
      llvm::any_of(*flat, [](const Value &each) {
        return each.is<Array>() && each.as<Array>()->weak;
      }))
    flat.reset();
  Values results = c.binder ? outer.finish(result, flat) : *flat;
  info.returnsTuple |= results.size() > 1;
  for (Value &each : results)
    each = unpacked(c, each);
  checkHeldArrays(c);
  // The outs come after this, and are the caller's to choose.
  if (request.protectArguments) {
    refuseStores(given);
    refuseStores(outer.arrays);
    if (outer.work.recipe.steps.size() > outer.work.resultSteps)
      c.fail(ErrorKind::Value, "a formula may not change its arguments");
  }
  refuseStaleAttributes();
  c.speculation.finish(llvm::any_of(results, holdsComplex));
  std::vector<std::optional<Array>> outArrays = bindOuts(results.size());
  if (request.convertOuts)
    convertForOuts(c, results, outArrays);
  info.results = emitResults(c, results, outArrays, request.returnViews);
  info.work = std::move(outer.work);
  for (auto &[text, position] : c.remarks)
    info.remarks.push_back({text, position.location()});
  return info;
}

EntryInfo buildEntry(const CompileRequest &request, ShapeEnvironment &env,
                     mlir::ModuleOp module, SampleLeaves &sample,
                     const Lessons &lessons) {
  const ast::Function &definition = request.program->entry(request.entry);
  Builder builder(module, definition.name);
  Entry entry(request, definition, builder, env, sample, lessons);
  try {
    EntryInfo info = entry.build();
    refuseUnknownStrides(entry.orderUse(), module);
    return info;
  } catch (Error &error) {
    entry.speculation().giveUp();
    // The program's own errors would only be raised again.
    if (entry.hasPassedNumbers() && error.kind == ErrorKind::Type &&
        (llvm::StringRef(error.message).contains("known") ||
         !lessons.branches->blameFor(error)))
      throw NeedsConstants();
    if (error.location.line == 0)
      error.location = builder.where().location();
    if (error.sourceLine.empty())
      error.sourceLine = request.program->sourceLine(error.location);
    throw;
  }
}

void describe(array::ProgramOp program, const CompileRequest &request,
              const EntryInfo &info, const SampleCall &sample) {
  mlir::Builder attributes(program);
  mlir::MLIRContext *context = program.getContext();
  program.setTargetAttr(array::TargetAttr::get(context, request.target));
  program.setSignatureAttr(array::SignatureAttr::get(context, info.signature));
  program.setParametersAttr(attributes.getStrArrayAttr(
      llvm::to_vector_of<llvm::StringRef>(info.parameters)));
  program.setReturnsTuple(info.returnsTuple);
  if (request.sample)
    program.setSampleAttr(array::SampleAttr::get(
        context, {recordSample(info.signature, sample)}));
  for (const plan::Remark &remark : info.remarks)
    array::addRemark(program, remark);
  auto traits = info.results.begin();
  for (mlir::Operation &op : program.getOps()) {
    if (auto result = llvm::dyn_cast<array::ResultOp>(op))
      result.setTraitsAttr(array::TraitsAttr::get(context, *traits));
    traits += llvm::isa<array::ResultOp, array::HostResultOp>(op) ? 1 : 0;
  }
}

} // namespace

/// Typing starts again when it learns something too late for the ops that it
/// has written: that two extents are equal, or one of the Lessons.
mlir::OwningOpRef<mlir::ModuleOp> importProgram(const CompileRequest &request,
                                                mlir::MLIRContext &context) {
  SampleLeaves leaves;
  SampleCall sample;
  if (request.sample)
    sample = [&leaves, own = replaySample(*request.sample)](
                 ExprKind kind, int64_t first, int64_t second) {
      auto found = leaves.find({kind, first, second});
      return found == leaves.end() ? own(kind, first, second) : found->second;
    };
  std::optional<ShapeEnvironment> known(std::in_place, sample);
  size_t outsAt = 0;
  for (Lessons lessons;; known->restart()) {
    ShapeEnvironment &env = *known;
    mlir::OwningOpRef<mlir::ModuleOp> module =
        mlir::ModuleOp::create(mlir::UnknownLoc::get(&context));
    size_t unified = env.unified();
    EntryInfo info;
    try {
      info = buildEntry(request, env, *module, leaves, lessons);
    } catch (const NeedsConstants &) {
      lessons.pinsNumbers = true;
      known.emplace(sample);
      continue;
    } catch (const NeedsExactOrder &) {
      lessons.needsExactOrder = true;
      continue;
    } catch (const ListLessons::Retype &) {
      continue;
    } catch (const Error &error) {
      lessons.retreat(error);
      continue;
    } catch (const Speculation::Retype &next) {
      lessons.dtypes = next.mode;
      continue;
    }
    // What was learnt of the outs is wrong if a hidden argument has moved them.
    if (size_t before = std::exchange(outsAt, info.parameters.size());
        info.signature.outs > 0 && before != 0 && before != outsAt) {
      known.emplace(sample);
      continue;
    }
    if (env.unified() != unified)
      continue;
    auto program = llvm::cast<array::ProgramOp>(module->getBody()->front());
    describe(program, request, info, sample);
    if (request.binder)
      request.binder->finish(std::move(info.work));
    array::storeEnvironment(program, env);
    return module;
  }
}

} // namespace arrjit
