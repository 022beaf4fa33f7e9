// What `Function.profile` passes to a call, to receive its profile.

#include "Binding.h"

#include <span>

namespace arrjit::python {
namespace {

struct Profiler {
  Profiler() = default;
  Profiler(const Profiler &) = delete;
  Profiler &operator=(const Profiler &) = delete;
  ~Profiler() { arrjit_profile_free(profile); }

  arrjit_profile *profile = nullptr;
};

/// A file's name need not be UTF-8.
nb::object textOf(const char *text) {
  return nb::bytes(text).attr("decode")("utf-8", "replace");
}

nb::tuple fieldsOf(const Profiler &self) {
  if (!self.profile)
    raiseError(ARRJIT_ERROR_VALUE, "no call was profiled");
  const arrjit_profile &profile = *self.profile;
  nb::list steps;
  for (const auto &step : std::span(profile.steps, profile.step_count)) {
    nb::list lines;
    for (const auto &line : std::span(step.lines, step.line_count))
      lines.append(
          nb::make_tuple(textOf(line.file), line.number, textOf(line.text)));
    steps.append(nb::make_tuple(textOf(step.name), step.runs, step.seconds,
                                step.bytes, lines));
  }
  return nb::make_tuple(textOf(profile.text), profile.seconds, steps,
                        profile.is_first_run != 0);
}

} // namespace

arrjit_profile **profileSlot(nb::handle profiler) {
  arrjit_profile *&profile = nb::cast<Profiler &>(profiler).profile;
  arrjit_profile_free(std::exchange(profile, nullptr));
  return &profile;
}

void bindProfiles(nb::module_ &module) {
  nb::class_<Profiler>(module, "Profiler")
      .def(nb::init<>())
      .def("fields", fieldsOf);
}

} // namespace arrjit::python
