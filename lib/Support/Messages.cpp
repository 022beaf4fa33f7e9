#include "arrjit/Support/Messages.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

namespace arrjit {
namespace {

constexpr int mostDigits = 100;

/// `[[fill]align][sign][0][width][.precision][type]`
struct Spec {
  char fill = ' ', align = '>', sign = '-', type = 0;
  int width = 0, precision = -1;
};

std::optional<Spec> parseSpec(std::string_view text) {
  Spec spec;
  auto take = [&](std::string_view letters, char &letter) {
    if (text.empty() || letters.find(text[0]) == std::string_view::npos)
      return false;
    letter = text[0];
    text.remove_prefix(1);
    return true;
  };
  auto takeNumber = [&](int &number) {
    const char *start = text.data();
    text.remove_prefix(std::from_chars(start, start + text.size(), number).ptr -
                       start);
  };
  bool hasFill = text.find_first_of("<>^", 1) == 1;
  if (hasFill)
    take(text.substr(0, 1), spec.fill);
  bool isAligned = take("<>^", spec.align);
  take("+- ", spec.sign);
  if (!hasFill && take("0", spec.fill) && !isAligned)
    spec.align = '=';
  takeNumber(spec.width);
  if (char point = 0; take(".", point))
    takeNumber(spec.precision);
  take("defg%", spec.type);
  if (!text.empty() || spec.width < 0 ||
      std::max(spec.width, spec.precision) > mostDigits)
    return std::nullopt;
  return spec;
}

template <typename... Arguments> std::string digitsOf(Arguments... arguments) {
  char text[320 + mostDigits];
  return {text, std::to_chars(text, std::end(text), arguments...).ptr};
}

/// The fewest digits that read back as the number, laid out as `repr` does.
template <typename Float> std::string shortest(Float value) {
  if (value != 0 && (value < 1e-4 || value >= 1e16))
    return digitsOf(value, std::chars_format::scientific);
  std::string text = digitsOf(value, std::chars_format::fixed);
  return text.find('.') == std::string::npos && !std::isnan(value) ? text + ".0"
                                                                   : text;
}

std::optional<std::string> floatDigits(double value, bool isSingle,
                                       const Spec &spec) {
  using enum std::chars_format;
  int precision = spec.precision < 0 ? 6 : spec.precision;
  switch (spec.type) {
  case 'e':
    return digitsOf(value, scientific, precision);
  case 'f':
    return digitsOf(value, fixed, precision);
  case 'g':
    return digitsOf(value, general, precision);
  case '%':
    return digitsOf(100 * value, fixed, precision) + "%";
  default:
    if (spec.type || spec.precision >= 0)
      return std::nullopt;
    return isSingle ? shortest(static_cast<float>(value)) : shortest(value);
  }
}

} // namespace

std::optional<std::string> formatNumber(char kind, int64_t bits,
                                        std::string_view text) {
  if (kind == 'b' && text.empty())
    return bits ? "True" : "False";
  std::optional<Spec> spec = parseSpec(text);
  if (!spec)
    return std::nullopt;
  bool isFloat = kind == 'f' || kind == 's';
  auto real = std::bit_cast<double>(bits);
  bool isNegative = bits < 0 && kind != 'u' && !(isFloat && std::isnan(real));
  auto magnitude = static_cast<uint64_t>(bits);
  if (isNegative)
    magnitude = -magnitude;
  std::optional<std::string> digits;
  if (isFloat)
    digits = floatDigits(std::abs(real), kind == 's', *spec);
  else if (spec->type && spec->type != 'd')
    digits = floatDigits(static_cast<double>(magnitude), false, *spec);
  else if (spec->precision < 0)
    digits = digitsOf(magnitude);
  if (!digits)
    return std::nullopt;

  std::string sign(isNegative || spec->sign != '-' ? 1 : 0,
                   isNegative ? '-' : spec->sign);
  size_t spare = std::max<int64_t>(
      spec->width - std::ssize(sign) - std::ssize(*digits), 0);
  if (spec->align == '=')
    return sign + std::string(spare, spec->fill) + *digits;
  size_t before = spec->align == '>'   ? spare
                  : spec->align == '^' ? spare / 2
                                       : 0;
  return std::string(before, spec->fill) + sign + *digits +
         std::string(spare - before, spec->fill);
}

std::string
fillMessage(std::string_view rest, size_t count,
            const std::function<std::optional<int64_t>(size_t)> &valueAt,
            int64_t reported) {
  constexpr std::string_view slot = "{value}";
  std::string text;
  std::string_view form = "i";
  for (size_t next = 0; !rest.empty();) {
    if (rest.starts_with("{}") && next < count) {
      std::optional<std::string> number;
      if (std::optional<int64_t> bits = valueAt(next++))
        number = formatNumber(form[0], *bits, form.substr(1));
      text += number.value_or("?");
      form = "i";
      rest.remove_prefix(2);
    } else if (size_t end = rest.starts_with("{!") ? rest.find('}') : 0;
               end > 2 && end != std::string_view::npos) {
      form = rest.substr(2, end - 2);
      rest.remove_prefix(end + 1);
    } else if (rest.starts_with(slot)) {
      text += std::to_string(reported);
      rest.remove_prefix(slot.size());
    } else {
      text += rest.front();
      bool doubled = rest.starts_with("{{") || rest.starts_with("}}");
      rest.remove_prefix(doubled ? 2 : 1);
    }
  }
  return text;
}

std::string takeCalls(std::string &message) {
  size_t start = message.find(calledFrom);
  if (start == std::string::npos)
    return {};
  std::string calls = message.substr(start + 1);
  message.resize(start);
  return calls;
}

} // namespace arrjit
