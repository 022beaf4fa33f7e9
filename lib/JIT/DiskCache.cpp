#include "arrjit/JIT/DiskCache.h"

#include "arrjit/Plan/IO.h"
#include "arrjit/Runtime/Platform.h"
#include "arrjit/Support/Locks.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>

namespace arrjit::jit {
namespace {

namespace fs = std::filesystem;

constexpr int64_t mebibyte = int64_t{1} << 20;
constexpr uint32_t defaultMebibytes = 512;

/// A key's first digit names its shard, and each shard has an equal part of the
/// limit, so that no operation on one entry lists the whole cache.
constexpr std::string_view hexDigits = "0123456789abcdef";
constexpr size_t digestDigits = 32;

/// What the host has set. Guarded by Lock::Compiler.
struct Settings {
  std::string folder;
  int64_t limit = 0;
  bool isDisabled = false;
};
Settings hostSettings;

Settings readSettings() {
  auto guard = lock(Lock::Compiler);
  return hostSettings;
}

/// What an entry starts with. Its checksum follows.
std::string headerFor(const std::string &key) {
  return "arrjit-cache 1 " + key + " ";
}

/// "KEY-VARIANT.plan", or the longer name of one that is being written. The
/// folder may be shared with files that are not ours.
bool isOurs(std::string_view name) {
  return name.find_first_not_of(hexDigits) == digestDigits &&
         name.find_first_not_of(hexDigits, digestDigits + 1) ==
             name.find(".plan");
}

std::string shardPath(const std::string &folder, char digit) {
  return folder + "/" + digit;
}

std::vector<fs::path> listShard(const std::string &shard) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator file(shard, error), end; !error && file != end;
       file.increment(error))
    if (isOurs(file->path().filename().string()))
      files.push_back(file->path());
  return files;
}

/// 0 for a file that another process has just removed.
int64_t sizeOf(const fs::path &path) {
  std::error_code error;
  uintmax_t size = fs::file_size(path, error);
  return error ? 0 : static_cast<int64_t>(size);
}

/// Removes the least recently used, and with them what a killed process left.
void trimShard(const std::string &shard, int64_t limit) {
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  int64_t bytes = 0;
  std::vector<fs::path> paths = listShard(shard);
  for (const fs::path &path : paths)
    bytes += sizeOf(path);
  if (bytes <= limit)
    return;
  files.reserve(paths.size());
  for (fs::path &path : paths)
    files.emplace_back(fs::last_write_time(path, ignored), std::move(path));
  std::ranges::sort(files);
  for (const auto &[used, path] : files) {
    if (bytes <= limit)
      break;
    bytes -= sizeOf(path);
    fs::remove(path, ignored);
  }
}

/// False if the entry is damaged or foreign, or `accept` refuses it.
bool offer(std::string_view entry, const std::string &key,
           const DiskCache::Accept &accept) {
  std::string header = headerFor(key);
  std::string_view body =
      entry.substr(std::min(entry.size(), header.size() + digestDigits + 1));
  size_t end = body.find('\0');
  if (!entry.starts_with(header + digest(body) + "\n") ||
      end == std::string_view::npos)
    return false;
  try {
    return accept(plan::read(body.substr(0, end)), body.substr(end + 1));
  } catch (const Error &) {
    return false;
  }
}

} // namespace

void DiskCache::configure(const arrjit_cache_options &options) {
  if (options.limit < 0)
    throw Error(ErrorKind::Value, "the cache's limit cannot be negative");
  Settings settings{.limit = options.limit,
                    .isDisabled = options.disabled != 0};
  if (options.folder) {
    if (*options.folder == '\0')
      throw Error(ErrorKind::Value, "the cache's folder has an empty name");
    std::error_code error, ignored;
    settings.folder = fs::absolute(options.folder, error).string();
    if (fs::exists(settings.folder, ignored) &&
        !fs::is_directory(settings.folder, ignored))
      error = std::make_error_code(std::errc::not_a_directory);
    if (error)
      throw Error(ErrorKind::File, "cannot keep the cache in '" +
                                       std::string(options.folder) +
                                       "': " + error.message());
  }
  auto guard = lock(Lock::Compiler);
  hostSettings = std::move(settings);
}

DiskCache::DiskCache() {
  Settings settings = readSettings();
  uint32_t mebibytes = defaultMebibytes;
  if (const char *text = std::getenv("ARRJIT_CACHE_MIB"))
    std::from_chars(text, text + std::strlen(text), mebibytes);
  limit = settings.limit > 0 ? settings.limit : mebibytes * mebibyte;

  const char *named = settings.folder.empty() ? std::getenv("ARRJIT_CACHE_DIR")
                                              : settings.folder.c_str();
  std::string home = runtime::userCacheFolder();
  if (named || !home.empty())
    folder = named ? named : home + "/arrjit";
  std::error_code ignored;
  if (settings.isDisabled)
    problem = "the host has turned it off";
  else if (folder.empty())
    problem = named ? "ARRJIT_CACHE_DIR is empty" : "HOME is not set";
  else if (fs::exists(folder, ignored) && !runtime::isPrivate(folder))
    problem = "other users can write to its folder";
  else if (runtime::buildIdentity().empty())
    problem = "the library was linked without a build ID";
}

void DiskCache::find(const std::string &key, const Accept &accept) const {
  if (!isOn())
    return;
  for (const fs::path &path : listShard(shardPath(folder, key.front()))) {
    if (!path.filename().string().starts_with(key) ||
        path.extension() != ".plan")
      continue;
    std::optional<std::string> entry =
        runtime::readPrivateFile(path.string(), limit);
    if (!entry || !offer(*entry, key, accept))
      continue;
    std::error_code ignored;
    fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
    return;
  }
}

void DiskCache::store(const std::string &key, const plan::Plan &plan,
                      std::string_view driverBinary) const {
  // It may have been turned off during the compilation.
  if (!isOn())
    return;
  std::string text = plan::write(plan);
  std::string body = text + '\0' + std::string(driverBinary);
  std::string entry = headerFor(key) + digest(body) + "\n" + body;
  std::string shard = shardPath(folder, key.front());
  int64_t shardLimit = limit / std::ssize(hexDigits);
  if (std::ssize(entry) <= shardLimit && runtime::makePrivateFolder(shard) &&
      runtime::publishFile(shard + "/" + key + "-" + digest(text) + ".plan",
                           entry))
    trimShard(shard, shardLimit);
}

DiskCache::Usage DiskCache::measure() const {
  Usage usage;
  for (char digit : folder.empty() ? "" : hexDigits)
    for (const fs::path &path : listShard(shardPath(folder, digit))) {
      usage.entries += path.extension() == ".plan";
      usage.bytes += sizeOf(path);
    }
  return usage;
}

void DiskCache::clear() const {
  for (char digit : folder.empty() ? "" : hexDigits)
    for (const fs::path &path : listShard(shardPath(folder, digit)))
      if (std::error_code error; !fs::remove(path, error) && error)
        throw Error(ErrorKind::File,
                    "cannot remove " + path.string() + ": " + error.message());
}

} // namespace arrjit::jit
