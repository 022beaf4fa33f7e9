#include "Platform.h"

#include <cstdlib>
#include <mutex>

#define WIN32_LEAN_AND_MEAN
#include <fcntl.h>
#include <io.h>
#include <process.h>
#include <sys/stat.h>
#include <windows.h>

namespace arrjit::cli {

void prepareProcess() {
  for (std::FILE *stream : {stdin, stdout})
    _setmode(_fileno(stream), _O_BINARY);
}

int processNumber() { return _getpid(); }

/// `_putenv` takes an empty value for a removal, so its copy is cut short.
void setEmptyVariable(const char *name) {
  _putenv_s(name, "-");
  *std::getenv(name) = '\0';
}

bool isTerminal(std::FILE *stream) { return _isatty(_fileno(stream)); }

std::optional<FileContents> mapFile(std::FILE *stream, int64_t leastBytes) {
  auto file = reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
  LARGE_INTEGER size;
  if (GetFileType(file) != FILE_TYPE_DISK || !GetFileSizeEx(file, &size) ||
      size.QuadPart < leastBytes)
    return std::nullopt;
  HANDLE mapping =
      CreateFileMappingW(file, nullptr, PAGE_WRITECOPY, 0, 0, nullptr);
  if (!mapping)
    return std::nullopt;
  void *data = MapViewOfFile(mapping, FILE_MAP_COPY, 0, 0, 0);
  CloseHandle(mapping);
  if (!data)
    return std::nullopt;
  return FileContents{static_cast<char *>(data),
                      static_cast<size_t>(size.QuadPart),
                      {data, UnmapViewOfFile}};
}

std::FILE *openBytes(const FileContents &contents) {
  std::FILE *copy = std::tmpfile();
  if (!copy)
    return nullptr;
  if (std::fwrite(contents.data, contents.size, 1, copy) == 1 &&
      std::fseek(copy, 0, SEEK_SET) == 0)
    return copy;
  std::fclose(copy);
  return nullptr;
}

bool isWritable(const std::string &path) {
  constexpr int writing = 2;
  return _access(path.c_str(), writing) == 0;
}

/// The C library's own files cannot be removed while they are open.
std::FILE *createFile(const std::string &path) {
  HANDLE file =
      CreateFileA(path.c_str(), GENERIC_WRITE, FILE_SHARE_DELETE, nullptr,
                  CREATE_NEW, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file != INVALID_HANDLE_VALUE)
    return _fdopen(_open_osfhandle(reinterpret_cast<intptr_t>(file), 0), "wb");
  DWORD code = GetLastError();
  errno = code == ERROR_FILE_EXISTS      ? EEXIST
          : code == ERROR_PATH_NOT_FOUND ? ENOENT
                                         : EACCES;
  return nullptr;
}

void removeOnSignal(const std::string &path) {
  // The handler has a thread of its own, and the next one ends the process.
  static std::mutex mutex;
  static auto &temporaries = *new std::list<std::string>;
  auto handler = [](DWORD) -> BOOL {
    std::scoped_lock guard(mutex);
    for (const std::string &each : temporaries)
      DeleteFileA(each.c_str());
    return FALSE;
  };
  std::scoped_lock guard(mutex);
  if (temporaries.empty())
    SetConsoleCtrlHandler(handler, TRUE);
  temporaries.push_back(path);
}

} // namespace arrjit::cli
