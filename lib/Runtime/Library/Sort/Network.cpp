#include "Network.h"

#include <atomic>
#include <memory>
#include <vector>

namespace arrjit::runtime::sorting {

using Network = std::vector<Comparator>;

static Network makeNetwork(int length) {
  Network network;
  for (int run = 1; run < length; run *= 2)
    for (int gap = run; gap > 0; gap /= 2)
      for (int first = gap % run; first + gap < length; first += 2 * gap)
        for (int k = first; k < first + gap && k + gap < length; ++k)
          if ((k ^ (k + gap)) < 2 * run)
            network.push_back(
                {static_cast<uint8_t>(k), static_cast<uint8_t>(k + gap)});
  return network;
}

std::span<const Comparator> networkFor(int length) {
  // No lock, which a fork could leave held.
  static constinit std::atomic<const Network *> known[longestNetwork + 1] = {};
  const Network *network = known[length];
  if (network)
    return *network;
  auto made = std::make_unique<const Network>(makeNetwork(length));
  return known[length].compare_exchange_strong(network, made.get())
             ? *made.release()
             : *network;
}

} // namespace arrjit::runtime::sorting
