#include "Encoding.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

namespace arrjit::parser {
namespace {

struct Range {
  char32_t first;
  char32_t last;

  bool contains(char32_t code) const { return first <= code && code <= last; }
};

constexpr Range highSurrogates{0xD800, 0xDBFF};
constexpr Range lowSurrogates{0xDC00, 0xDFFF};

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
    {{0, 0}, "null byte", "is this a text file?"},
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

std::string fromUTF16(std::string_view bytes, bool bigEndian) {
  auto unit = [&](size_t at) -> char32_t {
    auto first = static_cast<unsigned char>(bytes[at]);
    auto second = static_cast<unsigned char>(bytes[at + 1]);
    return bigEndian ? (first << 8) | second : (second << 8) | first;
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (highSurrogates.contains(code) && at + 3 < bytes.size() &&
        lowSurrogates.contains(unit(at + 2))) {
      at += 2;
      code = 0x10000 + ((code - highSurrogates.first) << 10) +
             (unit(at) - lowSurrogates.first);
    }
    appendUTF8(text, code);
  }
  return text;
}

std::string toUTF8(std::string_view bytes) {
  if (bytes.size() < 2 || bytes.size() % 2 != 0)
    return std::string(bytes);
  // With no mark, UTF-16 shows in the zero half of its first character.
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == 0)
    return fromUTF16(bytes, false);
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == 0)
    return fromUTF16(bytes, true);
  return std::string(bytes);
}

} // namespace

std::string normalizeText(std::string_view bytes) {
  std::string decoded = toUTF8(bytes);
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

void appendUTF8(std::string &text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  int trailing = 1 + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>((0xFF80U >> trailing) | (code >> (6 * trailing)));
  while (trailing-- > 0)
    text += static_cast<char>(0x80 | ((code >> (6 * trailing)) & 0x3F));
}

std::optional<Character> firstCharacter(std::string_view text) {
  auto lead = static_cast<unsigned char>(text[0]);
  size_t bytes = std::countl_one(lead);
  if (bytes == 0)
    return Character{lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size())
    return std::nullopt;
  char32_t code = lead & (0x7F >> bytes);
  for (char c : text.substr(1, bytes - 1)) {
    if ((c & 0xC0) != 0x80)
      return std::nullopt;
    code = (code << 6) | (c & 0x3F);
  }
  if (code < 0x80 || code > 0x10FFFF)
    return std::nullopt;
  return Character{code, bytes};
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
