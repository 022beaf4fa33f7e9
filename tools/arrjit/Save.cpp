// Saving and printing what a call gave.

#include "Failure.h"
#include "Formats.h"
#include "Npz.h"
#include "Outcome.h"

namespace arrjit::cli {
namespace {

bool isArchive(const NamedFile &file) {
  return extensionOf(file.path) == ".npz";
}

/// The input image that an output is taken to come from: the one that it saves,
/// or else the one that it replaces, or else the only one.
const Argument *findSourceImage(const NamedFile &destination,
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

void write(const HostArray &array, const NamedFile &destination,
           const Invocation &invocation, OutputFile &file) {
  if (extensionOf(destination.path) == ".txt")
    return file.write(formatArray(array, /*abridge=*/false) + "\n");
  if (extensionOf(destination.path) != ".png")
    return writeNpy(array, file);
  const Argument *source = findSourceImage(destination, invocation);
  const PngForm *form = source && source->png ? &*source->png : nullptr;
  bool replaces = form && isSameFile(source->path, destination.path);
  // An array of another type, such as a mask, is not in that colour space.
  if (form && !replaces && form->pixelType() != array.dtype)
    form = nullptr;
  writePng(array, file, form, replaces);
}

/// The arrays of each destination. Results have the names of numpy.savez.
std::vector<std::vector<NamedArray>>
distribute(const Outcome &outcome, const std::vector<NamedFile> &destinations) {
  size_t wanted = std::ranges::count(destinations, "", &NamedFile::argument);
  bool takesAll =
      wanted == 1 &&
      isArchive(*std::ranges::find(destinations, "", &NamedFile::argument));
  if (wanted != 0 && wanted != outcome.results.size() && !takesAll)
    throw Failure(
        ExitCode::Usage,
        "the call gives " + counted(outcome.results.size(), "result") +
            ", but -o names " + counted(wanted, "file") +
            (outcome.results.empty() ? "; -o NAME=FILE saves an argument"
                                     : ""));
  std::vector<std::vector<NamedArray>> shares;
  auto next = outcome.results.begin();
  for (const NamedFile &destination : destinations) {
    std::vector<NamedArray> &share = shares.emplace_back();
    if (!destination.argument.empty())
      share = {*outcome.findArgument(destination.argument)};
    else if (outcome.results.empty())
      share = outcome.arguments;
    else
      do
        share.push_back({"arr_" + std::to_string(share.size()), next++->array});
      while (takesAll && next != outcome.results.end());
  }
  return shares;
}

} // namespace

NamedFile NamedFile::parse(const std::string &option, const std::string &word,
                           const Invocation &invocation) {
  size_t equals = word.find('=');
  for (const Argument &argument : invocation.arguments) {
    if (equals == std::string::npos || argument.name != word.substr(0, equals))
      continue;
    if (!argument.array)
      throw Failure(ExitCode::Usage, quote(argument.name) +
                                         " is not an array, so " + option +
                                         " cannot take it");
    return {argument.name, word.substr(equals + 1)};
  }
  return {.path = word};
}

std::vector<NamedFile> parseDestinations(const Options &options,
                                         const Invocation &invocation) {
  constexpr std::array extensions = {".npy", ".npz", ".png", ".txt"};
  std::vector<NamedFile> destinations;
  for (const std::string &word : options.outputs) {
    NamedFile next = NamedFile::parse("-o", word, invocation);
    refuseTerminal(next.path);
    invocation.refuseToReplaceInput(next.path);
    if (next.path != "-" &&
        std::ranges::count(extensions, extensionOf(next.path)) == 0)
      throw Failure(ExitCode::Usage,
                    "the output " + quote(next.path) +
                        " must end in .npz, .npy, .png or .txt");
    if (std::ranges::any_of(destinations, [&](const NamedFile &earlier) {
          return isSameFile(earlier.path, next.path) &&
                 !(isArchive(next) && isArchive(earlier) &&
                   earlier.argument != next.argument);
        }))
      throw Failure(ExitCode::Usage,
                    "the output " + quote(next.path) + " is given twice");
    destinations.push_back(next);
  }
  return destinations;
}

void save(const Outcome &outcome, const Invocation &invocation,
          const std::vector<NamedFile> &destinations) {
  std::vector<std::vector<NamedArray>> shares =
      distribute(outcome, destinations);
  OutputFiles files;
  for (size_t index = 0; index < shares.size(); ++index) {
    const NamedFile &destination = destinations[index];
    std::vector<NamedArray> &share = shares[index];
    if (!isArchive(destination)) {
      write(share.front().array, destination, invocation,
            files.add(destination.path));
      continue;
    }
    // The first mention of an archive takes the arrays of the later ones.
    auto isSame = [&](const NamedFile &other) {
      return isSameFile(other.path, destination.path);
    };
    if (std::ranges::any_of(std::span(destinations).first(index), isSame))
      continue;
    for (size_t later = index + 1; later < shares.size(); ++later)
      if (isSame(destinations[later]))
        share.insert(share.end(), shares[later].begin(), shares[later].end());
    for (const NamedArray &each : share)
      if (std::ranges::count(share, each.name, &NamedArray::name) > 1)
        throw Failure(ExitCode::Usage, quote(destination.path) +
                                           " would have two arrays named " +
                                           quote(each.name));
    writeNpz(share, files.add(destination.path));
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

} // namespace arrjit::cli
