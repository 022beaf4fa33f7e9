// String literals, and the fields of f-strings.

#include "Parser.h"

namespace arrjit::parser {
namespace {

constexpr size_t npos = std::string_view::npos;

/// Where the expression that starts a field ends.
size_t endOfExpression(std::string_view field) {
  int depth = 0;
  for (size_t at = 0; at < field.size(); ++at) {
    char letter = field[at];
    if (letter == '\'' || letter == '"') {
      at = field.find(letter, at + 1);
      if (at == npos)
        break;
    } else if (std::string_view("([{").find(letter) != npos) {
      ++depth;
    } else if (depth > 0) {
      depth -= std::string_view(")]}").find(letter) != npos ? 1 : 0;
    } else if (letter == '}' || letter == ':' ||
               (letter == '!' && !field.substr(at).starts_with("!="))) {
      return at;
    }
  }
  return npos;
}

} // namespace

/// Gives what follows the field, or nothing if it is not understood.
std::optional<std::string_view> Parser::parseField(std::string_view rest,
                                                   ast::Formatted &string) {
  size_t end = endOfExpression(rest), close = rest.find('}', end);
  if (close == npos || rest.substr(end, close - end).find('{') != npos)
    return std::nullopt;
  std::string_view code = rest.substr(0, end);
  std::string form(rest.substr(end, close - end));
  if (size_t last = code.find_last_not_of(' ');
      last != npos && code[last] == '=') {
    string.parts.push_back({std::string(code)});
    code = code.substr(0, last);
    form = form.empty() ? "!r" : form;
  }
  std::vector<Program::Section> sections;
  Parser inner(
      Lexer(code, token.position, /*isBracketed=*/true, arena, sections),
      arena);
  inner.depth = depth;
  inner.owner = owner;
  string.parts.push_back({form, inner.parseLoneExpression()});
  return rest.substr(close + 1);
}

bool Parser::parseFields(std::string_view rest, ast::Formatted &string) {
  while (!rest.empty()) {
    size_t brace = rest.find_first_of("{}");
    string.parts.push_back({std::string(rest.substr(0, brace))});
    if (brace == npos)
      break;
    rest.remove_prefix(brace);
    if (rest.starts_with("{{") || rest.starts_with("}}")) {
      string.parts.back().text += rest[0];
      rest.remove_prefix(2);
      continue;
    }
    if (rest[0] == '}')
      fail(token.position, "a single '}' is not allowed in an f-string");
    std::optional<std::string_view> after = parseField(rest.substr(1), string);
    if (!after)
      return false;
    rest = *after;
  }
  return true;
}

const ast::Expression *Parser::parseStrings() {
  ast::Position position = token.position;
  ast::Formatted string;
  std::string plain, problem;
  bool hasFields = false;
  for (; token.kind == TokenKind::String; advance()) {
    std::string_view prefix =
        token.text.substr(0, token.text.find_first_of("'\""));
    if (prefix.find_first_of("bB") != npos) {
      problem = "bytes are not supported";
      continue;
    }
    std::string value = stringValue(token);
    plain += value;
    if (prefix.find_first_of("fF") == npos)
      string.parts.push_back({value});
    else if (hasFields = true; !parseFields(value, string))
      problem = "this field of an f-string is not supported";
  }
  if (!problem.empty())
    return make(position, ast::Unsupported{problem});
  return hasFields ? make(position, std::move(string))
                   : make(position, ast::String{std::move(plain)});
}

} // namespace arrjit::parser
