// Reading inputs, and writing outputs that appear whole or not at all. The
// path "-" stands for standard input or output.

#ifndef ARRJIT_TOOLS_ARRJIT_FILES_H
#define ARRJIT_TOOLS_ARRJIT_FILES_H

#include <cstdio>
#include <list>
#include <memory>
#include <string>
#include <string_view>

namespace arrjit::cli {

/// Changing these bytes does not change the file.
struct FileContents {
  char *data = nullptr;
  size_t size = 0;
  std::shared_ptr<void> owner;

  std::string_view text() const { return {data, size}; }
};

FileContents readFile(const std::string &path);

/// The lower-case extension, with its dot, or nothing.
std::string extensionOf(const std::string &path);
std::string withExtension(const std::string &path, std::string_view extension);

/// Whether `path` exists and is not a plain file: a device or a pipe, say.
bool isStream(const std::string &path);
/// Whether writing to one would replace the other, however each is spelt.
bool isSameFile(const std::string &first, const std::string &second);
void refuseToReplace(const std::string &input, const std::string &output);
/// Throws if binary data written to `path` would land on a terminal.
void refuseTerminal(const std::string &path);

/// To standard output.
void print(std::string_view text);
/// To standard error.
void note(const std::string &text);

/// Collects its bytes under a temporary name, unless the destination is a
/// device or a pipe. A signal that ends the command also removes that file.
class OutputFile {
public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile &) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// For a library that writes by itself.
  std::FILE *handle() const { return stream; }
  void close();
  void publish();
  [[noreturn]] void fail(const std::string &reason) const;

private:
  std::string path;
  std::string destination; ///< `path`, with links followed.
  std::string temporary;
  std::FILE *stream = nullptr;
};

/// No file takes its name until all have been written.
class OutputFiles {
public:
  OutputFile &add(const std::string &path) { return files.emplace_back(path); }
  void publish();

private:
  std::list<OutputFile> files;
};

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_FILES_H
