// The forms in which arrays are read and written.

#ifndef ARRJIT_TOOLS_ARRJIT_FORMATS_H
#define ARRJIT_TOOLS_ARRJIT_FORMATS_H

#include "Array.h"
#include "Files.h"
#include "PngForm.h"

namespace arrjit::cli {

// A Failure from a reader does not name the file.

bool isNpy(std::string_view bytes);
/// The array stays in `file`'s memory.
HostArray readNpy(const FileContents &file);
struct NpyParts {
  std::string_view data() const {
    return {dense.data, static_cast<size_t>(dense.count() * dense.itemSize())};
  }

  std::string header;
  HostArray dense;
};
/// `file` is only for messages.
NpyParts encodeNpy(const HostArray &array, const OutputFile &file);
void writeNpy(const HostArray &array, OutputFile &file);

bool isPng(std::string_view bytes);
/// Gives rows of uchar4, or of ushort4 for 16 bits, whatever the colour type.
HostArray readPng(std::string_view bytes, PngForm &form);
/// `source` is the form of the image that the array was made from, if any. It
/// gives the colour space, and all else that it can if it is being replaced.
void writePng(const HostArray &array, OutputFile &file, const PngForm *source,
              bool replacesSource);

/// Nested lists, as Python writes them. `abridge` leaves out the middle of a
/// large array.
std::string formatArray(const HostArray &array, bool abridge);
std::string formatScalar(const Scalar &scalar);
/// Reads that form. Without a `dtype`, it takes the one that numpy.array would.
HostArray readText(std::string_view text, const arrjit_dtype *dtype);

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_FORMATS_H
