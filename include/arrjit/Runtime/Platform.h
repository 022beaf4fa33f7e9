// All that the runtime asks of the operating system.

#ifndef ARRJIT_RUNTIME_PLATFORM_H
#define ARRJIT_RUNTIME_PLATFORM_H

#include "arrjit/Support/Locks.h"

#include <cfenv>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace arrjit::runtime {

class SharedLibrary {
public:
  /// Throws a Link error with the loader's reason.
  explicit SharedLibrary(const std::string &path);
  static bool isLoaded(const std::string &path);

  /// Looks in the library and in those that it depends on.
  void *find(const char *name) const;
  /// Only a function that this library itself defines.
  void *findOwnFunction(const char *name) const;

private:
  std::shared_ptr<void> handle;
};

/// The names of the GPU drivers, and of the C and math libraries.
extern const char *const cudaLibrary;
extern const char *const openCLLibrary;
std::vector<const char *> systemLibraries();
/// Null unless one of the C and math libraries defines the name.
void *findInSystem(const std::string &name);

/// Page-aligned memory, in huge pages where there are any. Null if it is out.
void *allocatePages(size_t bytes);
void freePages(void *pages, size_t bytes);

/// The machine's memory, or what this process's container allows.
int64_t usableMemory();
std::string processorName();
/// What this process's affinity mask and container quota allow.
unsigned usableProcessors();
/// The most TargetInfo::vectorBytes that this CPU can run.
unsigned widestVectorBytes();

/// Names this build of the library, and the C library that it runs with. Empty
/// if the library was linked without a build ID.
std::string buildIdentity();

/// Where this user's programs keep their caches. Empty if there is no home.
std::string userCacheFolder();
/// Whether it belongs to this user, and nobody else may write to it.
bool isPrivate(const std::string &path);
/// Makes the folder and any missing parents, for this user alone.
bool makePrivateFolder(const std::string &path);
/// Nothing unless it is a private regular file of at most `maxBytes`.
std::optional<std::string> readPrivateFile(const std::string &path,
                                           size_t maxBytes);
/// The file appears whole or not at all. It is written first under its name
/// plus a dot and a random suffix.
bool publishFile(const std::string &path, std::string_view contents);

/// Starts a detached thread that takes no signals. False if that fails.
bool startThread(std::function<void()> body);
/// For the body of a spin loop.
void relaxProcessor();

/// Rounds to nearest, keeps denormals and masks traps on this thread, until it
/// is destroyed.
class DefaultFloatMode {
public:
  DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode &) = delete;
  DefaultFloatMode &operator=(const DefaultFloatMode &) = delete;
  ~DefaultFloatMode();

private:
#ifdef __x86_64__
  unsigned saved;
#else
  std::fenv_t saved;
#endif
};

/// Whether this thread's destructors run as the process exits, and not before.
bool isMainThread();

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_PLATFORM_H
