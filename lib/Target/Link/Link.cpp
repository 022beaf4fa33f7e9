#include "Link/Link.h"

#include "arrjit/Target/LinkedCode.h"

#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace arrjit::target {
namespace {

std::string readFile(const std::string &path) {
  auto file = MemoryBuffer::getFile(path);
  if (!file)
    cannotLink(path, file.getError().message());
  return (*file)->getBuffer().str();
}

struct TemporaryFile {
  explicit TemporaryFile(const std::string &purpose) {
    if (std::error_code error =
            sys::fs::createTemporaryFile("arrjit", "", path))
      cannotLink(purpose, "no temporary file: " + error.message());
    remover.setFile(path);
  }

  SmallString<128> path;
  FileRemover remover;
};

std::string findClang(const std::string &source) {
  for (StringRef name : {"clang-22", "clang"})
    if (ErrorOr<std::string> found = sys::findProgramByName(name))
      return *found;
  cannotLink(source, "a .c file needs clang, and none is on the PATH");
}

std::string compileC(const std::string &source) {
  if (std::error_code error =
          sys::fs::access(source, sys::fs::AccessMode::Exist))
    cannotLink(source, error.message());
  std::string clang = findClang(source);
  TemporaryFile bitcode(source);
  TemporaryFile messages(source);
  // Unoptimised, since the optimiser would tie the code to this CPU.
  StringRef arguments[] = {clang,
                           "-c",
                           "-emit-llvm",
                           "-O2",
                           "-Xclang",
                           "-disable-llvm-passes",
                           "-ffp-contract=off",
                           "-fno-math-errno",
                           "-o",
                           bitcode.path,
                           "--",
                           source};
  std::optional<StringRef> streams[] = {"", "", messages.path.str()};
  std::string failure;
  if (sys::ExecuteAndWait(clang, arguments, std::nullopt, streams, 0, 0,
                          &failure) != 0)
    cannotLink(source, "clang failed: " + failure + "\n" +
                           StringRef(readFile(messages.path.c_str())).trim());
  return readFile(bitcode.path.c_str());
}

} // namespace

void cannotLink(const std::string &path, const Twine &reason) {
  arrjit::cannotLink(path, reason.str());
}

std::vector<std::string> takeImports(Code &code, const LinkedCode &file) {
  std::vector<std::string> names;
  std::erase_if(code.imports, [&](const plan::Import &import) {
    if (!is_contained(file.functions, import.name))
      return false;
    names.push_back(import.name);
    return true;
  });
  return names;
}

} // namespace arrjit::target

void arrjit::cannotLink(const std::string &path, const std::string &reason) {
  throw Error(ErrorKind::Link, "cannot link '" + path + "': " + reason);
}

std::optional<arrjit::LinkedCode>
arrjit::readLinkedCode(const std::string &path) {
  using namespace target;
  using Format = LinkedCode::Format;
  auto load = [&](Format format, auto read, auto inspect) {
    LinkedCode code{format, path, read(path)};
    inspect(code);
    return code;
  };
  StringRef extension = sys::path::extension(path);
  if (extension == ".c")
    return load(Format::Bitcode, compileC, inspectBitcode);
  if (extension == ".bc" || extension == ".ll")
    return load(Format::Bitcode, readFile, inspectBitcode);
  if (extension == ".ptx")
    return load(Format::PTX, readFile, inspectPTX);
  if (extension == ".spv")
    return load(Format::SPIRV, readFile, inspectSPIRV);
  return std::nullopt;
}
