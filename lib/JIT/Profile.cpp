#include "arrjit/JIT/Profile.h"

#include "StepText.h"

#include "llvm/Support/FormatVariadic.h"

namespace arrjit::jit {
namespace {

std::string tableOf(const arrjit_profile &profile, const std::string &title) {
  constexpr const char *columns = "{0,10} {1,6} {2,8} {3,7}  {4}\n";
  auto fixed = [](const char *format, double number) {
    return llvm::formatv(format, number).str();
  };
  std::string text = title + fixed(": {0:F3} ms\n", profile.seconds * 1e3);
  text += llvm::formatv(columns, "ms", "share", "GB/s", "runs", "step");
  for (const auto &step : std::span(profile.steps, profile.step_count)) {
    double share = profile.seconds > 0 ? step.seconds / profile.seconds : 0;
    double gigabytes = static_cast<double>(step.bytes) / 1e9;
    text += llvm::formatv(columns, fixed("{0:F3}", step.seconds * 1e3),
                          fixed("{0:P0}", share),
                          step.bytes > 0 && step.seconds > 0
                              ? fixed("{0:F2}", gigabytes / step.seconds)
                              : "",
                          step.runs, step.name);
    for (const auto &line : std::span(step.lines, step.line_count))
      text +=
          llvm::formatv(columns, "", "", "", "",
                        "  " + quoteLine(line.file, line.number, line.text));
  }
  if (profile.is_first_run)
    text += "note: this was the code's first run, so its times include warming "
            "up\n";
  return text;
}

} // namespace

Profile::Profile(const Module &module, const plan::Plan &plan,
                 const std::string &device, const runtime::Timings &timings)
    : arrjit_profile{.seconds = timings.seconds,
                     .is_first_run = timings.isFirstRun} {
  add(module, "copying arguments in", timings.copiesIn);
  int kernels = 0;
  for (size_t position = 0; position < plan.steps.size(); ++position) {
    const plan::Step &step = plan.steps[position];
    const runtime::Timing &timing = timings.steps[position];
    if (const auto *launch = std::get_if<plan::Launch>(&step)) {
      const plan::Kernel &kernel = plan.kernels[launch->kernel];
      add(module,
          "kernel " + std::to_string(++kernels) + ": " + kernel.schedule,
          timing, kernel.lines);
    } else if (const auto *host = std::get_if<plan::HostCall>(&step)) {
      const plan::Kernel &kernel = plan.host.kernels[host->launch.kernel];
      add(module, "on the host: " + kernel.schedule, timing, kernel.lines);
    } else if (const auto *library = std::get_if<plan::LibraryCall>(&step)) {
      add(module, nameOf(*library), timing, {&library->location, 1});
    }
  }
  add(module, "copying results and stores back", timings.copiesOut);
  runtime::Timing rest{1, seconds};
  for (const arrjit_profile_step &row : rows)
    rest.seconds -= row.seconds;
  add(module, "the rest: allocating, checking and reading values", rest);

  steps = rows.data();
  step_count = rows.size();
  text = keep(tableOf(*this, plan.entry + " on " + device));
}

const char *Profile::keep(std::string string) {
  return strings.emplace_back(std::move(string)).c_str();
}

void Profile::add(const Module &module, std::string name,
                  const runtime::Timing &timing,
                  std::span<const SourceLocation> locations) {
  if (timing.runs == 0)
    return;
  std::vector<arrjit_source_line> &lines = lineLists.emplace_back();
  for (const SourceLine &line : linesAt(module, locations))
    lines.push_back(
        {keep(line.location.file), keep(line.text), line.location.line});
  rows.push_back({keep(std::move(name)), timing.runs, timing.seconds,
                  timing.bytes, lines.data(), lines.size()});
}

} // namespace arrjit::jit
