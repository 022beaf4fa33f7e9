// One call of a function: finds the variant that serves it, or compiles one,
// and has the host do what that variant leaves to it.

#ifndef ARRJIT_JIT_INVOCATION_H
#define ARRJIT_JIT_INVOCATION_H

#include "arrjit/JIT/Module.h"
#include "arrjit/Support/Binding.h"

namespace arrjit::jit {

class Recorder;

class Invocation final : private runtime::HostService {
public:
  /// Refers to the arguments.
  Invocation(Function &function, std::span<const arrjit_value> given,
             const arrjit_call_options &options);
  ~Invocation() override;

  runtime::Results run();
  runtime::Results infer();
  Explanation explain();
  /// What to compile in order to emit the code for this call.
  CompileRequest requestToEmit(TargetInfo target, bool isWhole);

  /// Chooses the variant that the call would try first, and compiles it if
  /// there is none. Without `wanted`, any that checks its predictions will do.
  void select(const Predictions *wanted = nullptr);

  Function &function;
  /// These two are what select() has chosen.
  std::optional<runtime::Call> call;
  Variant variant;

private:
  friend class Recorder;

  // Invocation.cpp
  bool find(const Predictions *wanted);
  bool find(const std::shared_ptr<const Binding> &binding,
            const Predictions *wanted);
  /// Makes `call`, with the hidden arguments among the `answers`.
  void assemble(const Binding *binding);
  void build(const Predictions &predictions, const Supervision &supervision);
  void compileVariant(CompileRequest asked, const Supervision &supervision);
  /// Looks in memory and on disk. Gives the key to store the plan under.
  std::string findPlan(const CompileRequest &asked);
  std::string whyCompiled();

  // Binding.cpp
  [[noreturn]] void failInHost() const;
  void *objectOf(AnswerId id) const;
  arrjit_answer ask(const Probe &check);
  /// Asks a binding's questions again. Gives the first that is answered
  /// otherwise, or null.
  const Probe *replay(const Binding &binding);

  // Recipes.cpp
  class Assembler;
  void finish(arrjit_results &results, bool withStores);
  void serve(std::span<char *const> arrays,
             std::span<const int64_t> words) override;

  std::span<const arrjit_value> given;
  arrjit_call_options options;
  /// The same, with an out for each result.
  arrjit_call_options padded;
  const arrjit_host *host;
  std::chrono::steady_clock::time_point started;

  std::span<arrjit_answer> answers;
  std::optional<Scratch<arrjit_answer, 24>> replayed;
  /// Holds the answers instead, after a compilation.
  std::shared_ptr<Recorder> recorder;
  std::optional<Scratch<arrjit_value, 16>> values;
  std::optional<Scratch<int32_t, 16>> publicNumbers;
  /// The host's objects that the run has made. See Recipe::Op::Keep.
  std::vector<void *> kept;
};

} // namespace arrjit::jit

#endif // ARRJIT_JIT_INVOCATION_H
