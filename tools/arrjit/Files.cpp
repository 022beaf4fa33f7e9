#include "Files.h"

#include "Failure.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <utility>

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace arrjit::cli {
namespace {

/// Below this size, reading costs less than setting up a mapping.
constexpr off_t mapThreshold = 1 << 20;

[[noreturn]] void failToRead(const std::string &name) {
  std::string reason = std::strerror(errno);
  throw Failure(ExitCode::File, "cannot read " + name + ": " + reason);
}

FileContents readStream(std::FILE *stream, const std::string &name) {
  auto bytes = std::make_shared<std::string>();
  char block[1 << 16];
  while (!std::feof(stream) && !std::ferror(stream))
    bytes->append(block, std::fread(block, 1, sizeof block, stream));
  if (std::ferror(stream))
    failToRead(name);
  return {bytes->data(), bytes->size(), bytes};
}

/// The file that a write to `path` reaches, even by a link to nothing yet.
fs::path resolve(fs::path path) {
  constexpr int mostLinks = 40;
  std::error_code error;
  for (int links = 0; links < mostLinks && fs::is_symlink(path, error); ++links)
    path = path.parent_path() / fs::read_symlink(path, error);
  fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : resolved;
}

/// A list that only grows, so that a signal handler may walk it.
struct Temporary {
  std::string path;
  const Temporary *next;
};
constinit std::atomic<const Temporary *> temporaries = nullptr;

void removeTemporaries(int number) {
  for (const Temporary *each = temporaries; each; each = each->next)
    unlink(each->path.c_str());
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void removeOnSignal(const std::string &path) {
  temporaries = new Temporary{path, temporaries};
  for (int number : {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM})
    if (std::signal(number, removeTemporaries) == SIG_IGN)
      std::signal(number, SIG_IGN);
}

} // namespace

FileContents readFile(const std::string &path) {
  if (path == "-")
    return readStream(stdin, "standard input");
  std::unique_ptr<std::FILE, int (*)(std::FILE *)> stream(
      std::fopen(path.c_str(), "rb"), std::fclose);
  struct stat status = {};
  if (!stream || fstat(fileno(stream.get()), &status) != 0)
    failToRead(quote(path));
  if (S_ISREG(status.st_mode) && status.st_size >= mapThreshold) {
    size_t size = status.st_size;
    void *data = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_NORESERVE, fileno(stream.get()), 0);
    if (data != MAP_FAILED)
      return {static_cast<char *>(data), size, {data, [size](void *mapping) {
                                                  munmap(mapping, size);
                                                }}};
  }
  return readStream(stream.get(), quote(path));
}

std::string extensionOf(const std::string &path) {
  std::string extension = fs::path(path).extension();
  for (char &letter : extension)
    if (letter >= 'A' && letter <= 'Z')
      letter += 'a' - 'A';
  return extension;
}

std::string withExtension(const std::string &path, std::string_view extension) {
  return fs::path(path).replace_extension(extension);
}

bool isStream(const std::string &path) {
  std::error_code ignored;
  return fs::exists(path, ignored) && !fs::is_regular_file(path, ignored);
}

bool isSameFile(const std::string &first, const std::string &second) {
  return first != "-" && second != "-" && !isStream(first) &&
         resolve(first) == resolve(second);
}

void refuseToReplace(const std::string &input, const std::string &output) {
  if (isSameFile(input, output))
    throw Failure(ExitCode::Usage, "the output " + quote(output) +
                                       " would replace the input " +
                                       quote(input));
}

bool isTerminal(std::FILE *stream) { return isatty(fileno(stream)); }

void refuseTerminal(const std::string &path) {
  if (path == "-" && isTerminal(stdout))
    throw Failure(ExitCode::Usage,
                  "binary output would go to the terminal; give -o FILE");
}

void note(const std::string &text) { std::fputs(text.c_str(), stderr); }

void print(std::string_view text) {
  OutputFile output("-");
  output.write(text);
  output.close();
}

OutputFile::OutputFile(std::string name) : path(std::move(name)) {
  std::error_code ignored;
  fs::file_status existing = fs::status(path, ignored);
  if (path == "-") {
    stream = stdout;
  } else if (isStream(path)) {
    stream = std::fopen(path.c_str(), "wb");
  } else if (!fs::exists(existing) || access(path.c_str(), W_OK) == 0) {
    destination = resolve(path);
    for (int attempt = 0; attempt == 0 || (!stream && errno == EEXIST);
         ++attempt) {
      temporary = fs::path(destination)
                      .replace_filename(".arrjit-" + std::to_string(getpid()) +
                                        "-" + std::to_string(attempt));
      stream = std::fopen(temporary.c_str(), "wbx");
    }
    if (stream)
      removeOnSignal(temporary);
    if (stream && fs::exists(existing))
      fs::permissions(temporary, existing.permissions(), ignored);
  }
  if (!stream)
    fail(std::strerror(errno));
}

OutputFile::~OutputFile() {
  if (stream && stream != stdout)
    std::fclose(stream);
  if (!temporary.empty())
    std::remove(temporary.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, stream) != 1)
    fail(std::strerror(errno));
}

void OutputFile::close() {
  std::FILE *open = std::exchange(stream, nullptr);
  if ((open == stdout ? std::fflush(open) : std::fclose(open)) != 0)
    fail(std::strerror(errno));
}

void OutputFile::publish() {
  if (!temporary.empty() &&
      std::rename(temporary.c_str(), destination.c_str()) != 0)
    fail(std::strerror(errno));
  temporary.clear();
}

void OutputFile::fail(const std::string &reason) const {
  std::string name = path == "-" ? "standard output" : quote(path);
  throw Failure(ExitCode::File, "cannot write " + name + ": " + reason);
}

void OutputFiles::publish() {
  for (OutputFile &file : files)
    file.close();
  for (OutputFile &file : files)
    file.publish();
}

} // namespace arrjit::cli
