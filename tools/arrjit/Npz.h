// NumPy's .npz format: a zip archive of .npy files.

#ifndef ARRJIT_TOOLS_ARRJIT_NPZ_H
#define ARRJIT_TOOLS_ARRJIT_NPZ_H

#include "Array.h"
#include "Files.h"

namespace arrjit::cli {

bool isNpz(std::string_view bytes);

/// Its Failures do not name the file.
class NpzReader {
public:
  explicit NpzReader(FileContents file);

  /// In the archive's order, without ".npy".
  const std::vector<std::string> &names() const { return arrayNames; }
  HostArray read(const std::string &name) const;

private:
  FileContents file;
  std::shared_ptr<void> archive;
  std::vector<std::string> arrayNames;
};

/// Without compression, as numpy.savez does.
void writeNpz(std::span<const NamedArray> arrays, OutputFile &file);

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_NPZ_H
