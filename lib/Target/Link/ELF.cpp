// Joining ELF objects. Sections may share a name, so each is kept as it is, and
// only the numbers of sections and symbols change.

#include "Backend.h"
#include "Link/Link.h"

#include "llvm/Object/ELF.h"

using namespace llvm;

namespace arrjit::target {
namespace {

using File = object::ELF64LEFile;
using Section = File::Elf_Shdr;
using Symbol = File::Elf_Sym;

/// The joined object's first sections, after the null one.
constexpr unsigned namesSection = 1, symbolsSection = 2;

template <typename T> StringRef bytesOf(const std::vector<T> &items) {
  return {reinterpret_cast<const char *>(items.data()),
          items.size() * sizeof(T)};
}

const Section &symbolTableOf(const File &file) {
  ArrayRef<Section> sections = orThrow(file.sections());
  return *find_if(sections, [](const Section &section) {
    return section.sh_type == ELF::SHT_SYMTAB;
  });
}

class Joiner {
public:
  std::string join(ArrayRef<File> files);

private:
  void add(const File &file);
  /// Gives each symbol's new number.
  std::vector<uint32_t> addSymbols(const File &file,
                                   ArrayRef<uint32_t> sectionNumbers);
  uint32_t addName(StringRef name);
  /// Gives the offset at which they were put.
  size_t addBytes(StringRef contents, size_t alignment);
  void setTable(unsigned number, unsigned type, StringRef contents);

  std::string bytes = std::string(sizeof(File::Elf_Ehdr), '\0');
  std::string names = std::string(1, '\0');
  std::vector<Section> sections = std::vector<Section>(symbolsSection + 1);
  /// The local ones must come first, so their places are set aside.
  std::vector<Symbol> symbols = std::vector<Symbol>(1);
  uint32_t nextLocal = 1;
  StringMap<uint32_t> globals;
};

uint32_t Joiner::addName(StringRef name) {
  size_t offset = names.size();
  names.append(name).push_back('\0');
  return offset;
}

size_t Joiner::addBytes(StringRef contents, size_t alignment) {
  size_t offset = alignTo(bytes.size(), std::max<size_t>(alignment, 1));
  bytes.resize(offset);
  bytes.append(contents);
  return offset;
}

std::vector<uint32_t> Joiner::addSymbols(const File &file,
                                         ArrayRef<uint32_t> sectionNumbers) {
  const Section &table = symbolTableOf(file);
  StringRef strings = orThrow(file.getStringTableForSymtab(table));
  std::vector<uint32_t> numbers = {0};
  for (Symbol symbol : orThrow(file.symbols(&table)).drop_front()) {
    StringRef name = orThrow(symbol.getName(strings));
    symbol.st_name = addName(name);
    if (!symbol.isReserved())
      symbol.st_shndx = sectionNumbers[symbol.st_shndx];
    if (!symbol.isExternal()) {
      numbers.push_back(nextLocal);
      symbols[nextLocal++] = symbol;
      continue;
    }
    auto [global, isNew] = globals.try_emplace(name, symbols.size());
    numbers.push_back(global->second);
    if (isNew)
      symbols.push_back(symbol);
  }
  return numbers;
}

void Joiner::add(const File &file) {
  std::vector<uint32_t> sectionNumbers;
  std::vector<const Section *> kept;
  for (const Section &section : orThrow(file.sections())) {
    bool isKept =
        !is_contained({ELF::SHT_NULL, ELF::SHT_STRTAB, ELF::SHT_SYMTAB},
                      section.sh_type.value());
    sectionNumbers.push_back(isKept ? sections.size() + kept.size() : 0);
    if (isKept)
      kept.push_back(&section);
  }
  std::vector<uint32_t> symbolNumbers = addSymbols(file, sectionNumbers);

  for (const Section *old : kept) {
    Section &section = sections.emplace_back(*old);
    section.sh_name = addName(orThrow(file.getSectionName(*old)));
    StringRef contents;
    std::vector<File::Elf_Rela> relocations;
    if (old->sh_type == ELF::SHT_RELA) {
      relocations = orThrow(file.relas(*old)).vec();
      for (File::Elf_Rela &relocation : relocations)
        relocation.setSymbol(symbolNumbers[relocation.getSymbol(false)], false);
      contents = bytesOf(relocations);
      section.sh_link = symbolsSection;
      section.sh_info = sectionNumbers[old->sh_info];
    } else if (old->sh_link != 0) {
      throw Error(ErrorKind::Internal,
                  "cannot join a section that names another");
    } else if (old->sh_type != ELF::SHT_NOBITS) {
      contents = toStringRef(orThrow(file.getSectionContents(*old)));
    }
    section.sh_offset = addBytes(contents, old->sh_addralign);
  }
}

void Joiner::setTable(unsigned number, unsigned type, StringRef contents) {
  Section &section = sections[number];
  section.sh_type = type;
  section.sh_addralign = alignof(uint64_t);
  section.sh_size = contents.size();
  section.sh_offset = addBytes(contents, alignof(uint64_t));
}

std::string Joiner::join(ArrayRef<File> files) {
  for (const File &file : files)
    symbols.resize(symbols.size() + symbolTableOf(file).sh_info - 1);
  for (const File &file : files)
    add(file);

  sections[namesSection].sh_name = addName(".strtab");
  Section &table = sections[symbolsSection];
  table.sh_name = addName(".symtab");
  table.sh_link = namesSection;
  table.sh_info = nextLocal;
  table.sh_entsize = sizeof(Symbol);
  setTable(namesSection, ELF::SHT_STRTAB, names);
  setTable(symbolsSection, ELF::SHT_SYMTAB, bytesOf(symbols));

  std::vector header = {files.front().getHeader()};
  header[0].e_shnum = sections.size();
  header[0].e_shstrndx = namesSection;
  header[0].e_shoff = addBytes(bytesOf(sections), alignof(uint64_t));
  return std::move(bytes.replace(0, sizeof(header[0]), bytesOf(header)));
}

} // namespace

std::string joinELF(ArrayRef<Code> pieces) {
  std::vector<File> files;
  for (const Code &piece : pieces)
    files.push_back(orThrow(File::create(piece.bytes)));
  return Joiner().join(files);
}

} // namespace arrjit::target
