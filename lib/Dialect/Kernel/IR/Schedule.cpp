// Schedules as `explain` and the `schedule` option spell them.

#include "arrjit/Dialect/Kernel/IR/Schedule.h"
#include "arrjit/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <bit>

namespace arrjit::kernel {
namespace {

struct Number {
  llvm::StringLiteral name;
  std::optional<unsigned> Overrides::*field;
  unsigned most;
  bool isPowerOfTwo = true;
};

constexpr Number numbers[] = {{"width", &Overrides::width, 64},
                              {"threads", &Overrides::threads, 1024},
                              {"steps", &Overrides::steps, 32},
                              {"columns", &Overrides::columns, 32},
                              {"min_blocks", &Overrides::minBlocks, 32, false},
                              {"time_steps", &Overrides::timeSteps, 64, false},
                              {"tile", &Overrides::tile, 65536, false},
                              {"block", &Overrides::block, 1024, false}};

constexpr std::pair<llvm::StringLiteral, std::optional<bool> Overrides::*>
    switches[] = {{"split", &Overrides::split},
                  {"lookback", &Overrides::lookBack},
                  {"streaming", &Overrides::streaming},
                  {"buffered", &Overrides::buffered},
                  {"privatized", &Overrides::privatized},
                  {"triangle", &Overrides::triangle},
                  {"library", &Overrides::library},
                  {"parallel", &Overrides::parallel},
                  {"lift", &Overrides::lift},
                  {"wavefront", &Overrides::wavefront},
                  {"resident", &Overrides::resident},
                  {"host", &Overrides::host},
                  {"grid_stride", &Overrides::gridStride}};

[[noreturn]] void refuse(llvm::StringRef word) {
  std::vector<std::string> choices(skeletonNames.begin(), skeletonNames.end());
  for (const auto &[name, field] : switches)
    choices.push_back("[no]" + name.str());
  for (const Number &number : numbers)
    choices.push_back(number.name.str() + "=N");
  throw Error(ErrorKind::Value,
              "unknown schedule '" + word.str() + "'; the choices are " +
                  llvm::join(choices, ", ") + " and optional");
}

void readWord(llvm::StringRef word, Overrides &overrides) {
  if (const auto *name = llvm::find(skeletonNames, std::string_view(word));
      name != skeletonNames.end()) {
    overrides.skeleton = static_cast<Skeleton>(name - skeletonNames.begin());
    return;
  }
  for (const Number &number : numbers) {
    if (word.split('=').first == number.name) {
      // What is no number stays 0, which is out of range.
      word.split('=').second.getAsInteger(10,
                                          (overrides.*number.field).emplace());
      return;
    }
  }
  for (const auto &[name, field] : switches) {
    if (word == name || word == "no" + name.str()) {
      overrides.*field = word == name;
      return;
    }
  }
  if (word != "optional")
    refuse(word);
  overrides.isOptional = true;
}

} // namespace

Overrides Overrides::parse(std::string_view text) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(text, words, ", ");
  Overrides overrides;
  for (llvm::StringRef word : words)
    readWord(word, overrides);
  if (std::optional<std::string> problem = overrides.findProblem())
    throw Error(ErrorKind::Value, *problem);
  return overrides;
}

std::optional<std::string> Overrides::findProblem() const {
  for (const auto &[name, field, most, isPowerOfTwo] : numbers) {
    unsigned value = (this->*field).value_or(1);
    if (value == 0 || value > most ||
        (isPowerOfTwo && !std::has_single_bit(value)))
      return "the schedule's '" + name.str() + "' needs a " +
             (isPowerOfTwo ? "power of two" : "count") + " up to " +
             std::to_string(most);
  }
  return std::nullopt;
}

std::string Schedule::str() const {
  std::string text(skeletonNames[static_cast<size_t>(skeleton)]);
  for (auto [name, value] :
       {std::pair(" width=", width), std::pair(" threads=", threads),
        std::pair(" steps=", steps), std::pair(" columns=", columns)})
    if (value != 1)
      text += name + std::to_string(value);
  for (auto [name, value] :
       {std::pair(" tile_rows=", tileRows),
        std::pair(" tile_columns=", tileColumns), std::pair(" stages=", stages),
        std::pair(" block=", groupSize), std::pair(" min_blocks=", minBlocks)})
    if (value != 0)
      text += name + std::to_string(value);
  for (auto [name, isOn] :
       {std::pair(" streaming", streaming), std::pair(" buffered", buffered),
        std::pair(" privatized", privatized),
        std::pair(" grid_stride", gridStride), std::pair(" full", full),
        std::pair(" in_registers", inRegisters),
        std::pair(" triangle", triangle)})
    if (isOn)
      text += name;
  return text;
}

} // namespace arrjit::kernel
