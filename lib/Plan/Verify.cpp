// The executor indexes by a plan's numbers without looking, so they are checked
// here, once.

#include "arrjit/Plan/IO.h"
#include "arrjit/arrjit.h"

namespace arrjit::plan {
namespace {

/// Far more than any program has, and few enough to hold in an array.
constexpr size_t maxVariables = size_t{1} << 20;

void require(bool condition, const char *fault) {
  if (!condition)
    throw Error(ErrorKind::Value, std::string("invalid plan: ") + fault);
}

bool within(int64_t index, size_t count) {
  return static_cast<uint64_t>(index) < count;
}

class Verifier {
public:
  explicit Verifier(const Plan &plan) : plan(plan) {}

  void run() const {
    const Signature &signature = plan.signature;
    require(plan.parameterNames.size() + signature.outs ==
                signature.arguments.size(),
            "its parameters and arguments disagree");
    for (size_t id = 0; id < plan.values.size(); ++id)
      check(plan.values[id], id);
    values(plan.guards);
    for (const Buffer &each : plan.buffers)
      if (each.argument != -1)
        array(each.argument);
    for (const Kernel &kernel : plan.kernels) {
      value(kernel.bytesMoved);
      require(kernel.groupSize > 0 || !plan.target.isGPU(),
              "a kernel has no group size");
    }
    for (const Kernel &kernel : plan.host.kernels)
      value(kernel.bytesMoved);
    for (const Step &step : plan.steps)
      std::visit([this](const auto &each) { check(each); }, step);
    for (const Result &result : plan.results)
      check(result);
  }

private:
  void value(ValueId id) const {
    require(id < plan.values.size(), "it uses a value that is not there");
  }
  void values(const std::vector<ValueId> &ids) const {
    for (ValueId id : ids)
      value(id);
  }
  const Buffer &buffer(BufferId id) const {
    require(id < plan.buffers.size(), "it uses a buffer that is not there");
    return plan.buffers[id];
  }
  const ArgumentType &argument(int64_t index) const {
    require(within(index, plan.signature.arguments.size()),
            "it uses an argument that is not there");
    return plan.signature.arguments[index];
  }
  const ArgumentType &array(int64_t index) const {
    require(argument(index).kind == ArgumentKind::Array,
            "it takes another kind of argument for an array");
    return argument(index);
  }

  void check(const Value &node, size_t id) const {
    auto [first, second, third] = node.inputs;
    switch (node.op) {
    case ExprKind::Constant:
      return;
    case ExprKind::Extent:
    case ExprKind::Stride:
      require(within(second, array(first).rank),
              "it uses an axis that is not there");
      return;
    case ExprKind::Scalar:
      require(argument(first).kind == ArgumentKind::Scalar ||
                  argument(first).kind == ArgumentKind::Weak,
              "it takes another kind of argument for a scalar");
      return;
    case ExprKind::Overlap:
      array(second);
      [[fallthrough]];
    case ExprKind::Address:
      array(first);
      return;
    case ExprKind::Variable:
      require(within(first, maxVariables), "a variable is out of range");
      return;
    default:
      require(exprKindInfo(node.op).operands > 0,
              "a value belongs inside the compiler");
      // The executor reads the unused ones too.
      for (int64_t input : node.inputs)
        require(within(input, id), "a value uses one that comes after it");
    }
  }

  void check(const Check &step) const {
    value(step.condition);
    values(step.message.values);
  }
  void check(const Allocate &step) const {
    check(Release{step.buffer});
    value(step.bytes);
  }
  void check(const Initialize &step) const { check(Release{step.buffer}); }
  void check(const Release &step) const {
    require(buffer(step.buffer).argument < 0,
            "it allocates or releases an argument");
  }
  void check(const HostCall &step) const {
    checkLaunch(step.launch, plan.host.kernels);
    for (const auto *ids : {&step.inputs, &step.outputs})
      for (BufferId id : *ids)
        buffer(id);
  }
  void check(const LibraryCall &step) const {
    require(step.buffers.size() == step.dtypes.size() &&
                accepts(step.routine, step.dtypes, step.sizes.size()),
            "a routine does not take what it is given");
    for (BufferId id : step.buffers)
      require(buffer(id).argument < 0, "a routine is given an argument");
    values(step.sizes);
  }
  void check(const Launch &step) const { checkLaunch(step, plan.kernels); }
  void checkLaunch(const Launch &step,
                   const std::vector<Kernel> &kernels) const {
    require(step.kernel < kernels.size(),
            "it launches a kernel that is not there");
    values({step.units, step.grain});
    for (auto [kind, id] : step.parameters) {
      require(kind != KernelParameter::Kind::LocalBytes ||
                  plan.target.driver == Driver::CUDA,
              "only CUDA takes local_bytes");
      if (kind == KernelParameter::Kind::Buffer ||
          kind == KernelParameter::Kind::BufferOffset)
        buffer(id);
      else
        value(id);
    }
  }
  void check(const Fetch &step) const {
    buffer(step.buffer);
    value(step.offset);
    require(step.bytes <= sizeof(int64_t), "it fetches more than a word");
  }
  void check(const CheckFaults &step) const {
    buffer(step.buffer);
    for (const Message &fault : step.faults)
      values(fault.values);
  }

  void check(const Assign &step) const {
    require(step.variables.size() == step.values.size() &&
                step.references.size() == step.sources.size(),
            "an assignment's two sides differ in length");
    values(step.values);
    for (BufferId reference : step.references)
      check(Release{reference});
    for (BufferId source : step.sources)
      buffer(source);
  }
  void check(const Jump &step) const {
    value(step.unless);
    require(step.to <= plan.steps.size(),
            "it jumps to a step that is not there");
  }

  void check(const Result &result) const {
    if (result.kind == Result::Kind::Scalar) {
      ScalarKind kind = result.dtype.scalar();
      require(kind == ScalarKind::Bool || kind == ScalarKind::Int64 ||
                  kind == ScalarKind::Float64 || kind == ScalarKind::Complex128,
              "a scalar result does not have one of Python's types");
      require(result.words.size() == (kind == ScalarKind::Complex128 ? 2 : 1) ||
                  (result.words.size() == 2 && kind == ScalarKind::Float64),
              "a scalar result has the wrong number of words");
      values(result.words);
      return;
    }
    buffer(result.buffer);
    value(result.offset);
    values(result.shape);
    values(result.strides);
    require(result.shape.size() == result.strides.size() &&
                result.shape.size() <= ARRJIT_MAX_RANK,
            "a result has a bad rank");
  }

  const Plan &plan;
};

} // namespace

void verify(const Plan &plan) { Verifier(plan).run(); }

} // namespace arrjit::plan
