#include "Npz.h"

#include "Failure.h"
#include "Formats.h"
#include "Platform.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include <minizip/unzip.h>
#include <minizip/zip.h>

namespace arrjit::cli {
namespace {

constexpr std::string_view suffix = ".npy";
/// minizip counts bytes in an int.
constexpr size_t blockBytes = 1 << 20;

[[noreturn]] void fail(const std::string &reason) {
  throw Failure(ExitCode::File, reason);
}

void requireIntact(bool isIntact) {
  if (!isIntact)
    fail("it is a .npz file that is cut short or damaged");
}

/// With these, minizip's "path" is a stream that is open and stays so.
zlib_filefunc64_def streamFunctions() {
  zlib_filefunc64_def functions;
  fill_fopen64_filefunc(&functions);
  functions.zopen64_file = [](void *, const void *stream, int) {
    return const_cast<void *>(stream);
  };
  functions.zclose_file = [](void *, void *) { return 0; };
  return functions;
}

/// Grows as it reads, since a damaged header may promise any size.
FileContents readMember(unzFile archive) {
  auto bytes = std::make_shared<std::string>();
  std::vector<char> block(blockBytes);
  int count = 0;
  while ((count = unzReadCurrentFile(archive, block.data(), block.size())) > 0)
    bytes->append(block.data(), count);
  // Closing tests the checksum.
  requireIntact(unzCloseCurrentFile(archive) == UNZ_OK && count == 0);
  return {bytes->data(), bytes->size(), bytes};
}

} // namespace

bool isNpz(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

NpzReader::NpzReader(FileContents contents) : file(std::move(contents)) {
  if (!isNpz(file.text()))
    fail("it is not a .npz file");
  if (file.text().starts_with("PK\5\6"))
    fail("it holds no arrays");
  std::FILE *opened = openBytes(file);
  if (!opened)
    fail(std::strerror(errno));
  std::shared_ptr<std::FILE> stream(opened, std::fclose);
  zlib_filefunc64_def functions = streamFunctions();
  archive = {unzOpen2_64(opened, &functions),
             [stream](void *handle) { unzClose(handle); }};
  requireIntact(archive != nullptr);

  std::vector<char> name(UINT16_MAX + 1);
  int status = unzGoToFirstFile(archive.get());
  for (; status == UNZ_OK; status = unzGoToNextFile(archive.get())) {
    requireIntact(unzGetCurrentFileInfo64(archive.get(), nullptr, name.data(),
                                          name.size(), nullptr, 0, nullptr,
                                          0) == UNZ_OK);
    std::string member = name.data();
    if (!member.ends_with(suffix))
      continue;
    member.resize(member.size() - suffix.size());
    if (std::ranges::count(arrayNames, member) > 0)
      fail("it holds two arrays named " + quote(member));
    arrayNames.push_back(member);
  }
  requireIntact(status == UNZ_END_OF_LIST_OF_FILE);
  if (arrayNames.empty())
    fail("it holds no arrays");
}

HostArray NpzReader::read(const std::string &name) const {
  constexpr int caseSensitive = 1;
  if (unzLocateFile(archive.get(), (name + std::string(suffix)).c_str(),
                    caseSensitive) != UNZ_OK)
    fail("it has no array " + quote(name) + ", only " + join(arrayNames));
  // A minizip without bzip2 would hand such bytes over as they are.
  int method = 0;
  if (unzOpenCurrentFile2(archive.get(), &method, nullptr, 0) != UNZ_OK ||
      (method != 0 && method != Z_DEFLATED))
    fail(quote(name) + " is damaged, or is not compressed as NumPy would");
  FileContents member = readMember(archive.get());
  try {
    if (!isNpy(member.text()))
      fail("it is not a .npy file");
    return readNpy(member);
  } catch (const std::runtime_error &error) {
    fail("in " + quote(name) + ", " + error.what());
  }
}

void writeNpz(std::span<const NamedArray> arrays, OutputFile &file) {
  constexpr unsigned utf8Names = 1 << 11;
  auto check = [&](bool succeeded) {
    if (!succeeded)
      file.fail(std::strerror(errno));
  };
  auto close = [](void *handle) { return zipClose(handle, nullptr); };
  zlib_filefunc64_def functions = streamFunctions();
  std::unique_ptr<void, decltype(close)> archive(
      zipOpen2_64(file.handle(), APPEND_STATUS_CREATE, nullptr, &functions));
  check(archive != nullptr);
  for (const auto &[name, array] : arrays) {
    NpyParts parts = encodeNpy(array, file);
    // The format's first day, so that the same arrays give the same file.
    zip_fileinfo info = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    check(zipOpenNewFileInZip4_64(
              archive.get(), (name + std::string(suffix)).c_str(), &info,
              nullptr, 0, nullptr, 0, nullptr, /*method=*/0, 0, 0, 0, 0, 0,
              nullptr, 0, 0, utf8Names, /*zip64=*/1) == ZIP_OK);
    for (std::string_view bytes :
         {std::string_view(parts.header), parts.data()})
      for (size_t at = 0; at < bytes.size(); at += blockBytes)
        check(zipWriteInFileInZip(archive.get(), bytes.data() + at,
                                  std::min(blockBytes, bytes.size() - at)) ==
              ZIP_OK);
    check(zipCloseFileInZip(archive.get()) == ZIP_OK);
  }
  check(close(archive.release()) == ZIP_OK);
}

} // namespace arrjit::cli
