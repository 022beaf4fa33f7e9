// arrjit run --expect.

#include "Failure.h"
#include "Inputs.h"
#include "Outcome.h"

namespace arrjit::cli {
namespace {

/// Reads a stored array, given the one that it should equal.
struct Stored {
  std::string label;
  std::function<HostArray(const HostArray &)> read;
};

/// Text has no type of its own, and an empty array's has no shape either.
HostArray readLike(const InputFile &file, const HostArray &actual) {
  std::optional<PngForm> png;
  if (!file.isText() || !file.detail.empty())
    return file.read(png);
  try {
    HostArray array = file.read(png, actual.dtype);
    return array.count() == 0 && actual.count() == 0 ? actual : array;
  } catch (const Failure &) {
    // Numbers of another type are a difference, and not a bad file.
    return file.read(png);
  }
}

} // namespace

void compareWithStored(const Outcome &outcome,
                       const std::vector<NamedFile> &files,
                       const Tolerance &tolerance) {
  std::vector<Stored> results;
  std::vector<std::pair<const NamedArray *, Stored>> pairs;
  bool coversResults = false;
  auto add = [&](const std::string &name, const Stored &stored) {
    if (const NamedArray *argument = outcome.findArgument(name))
      pairs.emplace_back(argument, stored);
    else
      results.push_back(stored);
  };
  for (const auto &[argument, word] : files) {
    InputFile file = InputFile::find(word).value_or(InputFile{word});
    coversResults |= argument.empty();
    if (!file.isArchive() || !file.detail.empty()) {
      add(argument, {word, std::bind_front(readLike, file)});
      continue;
    }
    Archive archive(file.path);
    for (const std::string &name :
         argument.empty() ? archive.names() : std::vector{argument})
      add(name, {file.path + ":" + name,
                 [=](const HostArray &) { return archive.read(name); }});
  }
  if (coversResults && results.size() != outcome.results.size())
    throw Failure(ExitCode::Difference,
                  "the call gives " +
                      counted(outcome.results.size(), "result") +
                      ", but --expect has " + std::to_string(results.size()));
  for (size_t index = results.size(); index-- > 0;)
    pairs.emplace(pairs.begin(), &outcome.results[index], results[index]);

  for (const auto &[actual, stored] : pairs) {
    if (auto found = findDifference(actual->array, stored.read(actual->array),
                                    tolerance))
      throw Failure(ExitCode::Difference, actual->name + found->place + " is " +
                                              found->first + ", but " +
                                              found->second + " in " +
                                              quote(stored.label));
    note(actual->name + ": agrees with " + quote(stored.label) + "\n");
  }
}

} // namespace arrjit::cli
