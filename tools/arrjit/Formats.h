// The forms in which arrays are read and written.

#ifndef ARRJIT_TOOLS_ARRJIT_FORMATS_H
#define ARRJIT_TOOLS_ARRJIT_FORMATS_H

#include "Array.h"
#include "Files.h"

namespace arrjit::cli {

// A Failure from a reader does not name the file.

bool isNpy(std::string_view bytes);
/// The array stays in `file`'s memory.
HostArray readNpy(const FileContents &file);
void writeNpy(const HostArray &array, OutputFile &file);

bool isPng(std::string_view bytes);
/// Gives rows of uchar4, whatever the colour type and depth.
HostArray readPng(std::string_view bytes);
void writePng(const HostArray &array, OutputFile &file);

/// Nested lists, as Python writes them. `abridge` leaves out the middle of a
/// large array.
std::string formatArray(const HostArray &array, bool abridge);
std::string formatScalar(const Scalar &scalar);

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_FORMATS_H
