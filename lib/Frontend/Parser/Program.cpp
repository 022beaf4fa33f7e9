#include "arrjit/Frontend/Parser/Program.h"

#include "Encoding.h"
#include "Parser.h"
#include "Walk.h"

#include "arrjit/Support/Binding.h"

#include <algorithm>
#include <unordered_set>

namespace arrjit {
namespace {

using Sections = std::vector<Program::Section>;

std::string loadText(std::string_view bytes) {
  if (bytes.size() > limits::sourceBytes)
    throw Error(ErrorKind::Limit,
                "the program text is too long: the limit is " +
                    std::to_string(limits::sourceBytes) + " bytes");
  return parser::normalizeText(bytes);
}

std::string findLine(std::string_view text, const Sections &sections,
                     const SourceLocation &location) {
  for (size_t k = sections.size(); k-- > 0;) {
    const Program::Section &section = sections[k];
    std::string_view rest = text.substr(section.offset);
    // Leave out the `#line` comment that starts the next section.
    text = text.substr(0, text.substr(0, section.offset).rfind("#line "));
    if (*section.file != location.file || location.line < section.firstLine)
      continue;
    for (uint32_t line = section.firstLine; !rest.empty(); ++line) {
      size_t end = std::min(rest.find('\n'), rest.size() - 1);
      if (line == location.line)
        return std::string(rest.substr(0, rest.find('\n')));
      rest.remove_prefix(end + 1);
    }
  }
  return {};
}

/// Runs `rule` on a parser of the text, and adds the line to any error.
template <typename Rule>
auto parse(std::string_view text, std::string file, ast::Arena &arena,
           Sections &sections, Rule rule) {
  try {
    parser::Parser parser({text, std::move(file), arena, sections}, arena);
    return rule(parser);
  } catch (Error &error) {
    error.sourceLine = findLine(text, sections, error.location);
    throw;
  }
}

template <typename Root, typename Rule>
Fragment<Root> parseFragment(std::string_view text, std::string file,
                             Rule rule) {
  auto arena = std::make_unique<ast::Arena>();
  Sections sections;
  Root root = parse(loadText(text), std::move(file), *arena, sections, rule);
  return {std::move(arena), std::move(root)};
}

template <typename Form>
const ast::Statement *makeStatement(ast::Arena &arena, ast::Position position,
                                    Form form) {
  return &arena.statements.emplace_back(ast::Statement{{position, form}});
}

bool isScriptText(const ast::Block &body) {
  return body.back()->as<ast::Evaluate>() ||
         std::ranges::none_of(body, [](const ast::Statement *statement) {
           return statement->as<ast::Def>() != nullptr;
         });
}

const ast::Statement *wrapScript(ast::Arena &arena, ast::Block body,
                                 const ParseOptions &options) {
  ast::Function &function = arena.functions.emplace_back();
  function.name = Program::scriptEntry;
  function.position = body.front()->position;
  function.parameters = parser::freeNames(body, [&](std::string_view name) {
    return options.isBuiltin && options.isBuiltin(name);
  });
  if (const auto *last = body.back()->as<ast::Evaluate>())
    body.back() =
        makeStatement(arena, body.back()->position, ast::Return{last->value});
  function.body = std::move(body);
  return makeStatement(arena, function.position, ast::Def{&function});
}

std::vector<const ast::Function *> listFunctions(const ast::Block &body) {
  std::vector<const ast::Function *> functions;
  std::unordered_set<std::string_view> later;
  for (size_t k = body.size(); k-- > 0;) {
    const auto *def = body[k]->as<ast::Def>();
    if (def && later.insert(def->function->name).second)
      functions.push_back(def->function);
  }
  std::ranges::reverse(functions);
  return functions;
}

} // namespace

Program::Program(std::string_view text, const ParseOptions &options)
    : source(loadText(text)), arena(std::make_unique<ast::Arena>()) {
  body = parse(source, options.file, *arena, sections, [&](auto &parser) {
    ast::Block block;
    if (options.expressionOnly) {
      const ast::Expression *value = parser.parseLoneExpression();
      block = {makeStatement(*arena, value->position, ast::Evaluate{value})};
    } else {
      block = parser.parseModule();
    }
    parser::checkDepth(block);
    return block;
  });
  if (body.empty())
    throw Error(ErrorKind::Syntax,
                "the program is empty: it needs a function or an expression",
                {options.file, 1, 1});
  script = isScriptText(body);
  if (script)
    body = {wrapScript(*arena, body, options)};
  functions = listFunctions(body);
}

const ast::Function &Program::entry(std::string_view name) const {
  if (name.empty())
    return *functions.back();
  std::string known;
  for (const ast::Function *function : functions) {
    if (function->name == name)
      return *function;
    known += (known.empty() ? "" : ", ") + function->name;
  }
  throw Error(ErrorKind::Name, "the program has no function '" +
                                   std::string(name) + "'; it has " + known);
}

std::string Program::sourceLine(const SourceLocation &location) const {
  return findLine(source, sections, location);
}

Fragment<ast::Parameter> parseParameter(std::string_view text) {
  return parseFragment<ast::Parameter>(text, "<annotation>", [](auto &parser) {
    ast::Parameter parameter = parser.parseLoneParameter();
    parser::checkDepth(parameter.annotation);
    parser::checkDepth(parameter.defaultValue);
    return parameter;
  });
}

Fragment<const ast::Expression *> parseExpression(std::string_view text,
                                                  std::string file) {
  return parseFragment<const ast::Expression *>(
      text, std::move(file), [](auto &parser) {
        const ast::Expression *expression = parser.parseLoneExpression();
        parser::checkDepth(expression);
        return expression;
      });
}

Fragment<const ast::Function *> parseFunction(const Description &description) {
  std::string_view before(description.text.data(), description.begin);
  std::string text = loadText(description.text.substr(
      description.begin, description.end - description.begin));
  auto arena = std::make_unique<ast::Arena>();
  ast::Position start{&arena->files.emplace_back(description.file),
                      static_cast<uint32_t>(description.line), 1};
  for (char byte : before) {
    start.line += byte == '\n' ? 1 : 0;
    start.column =
        byte == '\n' ? 1 : start.column + ((byte & 0xC0) != 0x80 ? 1 : 0);
  }
  Sections sections;
  parser::Parser parser(
      {text, start, text.starts_with("lambda"), *arena, sections}, *arena);
  const ast::Function *function = parser.parseLoneFunction(description.owner);
  parser::checkDepth(function->body);
  return {std::move(arena), function};
}

} // namespace arrjit
