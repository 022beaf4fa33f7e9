#include "Encoding.h"

#include "arrjit/Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

#include <algorithm>
#include <array>
#include <cstdio>

namespace arrjit::parser {
namespace {

struct Range {
  char32_t first;
  char32_t last;

  bool contains(char32_t code) const { return first <= code && code <= last; }
};

// The blocks of spaces, punctuation and symbols. All else beyond ASCII may be
// part of a name.
constexpr auto symbols = std::to_array<Range>({{0x80, 0xB4},
                                               {0xB6, 0xBF},
                                               {0xD7, 0xD7},
                                               {0xF7, 0xF7},
                                               {0x2000, 0x207F},
                                               {0x20A0, 0x20CF},
                                               {0x2190, 0x2BFF},
                                               {0x3000, 0x3004},
                                               {0x3008, 0x3020},
                                               {0xD800, 0xF8FF},
                                               {0xFE10, 0xFE6F},
                                               {0xFEFF, 0xFF20},
                                               {0xFFF0, 0xFFFF},
                                               {0x1F000, 0x1FAFF}});

struct Lookalike {
  Range codes;
  const char *what;
  const char *advice;
};

constexpr auto lookalikes = std::to_array<Lookalike>({
    {{0, 0},
     "null byte",
     "if this is UTF-16, save it with a byte-order mark, or as UTF-8"},
    {{0xA0, 0xA0}, "non-breaking space", "type a plain space"},
    {{0xB2, 0xB3}, "superscript", "write a power with **"},
    {{0xB7, 0xB7}, "multiplication dot", "type *"},
    {{0xD7, 0xD7}, "multiplication sign", "type *"},
    {{0xF7, 0xF7}, "division sign", "type /"},
    {{0x2000, 0x200A}, "typographic space", "type a plain space"},
    {{0x200B, 0x200F}, "invisible character", "delete it"},
    {{0x2010, 0x2015}, "typographic dash", "type - for a minus sign"},
    {{0x2018, 0x201F}, "typographic quote", "type a straight ' or \""},
    {{0x2026, 0x2026}, "typographic ellipsis", "type three dots"},
    {{0x202F, 0x202F}, "non-breaking space", "type a plain space"},
    {{0x2212, 0x2212}, "typographic minus sign", "type -"},
    {{0x2260, 0x2260}, "not-equal sign", "type !="},
    {{0x2264, 0x2265}, "comparison sign", "type <= or >="},
    {{0x3000, 0x3000}, "full-width space", "type a plain space"},
    {{0xFEFF, 0xFEFF}, "byte-order mark", "delete it"},
    {{0xFF01, 0xFF20}, "full-width character", "type its ASCII form"},
});

/// Text is UTF-8 unless it has UTF-16's byte-order mark.
std::string decode(std::string bytes) {
  llvm::ArrayRef<char> units(bytes.data(), bytes.size());
  if (!llvm::hasUTF16ByteOrderMark(units))
    return bytes;
  std::string text;
  if (!llvm::convertUTF16ToUTF8String(units, text))
    throw Error(ErrorKind::Syntax,
                "the text has UTF-16's byte-order mark, but is not valid "
                "UTF-16: save the file as UTF-8");
  return text;
}

} // namespace

std::string normalizeText(std::string_view bytes) {
  std::string decoded = decode(std::string(bytes));
  std::string_view rest = decoded;
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  while (rest.starts_with(mark))
    rest.remove_prefix(mark.size());
  // The end-of-file character of DOS.
  if (rest.ends_with('\x1A'))
    rest.remove_suffix(1);

  std::string text;
  text.reserve(rest.size());
  char previous = 0;
  for (char c : rest) {
    if (c != '\n' || previous != '\r')
      text += c == '\r' ? '\n' : c;
    previous = c;
  }
  return text;
}

std::optional<Character> firstCharacter(std::string_view text) {
  llvm::ArrayRef<llvm::UTF8> bytes =
      llvm::arrayRefFromStringRef(llvm::StringRef(text));
  const llvm::UTF8 *next = bytes.begin();
  llvm::UTF32 code = 0;
  if (llvm::convertUTF8Sequence(&next, bytes.end(), &code,
                                llvm::strictConversion) != llvm::conversionOK)
    return std::nullopt;
  return Character{code, static_cast<size_t>(next - bytes.begin())};
}

bool isNameCharacter(char32_t code) {
  if (code >= 0x80)
    return std::ranges::none_of(symbols,
                                [&](Range r) { return r.contains(code); });
  return code == '_' || Range{'a', 'z'}.contains(code | 0x20) ||
         Range{'0', '9'}.contains(code);
}

std::string describeStray(char32_t code) {
  if (Range{'!', '~'}.contains(code))
    return std::string("invalid character '") + static_cast<char>(code) + "'";
  std::array<char, 16> number{};
  (void)std::snprintf(number.data(), number.size(), " U+%04X",
                      static_cast<unsigned>(code));
  for (const Lookalike &known : lookalikes)
    if (known.codes.contains(code))
      return std::string("invalid ") + known.what + number.data() + ": " +
             known.advice;
  return std::string("invalid character") + number.data();
}

} // namespace arrjit::parser
