#include "Inputs.h"

#include "Failure.h"
#include "Formats.h"
#include "Strings.h"

#include "arrjit/arrjit.hpp"

#include <filesystem>

namespace arrjit::cli {
namespace {

[[noreturn]] void fail(const std::string &reason) {
  throw Failure(ExitCode::File, reason);
}

/// Gives `read` the file's contents, and names the file in what it throws.
auto withContents(const std::string &path, auto read) {
  FileContents file = readFile(path);
  try {
    return read(file);
  } catch (const std::runtime_error &error) {
    fail("cannot read " + quote(path) + ": " + error.what());
  }
}

bool isPresent(const std::string &path) {
  std::error_code ignored;
  std::filesystem::file_status status = std::filesystem::status(path, ignored);
  return path == "-" || (exists(status) && !is_directory(status));
}

bool hasKnownExtension(const std::string &path) {
  constexpr std::array known = {".npy", ".npz", ".png", ".txt", ".bin", ".raw"};
  return std::ranges::count(known, extensionOf(path)) > 0;
}

struct Layout {
  const arrjit_dtype *dtype = nullptr;
  /// One extent may be -1, for what is left over.
  std::optional<Shape> shape;
};

Layout parseLayout(const std::string &text) {
  auto refuse = [&](const std::string &reason) {
    throw Failure(ExitCode::Usage, quote(text) +
                                       " is not a type and a shape, "
                                       "such as float32[3, -1]: " +
                                       reason);
  };
  Layout layout;
  // A record's type is itself in brackets, and ends in a field's tuple.
  size_t bracket = text.ends_with(']') && !text.ends_with(")]")
                       ? text.rfind('[')
                       : std::string::npos;
  try {
    layout.dtype = arrjit::dtype(text.substr(0, bracket));
  } catch (const Error &error) {
    refuse(error.what());
  }
  if (bracket == std::string::npos)
    return layout;
  Shape &shape = layout.shape.emplace();
  for (std::string_view rest = std::string_view(text).substr(bracket + 1);
       trim(rest).size() > 1;) {
    size_t end = std::min(rest.find(','), rest.size() - 1);
    std::string_view word = trim(rest.substr(0, end));
    shape.push_back(parseNumber<int64_t>(word).value_or(-2));
    if (shape.back() < -1 || std::ranges::count(shape, -1) > 1)
      refuse(quote(word) + " cannot be an extent");
    rest.remove_prefix(end + 1);
  }
  if (overflows(shape, arrjit_dtype_size(layout.dtype)))
    refuse("it is too large");
  return layout;
}

/// Takes `size` bytes as an array in C order.
HostArray layOut(const Layout &layout, char *data, int64_t size,
                 std::shared_ptr<void> owner) {
  Shape shape = layout.shape.value_or(Shape{-1});
  int64_t stated = arrjit_dtype_size(layout.dtype);
  for (int64_t extent : shape)
    stated *= std::abs(extent);
  bool isOpen = std::ranges::count(shape, -1) > 0;
  if (isOpen ? stated == 0 || size % stated != 0 : size != stated)
    fail("its elements take " + counted(size, "byte") + ", and " +
         arrjit_dtype_name(layout.dtype) + "[" + formatIndex(shape) +
         "] needs " + (isOpen ? "a multiple of " : "") +
         std::to_string(stated));
  if (isOpen)
    std::ranges::replace(shape, -1, size / stated);
  return HostArray::dense(layout.dtype, shape, data, std::move(owner));
}

HostArray readOnlyArray(const NpzReader &reader, const std::string &path) {
  const std::vector<std::string> &names = reader.names();
  if (names.size() > 1)
    fail("it holds " + join(names) + "; name one, as in " +
         (InputFile{path}.isArchive() ? path : "FILE.npz") + ":" +
         names.front());
  return reader.read(names.front());
}

} // namespace

std::optional<InputFile> InputFile::find(const std::string &word) {
  if (isPresent(word))
    return InputFile{word};
  for (size_t colon = 0; (colon = word.find(':', colon + 1)) != word.npos;)
    if (std::string path = word.substr(0, colon);
        isPresent(path) || hasKnownExtension(path))
      return InputFile{path, word.substr(colon + 1)};
  if (hasKnownExtension(word))
    return InputFile{word};
  return std::nullopt;
}

HostArray InputFile::read(std::optional<PngForm> &png,
                          const arrjit_dtype *textType) const {
  // Given a type, its characters would be taken for raw elements.
  if (extensionOf(path) == ".csv" || extensionOf(path) == ".tsv")
    fail("cannot read " + quote(path) +
         ": tables are not read; convert it with numpy.loadtxt and numpy.save");
  bool hasLayout = !detail.empty() && !isArchive();
  if (hasLayout && (extensionOf(path) == ".npy" || extensionOf(path) == ".png"))
    throw Failure(ExitCode::Usage,
                  quote(path) + " states its own type, and takes no other");
  Layout layout = hasLayout ? parseLayout(detail) : Layout{textType};
  return withContents(path, [&](const FileContents &file) {
    std::string_view bytes = file.text();
    if (hasLayout && !isText())
      return layOut(layout, file.data, std::ssize(bytes), file.owner);
    if (!hasLayout && isNpy(bytes))
      return readNpy(file);
    if (!hasLayout && isPng(bytes))
      return readPng(bytes, png.emplace());
    if (isArchive() || isNpz(bytes))
      return detail.empty() ? readOnlyArray(NpzReader(file), path)
                            : NpzReader(file).read(detail);
    if (!isText() && !(path == "-" && bytes.starts_with('[')))
      fail("it is neither a .npy file nor a PNG image, and is not named .txt; "
           "for raw bytes, give the type and shape, as in " +
           quote(path + ":float32[3, -1]"));
    HostArray array = readText(bytes, layout.dtype);
    return layout.shape ? layOut(layout, array.data,
                                 array.count() * array.itemSize(), array.owner)
                        : array;
  });
}

Archive::Archive(std::string name)
    : path(std::move(name)),
      reader(withContents(
          path, [](const FileContents &file) { return NpzReader(file); })) {}

HostArray Archive::read(const std::string &name) const {
  try {
    return reader.read(name);
  } catch (const Failure &failure) {
    fail("cannot read " + quote(path) + ": " + failure.what());
  }
}

} // namespace arrjit::cli
