// Schedules as the IR, `explain` and the `schedule` option spell them.

#include "arrjit/Schedule/Schedule.h"
#include "arrjit/Support/Error.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace arrjit {
namespace {

constexpr std::array<std::string_view, 9> skeletonNames = {
    "map",    "spread", "strips",  "tiled", "row",
    "column", "serial", "product", "staged"};

bool readNumber(std::string_view word, std::string_view name, unsigned most,
                std::optional<unsigned> &number, bool isAny = false) {
  if (!word.starts_with(name))
    return false;
  unsigned value = 0;
  auto [end, error] =
      std::from_chars(word.begin() + name.size(), word.end(), value);
  if (end != word.end() || value == 0 || value > most ||
      !(isAny || std::has_single_bit(value)))
    throw Error(ErrorKind::Value, "the schedule's '" + std::string(word) +
                                      "' needs a " +
                                      (isAny ? "count" : "power of two") +
                                      " up to " + std::to_string(most));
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
           !readNumber(word, "abreast=", 32, forced.abreast) &&
           !readNumber(word, "block=", 1024, forced.block, /*isAny=*/true) &&
           !readNumber(word, "resident=", 32, forced.resident,
                       /*isAny=*/true) &&
           !readSwitch(word, "binned", forced.binned) &&
           !readSwitch(word, "split", forced.split) &&
           !readSwitch(word, "carry", forced.carry) &&
           !readSwitch(word, "strided", forced.strided) &&
           !readSwitch(word, "buffered", forced.buffered) &&
           !readSwitch(word, "streaming", forced.streaming))
    throw Error(
        ErrorKind::Value,
        "unknown schedule '" + std::string(word) +
            "'; the choices are map, spread, strips, tiled, row, column, "
            "serial, product, staged, [no]split, [no]carry, [no]binned, "
            "[no]streaming, [no]buffered, strided, width=N, threads=N, "
            "steps=N, abreast=N, block=N and resident=N");
}

void forEachWord(std::string_view text, auto read) {
  while (!text.empty()) {
    std::string_view word = text.substr(0, text.find_first_of(", "));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (!word.empty())
      read(word);
  }
}

} // namespace

Forced Forced::parse(std::string_view text) {
  Forced forced;
  forEachWord(text, [&](std::string_view word) { readWord(word, forced); });
  return forced;
}

std::string Schedule::str() const {
  std::string text(skeletonNames[static_cast<size_t>(skeleton)]);
  for (auto [name, value] :
       {std::pair(" width=", width), std::pair(" threads=", threads),
        std::pair(" steps=", steps), std::pair(" abreast=", abreast)})
    if (value != 1)
      text += name + std::to_string(value);
  if (block > 0)
    text += " block=" + std::to_string(block);
  if (resident > 0)
    text += " resident=" + std::to_string(resident);
  for (auto [name, isOn] :
       {std::pair(" streaming", streaming), std::pair(" buffered", buffered),
        std::pair(" binned", binned), std::pair(" strided", strided),
        std::pair(" full", full), std::pair(" held", held)})
    if (isOn)
      text += name;
  return text;
}

Schedule Schedule::parse(std::string_view text) {
  Forced parts;
  // These follow from facts about the call, so nobody may force them.
  std::optional<bool> held, full;
  forEachWord(text, [&](std::string_view word) {
    if (!readSwitch(word, "held", held) && !readSwitch(word, "full", full) &&
        !readNumber(word, "steps=", 32, parts.steps, /*isAny=*/true))
      readWord(word, parts);
  });
  return {.skeleton = parts.skeleton.value_or(Skeleton::Map),
          .width = parts.width.value_or(1),
          .threads = parts.threads.value_or(1),
          .steps = parts.steps.value_or(1),
          .abreast = parts.abreast.value_or(1),
          .held = held.value_or(false),
          .streaming = parts.streaming.value_or(false),
          .buffered = parts.buffered.value_or(false),
          .full = full.value_or(false),
          .block = parts.block.value_or(0),
          .strided = parts.strided.value_or(false),
          .resident = parts.resident.value_or(0),
          .binned = parts.binned.value_or(false)};
}

} // namespace arrjit
