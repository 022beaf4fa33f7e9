// What a call would do, for people.

#include "Binding.h"
#include "StepText.h"

#include <algorithm>
#include <charconv>

namespace arrjit::jit {
namespace {

std::string count(int number, const char *one, const char *many) {
  return std::to_string(number) + " " + (number == 1 ? one : many);
}

std::string formatBytes(std::optional<int64_t> bytes) {
  if (!bytes)
    return "a data-dependent number of bytes";
  if (*bytes < 1000)
    return count(static_cast<int>(*bytes), "byte", "bytes");
  auto scaled = static_cast<double>(*bytes) / 1000;
  const char *prefix = "kMGTPE";
  while (scaled >= 1000) {
    scaled /= 1000;
    ++prefix;
  }
  char digits[16];
  char *end = std::to_chars(digits, std::end(digits), scaled,
                            std::chars_format::fixed, 1)
                  .ptr;
  return std::string(digits, end) + " " + *prefix + "B";
}

class Explainer {
public:
  Explainer(const Module &module, const Variant &variant,
            const runtime::Call &call)
      : module(module), binding(variant.binding.get()),
        plan(variant.executable->plan),
        known(variant.executable->predict(call)) {}

  Explanation run(const std::string &where) {
    std::vector<size_t> loopStarts;
    for (size_t number = 0; number < plan.steps.size(); ++number)
      if (const auto *jump = std::get_if<plan::Jump>(&plan.steps[number]);
          jump && jump->to <= number)
        loopStarts.push_back(jump->to);
    for (; current < plan.steps.size(); ++current) {
      if (std::ranges::count(loopStarts, current))
        body += "loop:\n";
      std::visit([this](const auto &each) { add(each); }, plan.steps[current]);
    }
    for (const plan::Remark &remark : plan.remarks) {
      body += "note: " + remark.text + "\n";
      addLines({&remark.location, 1});
    }
    result.text = plan.entry + " on " + where + ": " +
                  count(result.kernels, "kernel", "kernels") + ", " +
                  count(result.temporaries, "temporary", "temporaries") + ", " +
                  formatBytes(result.bytesMoved) + " moved\n" + body;
    return result;
  }

private:
  void add(const plan::Launch &step) {
    const plan::Kernel &kernel = plan.kernels[step.kernel];
    std::optional<int64_t> bytes = known[kernel.bytesMoved];
    if (bytes && result.bytesMoved)
      *result.bytesMoved += *bytes;
    else
      result.bytesMoved.reset();
    body += "kernel " + std::to_string(++result.kernels) + ": " +
            kernel.schedule + "; moves " + formatBytes(bytes) + "\n";
    addLines(kernel.lines);
  }

  void add(const plan::HostCall &step) {
    const plan::Kernel &kernel = plan.host.kernels[step.launch.kernel];
    body += "on the host: " + kernel.schedule + "; waits for the device, and " +
            formatBytes(known[kernel.bytesMoved]) + " cross over\n";
    addLines(kernel.lines);
  }

  void add(const plan::LibraryCall &step) {
    result.bytesMoved.reset();
    if (step.routine == plan::Routine::Host && binding) {
      body += "on the host, in order: " +
              binding->work.callbacks.at(known[step.sizes[0]].value()).name +
              "\n";
      return addLines({&step.location, 1});
    }
    body += nameOf(step);
    body += plan.target.isGPU() ? "; on the host, which waits for the device\n"
                                : "\n";
    addLines({&step.location, 1});
  }

  void add(const plan::Allocate &step) {
    const plan::Buffer &buffer = plan.buffers[step.buffer];
    if (buffer.reason.empty())
      return;
    body += "temporary " + std::to_string(++result.temporaries) + ": " +
            formatBytes(known[step.bytes]) + "; " + buffer.reason + "\n";
    addLines({&buffer.location, 1});
  }

  void add(const plan::Fetch &) { addWait("read a value"); }
  void add(const plan::CheckFaults &) { addWait("check for errors"); }
  void add(const plan::Check &) {}
  void add(const plan::Initialize &) {}
  void add(const plan::Release &) {}
  void add(const plan::Assign &) {}
  void add(const plan::Jump &step) {
    result.bytesMoved.reset();
    if (step.to <= current)
      body += "end of loop\n";
  }

  void addWait(const std::string &purpose) {
    if (plan.target.isGPU())
      body += "the host waits for the device, to " + purpose + "\n";
  }

  void addLines(std::span<const SourceLocation> locations) {
    for (const auto &[place, text] : linesAt(module, locations))
      body += "  " + quoteLine(place.file, place.line, text) + "\n";
  }

  const Module &module;
  const Binding *binding;
  const plan::Plan &plan;
  std::vector<std::optional<int64_t>> known;
  size_t current = 0;
  std::string body;
  Explanation result;
};

} // namespace

Explanation Invocation::explain() {
  select();
  Explanation found =
      Explainer(function.module, variant, *call).run(call->device->info.name);
  found.reason = function.lastReason();
  return found;
}

} // namespace arrjit::jit
