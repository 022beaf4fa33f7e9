// Compiled plans, kept between processes. docs/formats.md gives the layout.

#ifndef ARRJIT_JIT_DISKCACHE_H
#define ARRJIT_JIT_DISKCACHE_H

#include "arrjit/Runtime/Device.h"
#include "arrjit/arrjit.h"

namespace arrjit {
struct CompileRequest;
} // namespace arrjit

namespace arrjit::jit {

/// Any number of processes may share one. Nothing that goes wrong with a file
/// is an error in find() or store(): it costs a compilation.
class DiskCache {
public:
  /// As configure() and the environment describe it now.
  DiskCache();
  /// See arrjit_cache_configure.
  static void configure(const arrjit_cache_options &options);

  bool isOn() const { return problem.empty(); }

  /// Offers each entry under `key`, until `accept` takes one. An Error that it
  /// throws is a refusal.
  using Accept = std::function<bool(plan::Plan, std::string_view driverBinary)>;
  void find(const std::string &key, const Accept &accept) const;
  void store(const std::string &key, const plan::Plan &plan,
             std::string_view driverBinary) const;

  struct Usage {
    int64_t entries = 0;
    int64_t bytes = 0;
  };
  Usage measure() const;
  /// Throws a File error if an entry cannot be removed.
  void clear() const;

  std::string folder;
  /// Why it is off.
  std::string problem;
  int64_t limit;
};

/// 32 hexadecimal digits that stand for `bytes`.
std::string digest(std::string_view bytes);
/// Covers all that the plan depends on, but for what its guards check.
std::string cacheKey(const CompileRequest &request, const Signature &signature,
                     const std::string &file,
                     const runtime::DeviceInfo &device);

} // namespace arrjit::jit

#endif // ARRJIT_JIT_DISKCACHE_H
