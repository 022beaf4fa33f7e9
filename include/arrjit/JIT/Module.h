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
struct Binding;
struct Probe;

struct Explanation {
  std::string text;
  int kernels = 0;
  int temporaries = 0;
  /// Nothing if it depends on the data.
  std::optional<int64_t> bytesMoved = 0;
  std::string reason;
};

struct Variant {
  uint64_t hash = 0;
  Ref<runtime::Executable> executable;
  Predictions predictions;
  /// Null if it needs nothing of a host.
  std::shared_ptr<const Binding> binding;
};

class Function : public arrjit_function {
public:
  Function(Module &module, std::string name,
           std::vector<arrjit_parameter> parameters)
      : module(module), name(std::move(name)),
        parameters(std::move(parameters)) {}

  /// See arrjit_emit.
  std::string emit(std::string_view kind, const arrjit_emit_options &options);

  Module &module;
  const std::string name;
  const std::vector<arrjit_parameter> parameters;
  std::atomic<int64_t> compilations = 0;

private:
  friend class Invocation;
  friend class Recorder;

  /// Without `wanted`, the latest that checks all its predictions will do.
  bool find(const runtime::Call &call, const Binding *binding,
            const Predictions *wanted, Variant &found);
  /// The code of another variant whose host's answers were the same in words.
  Ref<runtime::Executable> findAlike(const runtime::Call &call,
                                     const Variant &wanted);
  /// Empty if there is none.
  Variant latest();
  std::vector<std::shared_ptr<const Binding>> bindings();
  /// `reason` is empty unless it had to be compiled.
  void insert(const runtime::Call &call, Variant variant, std::string reason);
  std::string lastReason();
  /// Whether the host's integer at that place has ever had another value.
  bool hasChanged(const std::string &place, int64_t value);
  std::shared_ptr<std::recursive_timed_mutex>
  buildMutex(const runtime::Call &call);
  /// Null if the plan does not serve the call.
  Ref<runtime::Executable> load(plan::Plan plan, const runtime::Call &call,
                                std::string_view driverBinary = {}) const;
  runtime::Loader loader(std::string_view driverBinary = {}) const;
  /// `sample` may be null.
  CompileRequest request(const runtime::Call *sample, TargetInfo target) const;
  std::vector<const Function *>
  entriesToEmit(const arrjit_emit_options &options) const;
  std::string emitObject(CompileRequest asked,
                         const arrjit_emit_options &options, bool isHeader,
                         const Supervision &supervision) const;

  // These are guarded by Lock::Variants.
  /// The most recently used first.
  std::vector<Variant> variants;
  std::map<uint64_t, std::weak_ptr<std::recursive_timed_mutex>> building;
  unsigned buildingGeneration = 0;
  std::string reason;
  std::map<std::string, std::optional<int64_t>> integers;
};

class Module : public arrjit_module {
public:
  struct FromIR {};
  struct FromHeader {};

  /// See arrjit_module_create, arrjit_module_declare, arrjit_module_from_ir and
  /// arrjit_module_load.
  Module(std::string_view text, const arrjit_module_options &given);
  Module(FromHeader, std::string_view header,
         const arrjit_module_options &given);
  Module(FromIR, std::string_view text, const arrjit_module_options &given);
  Module(plan::Plan plan, const arrjit_module_options &given);
  ~Module();

  /// An empty name means the last.
  Function &find(std::string_view name);
  /// Empty if the place is not in the program.
  std::string sourceLine(const SourceLocation &location) const;
  /// Adds the lines of one of the host's functions.
  void addSource(const std::string &name, size_t line, std::string_view text);
  bool isScript() const;
  /// Throws a Link error unless some target has this C function.
  void checkLink(const std::string &name) const;

  /// What errors call the text.
  std::string file;
  bool isDeclared = false;
  bool protectArguments = false;
  bool returnViews = false;
  bool realEigenvalues = false;
  bool convertOuts = false;
  bool elementwiseOnly = false;
  CompileOptions options;
  /// Before the functions, so that it outlives their code.
  runtime::Links links;
  /// It has one of these three. A job that is left behind shares its source.
  std::shared_ptr<const Program> program;
  std::shared_ptr<const ProgramIR> ir;
  std::optional<plan::Plan> storedPlan;
  std::deque<Function> functions;

private:
  /// By file and line. Guarded by Lock::Variants.
  std::map<std::pair<std::string, size_t>, std::string> hostLines;
};

/// What the compiler should know about a device.
TargetInfo targetOf(const runtime::Device &device);

/// Lets a call's timeout and `should_stop` end its wait for the compiler.
Supervision supervisionOf(runtime::Supervisor &supervisor);

} // namespace arrjit::jit

#endif // ARRJIT_JIT_MODULE_H
