// Runs a program's top level, and then calls its entry with the arguments.

#include "arrjit/Frontend/Frontend.h"

#include "Core/Numbers.h"
#include "Core/OrderUse.h"
#include "Core/OuterLists.h"
#include "Core/Stores.h"
#include "Interpreter/Boundary.h"

#include "arrjit/Dialect/Array/IR/ProgramState.h"
#include "arrjit/Frontend/Parser/Program.h"

namespace arrjit {
namespace {

using namespace frontend;

struct EntryInfo {
  Signature signature;
  bool returnsTuple = false;
  /// One for each result.
  std::vector<plan::ResultTraits> results;
  std::vector<plan::Remark> remarks;
};

/// What an earlier attempt at typing has learnt too late.
struct Lessons {
  bool needsExactOrder = false;
  Speculation::Mode dtypes = Speculation::Mode::Predicted;
};

bool holdsComplex(const Value &value) {
  if (const auto *tuple = value.as<Tuple>())
    return llvm::any_of(tuple->items(), holdsComplex);
  std::optional<Type> type = typeOf(value);
  return type && !type->dtype.isRecord() && isComplex(type->dtype.scalar());
}

class Entry {
public:
  Entry(const CompileRequest &request, const ast::Function &definition,
        Builder &builder, ShapeEnvironment &env, const Lessons &lessons)
      : request(request), definition(definition),
        c(builder, env, request.options) {
    c.target = request.target;
    c.orderUse.isExact = lessons.needsExactOrder;
    c.speculation.mode = lessons.dtypes;
    c.speculation.realEigenvalues = request.realEigenvalues;
    if (request.predictions)
      c.speculation.predictions = &*request.predictions;
  }

  EntryInfo build();
  const Speculation &speculation() const { return c.speculation; }

private:
  void readAnnotations();
  ArgumentType declaredType(const ast::Parameter &parameter,
                            const std::optional<Annotation> &annotation);
  std::optional<Value> argument(unsigned number);
  void refuseStores(const Keywords &arguments);

  const CompileRequest &request;
  const ast::Function &definition;
  Interpreter c;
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
  c.builder.position = own.position;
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

EntryInfo Entry::build() {
  c.builder.position = definition.position;
  size_t count = definition.parameters.size();
  if (request.sample)
    info.signature = request.signature;
  else
    readAnnotations();
  for (const ArgumentType &type : info.signature.arguments)
    if (type.dtype.vectorShape())
      c.argumentVectors.push_back(type.dtype);
  if (request.sample &&
      info.signature.arguments.size() != count + info.signature.outs)
    c.fail(ErrorKind::Type, "'" + definition.name + "' takes " +
                                std::to_string(count) + " arguments");

  c.execute(request.program->statements());
  Arguments arguments;
  for (unsigned number = 0; number < count; ++number)
    if (std::optional<Value> value = argument(number))
      arguments.keywords.emplace_back(definition.parameters[number].name,
                                      *value);
  c.builder.position = definition.position;
  std::vector<std::optional<Array>> outs(info.signature.outs);
  for (auto [position, out] : llvm::enumerate(outs))
    if (const ArgumentType &type = info.signature.arguments[count + position];
        type.kind == ArgumentKind::Array)
      out = arrayArgument(c, count + position, type, {}, "out");

  Keywords arrays = arguments.keywords;
  Value result =
      unpacked(c, c.invoke(c.lookup(definition.name), std::move(arguments)));
  info.returnsTuple = result.is<Tuple>() && !result.as<Tuple>()->isList;
  if (!definition.body.empty())
    c.builder.position = definition.body.back()->position;
  // The outs come after this, and are the caller's to choose.
  if (request.protectArguments)
    refuseStores(arrays);
  c.speculation.finish(holdsComplex(result));
  info.results = emitResults(c,
                             info.returnsTuple   ? result.as<Tuple>()->items()
                             : result.is<None>() ? Values{}
                                                 : Values{result},
                             outs, request.returnViews);
  for (auto &[text, position] : c.remarks)
    info.remarks.push_back({text, position.location()});
  return info;
}

EntryInfo buildEntry(const CompileRequest &request, ShapeEnvironment &env,
                     mlir::ModuleOp module, const Lessons &lessons) {
  const ast::Function &definition = request.program->entry(request.entry);
  Builder builder(module, definition.name);
  Entry entry(request, definition, builder, env, lessons);
  try {
    return entry.build();
  } catch (Error &error) {
    entry.speculation().giveUp();
    if (error.location.line == 0)
      error.location = builder.position.location();
    if (error.sourceLine.empty())
      error.sourceLine = request.program->sourceLine(error.location);
    throw;
  }
}

void describe(array::ProgramOp program, const CompileRequest &request,
              const EntryInfo &info) {
  mlir::Builder attributes(program);
  mlir::MLIRContext *context = program.getContext();
  program.setTargetAttr(array::TargetAttr::get(context, request.target));
  program.setSignatureAttr(array::SignatureAttr::get(context, info.signature));
  program.setParametersAttr(attributes.getStrArrayAttr(
      llvm::map_to_vector(request.program->entry(request.entry).parameters,
                          [](const ast::Parameter &parameter) {
                            return llvm::StringRef(parameter.name);
                          })));
  program.setReturnsTuple(info.returnsTuple);
  if (request.sample)
    program.setSampleAttr(array::SampleAttr::get(context, {*request.sample}));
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
  ShapeEnvironment env(request.sample ? replaySample(*request.sample)
                                      : nullptr);
  for (Lessons lessons;; env.restart()) {
    mlir::OwningOpRef<mlir::ModuleOp> module =
        mlir::ModuleOp::create(mlir::UnknownLoc::get(&context));
    size_t unified = env.unified();
    EntryInfo info;
    try {
      info = buildEntry(request, env, *module, lessons);
    } catch (const NeedsExactOrder &) {
      lessons.needsExactOrder = true;
      continue;
    } catch (const Speculation::Retype &next) {
      lessons.dtypes = next.mode;
      continue;
    }
    if (env.unified() != unified)
      continue;
    auto program = llvm::cast<array::ProgramOp>(module->getBody()->front());
    describe(program, request, info);
    array::storeEnvironment(program, env);
    return module;
  }
}

} // namespace arrjit
