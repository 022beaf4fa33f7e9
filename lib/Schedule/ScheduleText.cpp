// Schedules as the IR, `explain` and the `schedule` option spell them.

#include "arrjit/Schedule/Schedule.h"
#include "arrjit/Support/Error.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace arrjit {
namespace {

constexpr std::array<std::string_view, 7> skeletonNames = {
    "map", "spread", "tiled", "row", "column", "serial", "product"};

bool readNumber(std::string_view word, std::string_view name, unsigned most,
                std::optional<unsigned> &number) {
  if (!word.starts_with(name))
    return false;
  unsigned value = 0;
  auto [end, error] =
      std::from_chars(word.begin() + name.size(), word.end(), value);
  if (end != word.end() || !std::has_single_bit(value) || value > most)
    throw Error(ErrorKind::Value, "the schedule's '" + std::string(word) +
                                      "' needs a power of two up to " +
                                      std::to_string(most));
  number = value;
  return true;
}

bool readSwitch(std::string_view word, const std::string &name,
                std::optional<bool> &setting) {
  if (word != name && word != "no" + name)
    return false;
  setting = word == name;
  return true;
}

void readWord(std::string_view word, Forced &forced) {
  const auto *name = std::ranges::find(skeletonNames, word);
  if (name != skeletonNames.end())
    forced.skeleton = static_cast<Skeleton>(name - skeletonNames.begin());
  else if (!readNumber(word, "width=", 64, forced.width) &&
           !readNumber(word, "threads=", 1024, forced.threads) &&
           !readNumber(word, "steps=", 32, forced.steps) &&
           !readSwitch(word, "split", forced.split) &&
           !readSwitch(word, "streaming", forced.streaming))
    throw Error(
        ErrorKind::Value,
        "unknown schedule '" + std::string(word) +
            "'; the choices are map, spread, tiled, row, column, "
            "serial, product, split, nosplit, streaming, nostreaming, width=N, "
            "threads=N and steps=N");
}

constexpr std::string_view heldSuffix = " held";

} // namespace

Forced Forced::parse(std::string_view text) {
  Forced forced;
  while (!text.empty()) {
    std::string_view word = text.substr(0, text.find_first_of(", "));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (!word.empty())
      readWord(word, forced);
  }
  return forced;
}

std::string Schedule::str() const {
  std::string text(skeletonNames[static_cast<size_t>(skeleton)]);
  for (auto [name, value] :
       {std::pair(" width=", width), std::pair(" threads=", threads),
        std::pair(" steps=", steps)})
    if (value != 1)
      text += name + std::to_string(value);
  if (streaming)
    text += " streaming";
  if (held)
    text += heldSuffix;
  return text;
}

Schedule Schedule::parse(std::string_view text) {
  // This one is a fact about the call, so nobody may force it.
  bool held = text.ends_with(heldSuffix);
  Forced parts = Forced::parse(
      text.substr(0, text.size() - (held ? heldSuffix.size() : 0)));
  return {parts.skeleton.value_or(Skeleton::Map),
          parts.width.value_or(1),
          parts.threads.value_or(1),
          parts.steps.value_or(1),
          held,
          parts.streaming.value_or(false)};
}

} // namespace arrjit
