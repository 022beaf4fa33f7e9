// arrjit run, and arrjit explain.

#include "Compare.h"
#include "Failure.h"
#include "Formats.h"
#include "Invocation.h"
#include "Literal.h"

namespace arrjit::cli {
namespace {

struct NamedArray {
  std::string name;
  HostArray array;
};

/// All that a call leaves behind.
struct Outcome {
  std::vector<NamedArray> results;
  std::vector<NamedArray> arguments;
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
    throw Failure(ExitCode::Usage, option + " needs --check");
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

void writeText(const HostArray &array, OutputFile &file) {
  file.write(formatArray(array, /*abridge=*/false) + "\n");
}

struct Destination {
  std::string argument; ///< Empty for the next result.
  std::string path;
  void (*write)(const HostArray &, OutputFile &) = nullptr;
};

Destination parseDestination(const std::string &word,
                             const Invocation &invocation) {
  Destination destination = {.path = word};
  size_t equals = word.find('=');
  for (const Argument &argument : invocation.arguments) {
    if (equals == std::string::npos || argument.name != word.substr(0, equals))
      continue;
    if (!argument.array)
      throw Failure(ExitCode::Usage,
                    quote(argument.name) +
                        " is not an array, so -o cannot save it");
    destination = {argument.name, word.substr(equals + 1)};
  }
  refuseTerminal(destination.path);
  std::string extension = extensionOf(destination.path);
  if (extension == ".npy" || destination.path == "-")
    destination.write = writeNpy;
  else if (extension == ".png")
    destination.write = writePng;
  else if (extension == ".txt")
    destination.write = writeText;
  else
    throw Failure(ExitCode::Usage, "the output " + quote(destination.path) +
                                       " must end in .npy, .png or .txt");
  return destination;
}

std::vector<Destination> parseDestinations(const Options &options,
                                           const Invocation &invocation) {
  std::vector<Destination> destinations;
  for (const std::string &word : options.outputs) {
    Destination next = parseDestination(word, invocation);
    if (next.path != "-" &&
        std::ranges::count(destinations, next.path, &Destination::path))
      throw Failure(ExitCode::Usage,
                    "the output " + quote(next.path) + " is given twice");
    destinations.push_back(next);
  }
  return destinations;
}

void save(const Outcome &outcome,
          const std::vector<Destination> &destinations) {
  size_t wanted = std::ranges::count(destinations, "", &Destination::argument);
  if (wanted != 0 && wanted != outcome.results.size())
    throw Failure(
        ExitCode::Usage,
        "the call gives " + counted(outcome.results.size(), "result") +
            ", but -o names " + counted(wanted, "file") +
            (outcome.results.empty() ? "; -o NAME=FILE saves an argument"
                                     : ""));
  OutputFiles files;
  auto nextResult = outcome.results.begin();
  for (const Destination &destination : destinations) {
    auto source =
        destination.argument.empty()
            ? nextResult++
            : std::ranges::find(outcome.arguments, destination.argument,
                                &NamedArray::name);
    destination.write(source->array, files.add(destination.path));
  }
  files.publish();
}

void show(const Outcome &outcome) {
  for (const NamedArray &result : outcome.results)
    print(formatArray(result.array, /*abridge=*/true) + "\n");
  if (!outcome.results.empty())
    return;
  for (const auto &[name, array] : outcome.arguments)
    print(name + (array.shape.size() > 1 ? " =\n" : " = ") +
          formatArray(array, /*abridge=*/true) + "\n");
}

} // namespace

void runCommand(const Options &options) {
  Tolerance tolerance = {
      parseTolerance("--rtol", options.relativeTolerance, options.check),
      parseTolerance("--atol", options.absoluteTolerance, options.check)
          .value_or(0)};
  Device device = openDevice(options.target);
  Invocation invocation = Invocation::load(options);
  std::vector<Destination> destinations =
      parseDestinations(options, invocation);
  Outcome outcome = options.check
                        ? executeAndCheck(invocation, device, tolerance)
                        : execute(invocation, device);
  if (destinations.empty())
    show(outcome);
  else
    save(outcome, destinations);
}

void explainCommand(const Options &options) {
  Device device = openDevice(options.target);
  Invocation invocation = Invocation::load(options);
  print(
      invocation.function.explain(invocation.values(), {.device = device.get()})
          .text);
}

} // namespace arrjit::cli
