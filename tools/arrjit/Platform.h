// All that the command asks of the operating system.

#ifndef ARRJIT_TOOLS_ARRJIT_PLATFORM_H
#define ARRJIT_TOOLS_ARRJIT_PLATFORM_H

#include "Files.h"

#include <optional>

namespace arrjit::cli {

/// Makes the standard streams pass bytes unchanged, and a write past the file
/// size limit fail, so that its file is removed.
void prepareProcess();
int processNumber();
void setEmptyVariable(const char *name);
bool isTerminal(std::FILE *stream);

/// Nothing unless it is a regular file of that size or more.
std::optional<FileContents> mapFile(std::FILE *stream, int64_t leastBytes);
/// A stream that reads them. Null, with `errno`, if that fails.
std::FILE *openBytes(const FileContents &contents);
/// Sets `errno` if it is not.
bool isWritable(const std::string &path);
/// Opens a new file for writing. Null, with EEXIST, if the name is taken.
std::FILE *createFile(const std::string &path);
/// Removes the file if a signal ends the command.
void removeOnSignal(const std::string &path);

} // namespace arrjit::cli

#endif // ARRJIT_TOOLS_ARRJIT_PLATFORM_H
