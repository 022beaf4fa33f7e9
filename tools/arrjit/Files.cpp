#include "Files.h"

#include "Failure.h"
#include "Platform.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <utility>

namespace fs = std::filesystem;

namespace arrjit::cli {
namespace {

/// Below this size, reading costs less than setting up a mapping.
constexpr int64_t mapThreshold = 1 << 20;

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

} // namespace

FileContents readFile(const std::string &path) {
  if (path == "-")
    return readStream(stdin, "standard input");
  std::unique_ptr<std::FILE, int (*)(std::FILE *)> stream(
      std::fopen(path.c_str(), "rb"), std::fclose);
  if (!stream)
    failToRead(quote(path));
  if (std::optional<FileContents> mapped = mapFile(stream.get(), mapThreshold))
    return *mapped;
  return readStream(stream.get(), quote(path));
}

std::string extensionOf(const std::string &path) {
  std::string extension = fs::path(path).extension().string();
  for (char &letter : extension)
    if (letter >= 'A' && letter <= 'Z')
      letter += 'a' - 'A';
  return extension;
}

std::string withExtension(const std::string &path, std::string_view extension) {
  return fs::path(path).replace_extension(extension).string();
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
  } else if (!fs::exists(existing) || isWritable(path)) {
    destination = resolve(path).string();
    for (int attempt = 0; attempt == 0 || (!stream && errno == EEXIST);
         ++attempt) {
      std::string unique = ".arrjit-" + std::to_string(processNumber()) + "-" +
                           std::to_string(attempt);
      temporary = fs::path(destination).replace_filename(unique).string();
      stream = createFile(temporary);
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
  std::error_code error;
  if (!temporary.empty())
    fs::rename(temporary, destination, error);
  if (error)
    fail(error.message());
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
