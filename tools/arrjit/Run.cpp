// arrjit run, and arrjit explain.

#include "Compare.h"
#include "Failure.h"
#include "Formats.h"
#include "Invocation.h"
#include "Strings.h"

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

struct Destination {
  enum class Format : uint8_t { Npy, Png, Text };

  std::string argument; ///< Empty for the next result.
  std::string path;
  Format format = Format::Npy;
};

/// The input image that an output is taken to come from: the one that it saves,
/// or else the one that it replaces, or else the only one.
const Argument *findSourceImage(const Destination &destination,
                                const Invocation &invocation) {
  std::vector<const Argument *> images;
  for (const Argument &argument : invocation.arguments) {
    if (argument.name == destination.argument)
      return argument.png ? &argument : nullptr;
    if (argument.png)
      images.push_back(&argument);
  }
  for (const Argument *image : images)
    if (isSameFile(image->path, destination.path))
      return image;
  return images.size() == 1 ? images.front() : nullptr;
}

void write(const HostArray &array, const Destination &destination,
           const Invocation &invocation, OutputFile &file) {
  if (destination.format == Destination::Format::Npy)
    return writeNpy(array, file);
  if (destination.format == Destination::Format::Text)
    return file.write(formatArray(array, /*abridge=*/false) + "\n");
  const Argument *source = findSourceImage(destination, invocation);
  const PngForm *form = source && source->png ? &*source->png : nullptr;
  bool replaces = form && isSameFile(source->path, destination.path);
  // An array of another type, such as a mask, is not in that colour space.
  if (form && !replaces && form->pixelType() != array.dtype)
    form = nullptr;
  writePng(array, file, form, replaces);
}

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
  invocation.refuseToReplaceCode(destination.path);
  std::string extension = extensionOf(destination.path);
  if (extension == ".npy" || destination.path == "-")
    destination.format = Destination::Format::Npy;
  else if (extension == ".png")
    destination.format = Destination::Format::Png;
  else if (extension == ".txt")
    destination.format = Destination::Format::Text;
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
    if (std::ranges::any_of(destinations, [&](const Destination &earlier) {
          return isSameFile(earlier.path, next.path);
        }))
      throw Failure(ExitCode::Usage,
                    "the output " + quote(next.path) + " is given twice");
    destinations.push_back(next);
  }
  return destinations;
}

void save(const Outcome &outcome, const Invocation &invocation,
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
    write(source->array, destination, invocation, files.add(destination.path));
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
