#include "LinkedFiles.h"

#include "ObjectLoader.h"
#include "arrjit/Runtime/Platform.h"
#include "arrjit/Target/LinkedCode.h"

#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/TargetParser/Host.h"

#include <map>

namespace arrjit::jit {
namespace {

namespace object = llvm::object;
using runtime::Links;

/// The system's loader would report another machine's library as missing, and
/// crash on one that is cut short.
std::unique_ptr<object::ObjectFile>
checkNativeFile(const llvm::MemoryBuffer &bytes, const std::string &path) {
  auto file = object::ObjectFile::createObjectFile(bytes);
  if (!file)
    cannotLink(path, "it is cut short or damaged: " +
                         llvm::toString(file.takeError()));
  llvm::Triple host(llvm::sys::getProcessTriple()),
      theirs = (*file)->makeTriple();
  if (theirs.getArch() != host.getArch() ||
      (*file)->isELF() != host.isOSBinFormatELF())
    cannotLink(path, "it is for " + theirs.getArchName().str() + " (" +
                         (*file)->getFileFormatName().str() + "), not for " +
                         host.str());
  if (const auto *elf =
          llvm::dyn_cast<object::ELF64LEObjectFile>(file->get())) {
    auto segments = elf->getELFFile().program_headers();
    if (!segments)
      cannotLink(path, "it is cut short or damaged: " +
                           llvm::toString(segments.takeError()));
    for (const auto &segment : *segments)
      if (segment.p_offset + segment.p_filesz > bytes.getBufferSize())
        cannotLink(path, "it is cut short");
  }
  return std::move(*file);
}

/// Refuses what only the system's loader can set up.
void checkSections(const object::ObjectFile &file, const std::string &path) {
  static constexpr std::pair<llvm::StringLiteral, llvm::StringLiteral> needs[] =
      {{".init_array", "static constructors"},
       {".ctors", "static constructors"},
       {".tdata", "thread-local variables"},
       {".tbss", "thread-local variables"},
       {".gcc_except_table", "exception handlers"}};
  for (const object::SectionRef &section : file.sections()) {
    std::optional<llvm::StringRef> name =
        llvm::expectedToOptional(section.getName());
    for (auto [prefix, what] : needs)
      if (name && name->starts_with(prefix))
        cannotLink(path,
                   "it has " + what.str() + "; make a shared library of it");
  }
}

/// Gives no finder for a shared library.
Links::Finder openNative(const std::string &path, const Links &later) {
  bool isObject = path.ends_with(".o");
  if (path.ends_with(".a"))
    cannotLink(path, "it is a static library; link its object files");
  // The system looks for a bare name in its own folders.
  if (!isObject && path.find('/') == std::string::npos)
    return nullptr;
  auto bytes = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                           /*RequiresNullTerminator=*/false);
  if (!bytes)
    cannotLink(path, bytes.getError().message());
  if (!isObject &&
      llvm::identify_magic((*bytes)->getBuffer()) == llvm::file_magic::unknown)
    return nullptr;
  std::unique_ptr<object::ObjectFile> file = checkNativeFile(**bytes, path);
  if (!file->isRelocatableObject())
    return nullptr;
  checkSections(*file, path);
  return loadLinkedObject((*bytes)->getBuffer(), path, later);
}

/// The system gives a library that is in use again for the same spelling of its
/// path, even if another file is there by now. So each file gets a spelling of
/// its own, unless the host has loaded that path itself, and so means its copy.
std::string spellForLoader(const std::string &path) {
  static auto &loaded =
      *new std::map<std::string, std::vector<llvm::sys::fs::UniqueID>>;
  size_t slash = path.rfind('/');
  llvm::sys::fs::UniqueID file{};
  if (slash == std::string::npos ||
      path.find(".so", slash) == std::string::npos ||
      llvm::sys::fs::getUniqueID(path, file))
    return path;
  bool inUse = runtime::SharedLibrary::isLoaded(path);
  auto guard = lock(Lock::Types, &loaded);
  if (inUse && !loaded.contains(path))
    return path;
  std::vector<llvm::sys::fs::UniqueID> &files = loaded[path];
  size_t build = std::ranges::find(files, file) - files.begin();
  if (build == files.size())
    files.push_back(file);
  return std::string(path).insert(slash, build, '/');
}

} // namespace

Links openLinks(const arrjit_module_options &given, CompileOptions &options) {
  if (given.link_count > 0 && !given.links)
    throw Error(ErrorKind::Value, "links is null");
  std::vector links(given.links, given.links + given.link_count);
  std::vector<std::string> paths(links.size());
  for (auto [link, path] : llvm::zip(links, paths)) {
    if (!link.path)
      continue;
    path = spellForLoader(link.path);
    link.path = path.c_str();
  }
  // A file may be named once for each function that is taken from it.
  auto isWanted = [&](const std::string &path, const std::string &function) {
    return std::ranges::any_of(links, [&](const arrjit_link &link) {
      return link.path && link.path == path &&
             (!link.name || link.name == function);
    });
  };
  std::map<std::string, Links::Finder> opened;
  Links all(links, [&](const arrjit_link &link, const Links &later) {
    auto [entry, isNew] = opened.try_emplace(link.path);
    if (!isNew)
      return entry->second;
    std::optional<LinkedCode> code = readLinkedCode(link.path);
    if (!code)
      return entry->second = openNative(link.path, later);
    std::erase_if(code->functions, [&](const std::string &function) {
      return !isWanted(link.path, function);
    });
    options.linkedCode.insert(options.linkedCode.begin(), std::move(*code));
    return entry->second = [](const std::string &) { return nullptr; };
  });
  options.linksNativeCode =
      opened.size() > options.linkedCode.size() ||
      std::ranges::any_of(links,
                          [](const arrjit_link &link) { return !link.path; });
  options.hostCalls = given.no_host_calls == 0;
  return all;
}

} // namespace arrjit::jit
