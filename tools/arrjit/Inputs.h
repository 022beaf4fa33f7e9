// Arrays in the files that a command line names, in any format.

#ifndef ARRJIT_TOOLS_ARRJIT_INPUTS_H
#define ARRJIT_TOOLS_ARRJIT_INPUTS_H

#include "Npz.h"
#include "PngForm.h"

namespace arrjit::cli {

/// FILE, or FILE:DETAIL. The detail names an array of a .npz file, or is the
/// TYPE[SHAPE] of text or of raw bytes.
struct InputFile {
  /// Nothing if the word does not name a file.
  static std::optional<InputFile> find(const std::string &word);

  /// Text that states no type takes `textType`, if there is one. An image also
  /// gives its form.
  HostArray read(std::optional<PngForm> &png,
                 const arrjit_dtype *textType = nullptr) const;
  bool isText() const { return extensionOf(path) == ".txt"; }
  bool isArchive() const { return extensionOf(path) == ".npz"; }

  std::string path;
  std::string detail;
};

/// A whole .npz file, whose Failures name it.
class Archive {
public:
  explicit Archive(std::string path);

  const std::vector<std::string> &names() const { return reader.names(); }
  HostArray read(const std::string &name) const;

  std::string path;

private:
  NpzReader reader;
};

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_INPUTS_H
