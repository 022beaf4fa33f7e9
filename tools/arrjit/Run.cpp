// arrjit run, and arrjit explain.

#include "Failure.h"
#include "Files.h"
#include "Inputs.h"
#include "Outcome.h"
#include "Strings.h"

#include <future>

namespace arrjit::cli {
namespace {

/// Ends the command if it is still in this scope after some seconds. A call's
/// own timeout would not end a GPU's kernel, or a C function.
class Deadline {
public:
  explicit Deadline(const OptionalText &seconds) {
    if (seconds)
      watcher =
          std::thread(watch, parse(*seconds), *seconds, finished.get_future());
  }
  Deadline(const Deadline &) = delete;
  ~Deadline() {
    finished.set_value();
    if (watcher.joinable())
      watcher.join();
  }

private:
  static double parse(const std::string &text) {
    // More would overflow the clock.
    constexpr double mostSeconds = 1e9;
    double seconds = parseNumber<double>(text).value_or(0);
    if (!(seconds > 0))
      throw Failure(ExitCode::Usage,
                    "--timeout takes a number of seconds above 0, not " +
                        quote(text));
    return std::min(seconds, mostSeconds);
  }

  static void watch(double seconds, const std::string &text,
                    const std::future<void> &finished) {
    if (finished.wait_for(std::chrono::duration<double>(seconds)) ==
        std::future_status::timeout)
      exitAtOnce(
          {ExitCode::Timeout, "the run passed its timeout of " + text + " s"});
  }

  std::promise<void> finished;
  std::thread watcher;
};

Outcome execute(const Invocation &invocation, const Device &device) {
  Results results =
      invocation.function.call(invocation.values(), {.device = device.get()});
  Outcome outcome;
  for (size_t index = 0; index < results.size(); ++index)
    outcome.results.push_back(
        {results.isTuple() ? "result " + std::to_string(index) : "result",
         resultArray(results, index)});
  for (const Argument &argument : invocation.arguments)
    if (argument.array)
      outcome.arguments.push_back({argument.name, *argument.array});
  return outcome;
}

Outcome executeOnCopies(Invocation invocation, const Device &device) {
  for (Argument &argument : invocation.arguments)
    if (argument.array)
      argument = Argument::of(argument.name, argument.array->copy());
  return execute(invocation, device);
}

std::optional<double> parseTolerance(const std::string &option,
                                     const OptionalText &text, bool checks) {
  if (!text)
    return std::nullopt;
  if (!checks)
    throw Failure(ExitCode::Usage, option + " needs --check or --expect");
  std::optional<double> number = parseNumber<double>(*text);
  if (!(number >= 0))
    throw Failure(ExitCode::Usage,
                  option + " takes a number from 0 up, not " + quote(*text));
  return number;
}

Outcome executeAndCheck(const Invocation &invocation, const Device &device,
                        const Tolerance &tolerance) {
  std::string reference = device.info().target;
  Outcome expected = executeOnCopies(invocation, device);
  bool compared = false;
  for (const arrjit_device_info &info : devices()) {
    std::string target = info.target;
    if (!info.available)
      note(target + ": not run: " + info.reason + "\n");
    if (!info.available || target == reference)
      continue;
    Outcome actual = executeOnCopies(invocation, Device(target));
    for (auto part : {&Outcome::results, &Outcome::arguments}) {
      for (size_t index = 0; index < (expected.*part).size(); ++index) {
        const NamedArray &ours = (expected.*part)[index];
        if (auto found = findDifference(
                ours.array, (actual.*part).at(index).array, tolerance))
          throw Failure(ExitCode::Difference,
                        ours.name + found->place + " is " + found->first +
                            " on " + reference + ", but " + found->second +
                            " on " + target);
      }
    }
    note(target + ": agrees with " + reference + "\n");
    compared = true;
  }
  if (!compared)
    throw Failure(ExitCode::Unavailable,
                  "there is nothing to compare " + reference +
                      " with; 'arrjit devices' says what is missing");
  return expected;
}

} // namespace

void runCommand(const Options &options) {
  bool compares = options.check || !options.expected.empty();
  Tolerance tolerance = {
      parseTolerance("--rtol", options.relativeTolerance, compares),
      parseTolerance("--atol", options.absoluteTolerance, compares)
          .value_or(0)};
  std::optional<Deadline> deadline(std::in_place, options.timeout);
  Device device = openDevice(options.target);
  Invocation invocation = Invocation::load(options);
  std::vector<NamedFile> expected;
  for (const std::string &word : options.expected) {
    expected.push_back(NamedFile::parse("--expect", word, invocation));
    if (std::optional<InputFile> file = InputFile::find(expected.back().path))
      invocation.keptPaths.push_back(file->path);
  }
  std::vector<NamedFile> destinations = parseDestinations(options, invocation);
  Outcome outcome = options.check
                        ? executeAndCheck(invocation, device, tolerance)
                        : execute(invocation, device);
  // From here on, ending at once could leave a temporary file.
  deadline.reset();
  compareWithStored(outcome, expected, tolerance);
  if (destinations.empty())
    show(outcome);
  else
    save(outcome, invocation, destinations);
}

void explainCommand(const Options &options) {
  Device device = openDevice(options.target);
  Invocation invocation = Invocation::load(options);
  print(
      invocation.function.explain(invocation.values(), {.device = device.get()})
          .text);
}

} // namespace arrjit::cli
