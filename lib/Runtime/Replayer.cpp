#include "Replayer.h"

namespace arrjit::runtime {
namespace {

/// Arrays that take turns in twos, threes or fours are then back in place.
constexpr unsigned passesPerStretch = 12;
constexpr size_t fewestLaunches = 24;
constexpr size_t mostLaunches = 512;
/// Recording costs as much as launching a few times, so one sighting is not
/// enough.
constexpr int sightingsToRecord = 2;
constexpr size_t mostStretches = 32;

} // namespace

void Replayer::add(const Dispatch &dispatch) {
  pending.launches.push_back(
      {&dispatch.step, dispatch.units, dispatch.words.size()});
  pending.words.insert(pending.words.end(), dispatch.words.begin(),
                       dispatch.words.end());
  if (pending.launches.size() >= mostLaunches)
    flush();
}

std::vector<Dispatch> Replayer::dispatches() {
  std::vector<Dispatch> all;
  all.reserve(pending.launches.size());
  std::span rest(pending.words);
  for (const Launch &launch : pending.launches) {
    all.push_back({*launch.step, rest.first(launch.words), launch.units, 1,
                   stream, supervisor});
    rest = rest.subspan(launch.words);
  }
  return all;
}

void Replayer::endPass() {
  if (++passes % passesPerStretch != 0 ||
      pending.launches.size() < fewestLaunches)
    return;
  if (seen.size() >= mostStretches && !seen.contains(pending) &&
      std::erase_if(seen, [](auto &each) { return !each.second.recording; }) ==
          0)
    return flush();
  History &history = seen[pending];
  if (!history.recording && ++history.sightings == sightingsToRecord)
    history.recording = code.record(dispatches());
  if (!history.recording)
    return flush();
  history.recording(stream);
  pending.launches.clear();
  pending.words.clear();
}

void Replayer::flush() {
  for (const Dispatch &dispatch : dispatches())
    code.launch(dispatch);
  pending.launches.clear();
  pending.words.clear();
}

} // namespace arrjit::runtime
