// arrjit bench.

#include "Failure.h"
#include "Files.h"
#include "Invocation.h"
#include "Platform.h"
#include "Strings.h"

#include <chrono>
#include <cstdlib>
#include <span>

#include <nlohmann/json.hpp>

namespace arrjit::cli {
namespace {

// With no --repeat: enough for a steady median, and short enough to wait for.
constexpr size_t leastRuns = 5;
constexpr double leastSeconds = 1;
constexpr double progressInterval = 0.25;

using Work = std::function<void()>;

double secondsTaken(const Work &work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

struct Timing {
  size_t runs = 0;
  double median = 0;
  double best = 0;
};

Timing measure(const std::string &label, std::optional<size_t> repeat,
               const Work &work) {
  bool showsProgress = isTerminal(stderr);
  work();
  std::vector<double> times;
  double total = 0, shownAt = 0;
  while (repeat ? times.size() < *repeat
                : times.size() < leastRuns || total < leastSeconds) {
    total += times.emplace_back(secondsTaken(work));
    if (showsProgress && total - shownAt > progressInterval) {
      note("\r" + label + ": " + counted(times.size(), "run") +
           (repeat ? " of " + std::to_string(*repeat) : ""));
      shownAt = total;
    }
  }
  if (shownAt > 0)
    note("\r\033[K");
  std::sort(times.begin(), times.end());
  return {times.size(), times[times.size() / 2], times.front()};
}

/// A copy that reads and writes `bytes` in all.
Timing measureCopy(const Device &device, int64_t bytes,
                   std::optional<size_t> repeat) {
  std::vector<uint8_t> ones((bytes + 1) / 2, 1);
  Array source = Array::copy(ones, device);
  return measure("copy", repeat, [&] {
    Array copy = Array::copy(source.view(), device);
    device.synchronize();
  });
}

/// That of the median call among a few.
Profile measureSteps(const Function &function, const std::vector<Value> &values,
                     const arrjit_call_options &options, size_t runs) {
  std::vector<Profile> profiles(std::min(runs, leastRuns));
  for (Profile &profile : profiles)
    profile = function.profile(values, options);
  std::ranges::sort(profiles, {}, [](auto &each) { return each->seconds; });
  return std::move(profiles[profiles.size() / 2]);
}

struct Figures {
  double compileSeconds = 0;
  Explanation call;
  Timing run;
  std::optional<Timing> copy; ///< If the bytes moved are known.
  Profile profile;

  double gigabytesPerSecond(const Timing &timing) const {
    return static_cast<double>(call.bytesMoved) / 1e9 / timing.median;
  }
};

std::string formatFixed(double number) {
  char digits[32];
  std::snprintf(digits, sizeof digits, "%.*f", number < 100 ? 2 : 0, number);
  return digits;
}

std::string formatSeconds(double seconds) {
  if (seconds < 1e-3)
    return formatFixed(seconds * 1e6) + " us";
  return seconds < 1 ? formatFixed(seconds * 1e3) + " ms"
                     : formatFixed(seconds) + " s";
}

std::string asText(const Figures &figures, const arrjit_device_info &device) {
  auto row = [&](const Timing &timing) {
    std::string text = formatSeconds(timing.median);
    if (figures.copy)
      text += ", " + formatFixed(figures.gigabytesPerSecond(timing)) + " GB/s";
    return text + " (median of " + std::to_string(timing.runs) + "; best " +
           formatSeconds(timing.best) + ")\n";
  };
  return std::string("target   ") + device.target + ", " + device.name +
         "\ncompile  " + formatSeconds(figures.compileSeconds) + ", " +
         counted(figures.call.kernels, "kernel") + "\nrun      " +
         row(figures.run) +
         (figures.copy ? "copy     " + row(*figures.copy) : "") +
         (figures.profile ? std::string("\n") + figures.profile->text : "");
}

using JSON = nlohmann::ordered_json;

JSON stepsOf(const arrjit_profile &profile) {
  JSON steps = JSON::array();
  for (const auto &step : std::span(profile.steps, profile.step_count)) {
    JSON lines = JSON::array();
    for (const auto &line : std::span(step.lines, step.line_count))
      lines.push_back(
          {{"file", line.file}, {"line", line.number}, {"text", line.text}});
    double gigabytes = static_cast<double>(step.bytes) / 1e9;
    steps.push_back({{"name", step.name},
                     {"runs", step.runs},
                     {"seconds", step.seconds},
                     {"bytes", step.bytes},
                     {"gb_per_second",
                      step.bytes > 0 ? JSON(gigabytes / step.seconds) : JSON()},
                     {"lines", lines}});
  }
  return steps;
}

std::string asJSON(const Figures &figures, const arrjit_device_info &device) {
  auto rate = [&](const Timing &timing) {
    return figures.copy ? JSON(figures.gigabytesPerSecond(timing)) : JSON();
  };
  int64_t bytes = figures.call.bytesMoved;
  JSON json = {{"target", device.target},
               {"device", device.name},
               {"compile_seconds", figures.compileSeconds},
               {"runs", figures.run.runs},
               {"median_seconds", figures.run.median},
               {"best_seconds", figures.run.best},
               {"kernels", figures.call.kernels},
               {"bytes", bytes < 0 ? JSON() : JSON(bytes)},
               {"gb_per_second", rate(figures.run)},
               {"copy_gb_per_second", rate(figures.copy.value_or(Timing()))}};
  if (figures.profile)
    json["profile"] = stepsOf(*figures.profile);
  return json.dump(2, ' ', false, JSON::error_handler_t::replace) + "\n";
}

std::optional<size_t> parseRepeat(const OptionalText &text) {
  if (!text)
    return std::nullopt;
  std::optional<size_t> count = parseNumber<size_t>(*text);
  if (count < 1U)
    throw Failure(ExitCode::Usage,
                  "--repeat takes a count from 1 up, not " + quote(*text));
  return count;
}

} // namespace

void benchCommand(const Options &options) {
  // A hit in the disk cache would hide the time that compiling takes.
  setEmptyVariable("ARRJIT_CACHE_DIR");
  std::optional<size_t> repeat = parseRepeat(options.repeat);
  Device device = openDevice(options.target);
  Invocation invocation = Invocation::load(options);
  std::vector<Value> values = invocation.values();
  std::vector<Array> resident;
  for (size_t index = 0; index < values.size(); ++index)
    if (const auto &array = invocation.arguments[index].array)
      values[index] = resident.emplace_back(Array::copy(array->view(), device));

  const Function &function = invocation.function;
  arrjit_call_options onDevice = {.device = device.get()};
  Figures figures;
  figures.compileSeconds =
      secondsTaken([&] { figures.call = function.explain(values, onDevice); });
  figures.run = measure("run", repeat, [&] {
    Results results = function.call(values, onDevice);
    device.synchronize();
  });
  if (options.profile)
    figures.profile =
        measureSteps(function, values, onDevice, figures.run.runs);
  if (figures.call.bytesMoved > 0)
    figures.copy = measureCopy(device, figures.call.bytesMoved, repeat);
  print(options.json ? asJSON(figures, device.info())
                     : asText(figures, device.info()));
}

} // namespace arrjit::cli
