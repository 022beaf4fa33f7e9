// Programs that compile a variant for each class of call that they meet.

#ifndef ARRJIT_JIT_MODULE_H
#define ARRJIT_JIT_MODULE_H

#include "arrjit/Runtime/Executable.h"
#include "arrjit/Runtime/Links.h"
#include "arrjit/Support/Options.h"
#include "arrjit/Support/Predictions.h"

#include <deque>
#include <map>

struct arrjit_module {};
struct arrjit_function {};

namespace arrjit {
class Program;
class Supervision;
struct CompileRequest;
struct ProgramIR;
} // namespace arrjit

namespace arrjit::jit {

class Module;

struct Explanation {
  std::string text;
  int kernels = 0;
  int temporaries = 0;
  /// Nothing if it depends on the data.
  std::optional<int64_t> bytesMoved = 0;
};

class Function : public arrjit_function {
public:
  Function(Module &module, std::string name,
           std::vector<arrjit_parameter> parameters)
      : module(module), name(std::move(name)),
        parameters(std::move(parameters)) {}

  runtime::Results run(runtime::Call &call);
  /// The variant that `call` would try first, compiled now if there is none.
  Ref<runtime::Executable> variantFor(runtime::Call &call) {
    return variantFor(call, nullptr).executable;
  }

  Explanation explain(runtime::Call &call);
  /// See arrjit_emit.
  std::string emit(std::string_view kind, const arrjit_emit_options &options);

  Module &module;
  const std::string name;
  const std::vector<arrjit_parameter> parameters;
  std::atomic<int64_t> compilations = 0;

private:
  struct Variant {
    uint64_t hash;
    Ref<runtime::Executable> executable;
    Predictions predictions;
  };

  /// Without `wanted`, the latest that checks all its predictions will do.
  Variant variantFor(runtime::Call &call, const Predictions *wanted);
  std::optional<Variant> find(const runtime::Call &call,
                              const Predictions *wanted);
  void insert(Variant variant);
  std::shared_ptr<std::recursive_timed_mutex> buildMutex(uint64_t hash);
  Ref<runtime::Executable> build(const runtime::Call &call,
                                 const Predictions &predictions,
                                 const Supervision &supervision);
  /// Null if the plan does not serve the call.
  Ref<runtime::Executable> load(plan::Plan plan, const runtime::Call &call,
                                std::string_view driverBinary = {}) const;
  runtime::Loader loader(std::string_view driverBinary = {}) const;
  /// `sample` may be null.
  CompileRequest request(const runtime::Call *sample, TargetInfo target) const;
  std::string emitObject(CompileRequest asked,
                         const arrjit_emit_options &options, bool isHeader,
                         const Supervision &supervision) const;

  // These three are guarded by Lock::Variants.
  /// The most recently used first.
  std::vector<Variant> variants;
  std::map<uint64_t, std::weak_ptr<std::recursive_timed_mutex>> building;
  unsigned buildingGeneration = 0;
};

class Module : public arrjit_module {
public:
  struct FromIR {};

  /// See arrjit_module_create, arrjit_module_from_ir and arrjit_module_load.
  Module(std::string_view text, const arrjit_module_options &given);
  Module(FromIR, std::string_view text, const arrjit_module_options &given);
  Module(plan::Plan plan, const arrjit_module_options &given);
  ~Module();

  /// An empty name means the last.
  Function &find(std::string_view name);
  /// Empty if the place is not in the program.
  std::string sourceLine(const SourceLocation &location) const;
  bool isScript() const;

  /// What errors call the text.
  std::string file;
  bool protectArguments = false;
  bool returnViews = false;
  bool realEigenvalues = false;
  CompileOptions options;
  /// Before the functions, so that it outlives their code.
  runtime::Links links;
  /// It has one of these three. A job that is left behind shares its source.
  std::shared_ptr<const Program> program;
  std::shared_ptr<const ProgramIR> ir;
  std::optional<plan::Plan> storedPlan;
  std::deque<Function> functions;
};

/// What the compiler should know about a device.
TargetInfo targetOf(const runtime::Device &device);

/// Lets a call's timeout and `should_stop` end its wait for the compiler.
Supervision supervisionOf(runtime::Supervisor &supervisor);

} // namespace arrjit::jit

#endif // ARRJIT_JIT_MODULE_H
