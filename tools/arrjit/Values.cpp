#include "Values.h"

#include "Failure.h"
#include "Inputs.h"
#include "Strings.h"

#include <cstring>

namespace arrjit::cli {
namespace {

Argument readArgument(const std::string &name, const InputFile &file) {
  std::optional<PngForm> png;
  Argument argument = Argument::of(name, file.read(png));
  argument.path = file.path;
  argument.png = std::move(png);
  return argument;
}

bool isEnclosedBy(std::string_view text, char open, char close) {
  return text.size() >= 2 && text.front() == open && text.back() == close;
}

/// Whether an expression has a comma outside its brackets and quotes.
bool hasBareComma(std::string_view text) {
  int depth = 0;
  char openQuote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    char next = text[at];
    if (openQuote) {
      at += next == '\\';
      openQuote = next == openQuote ? 0 : openQuote;
    } else if (next == '\'' || next == '"') {
      openQuote = next;
    } else if (next == '(' || next == '[' || next == '{') {
      ++depth;
    } else if (next == ')' || next == ']' || next == '}') {
      --depth;
    } else if (next == ',' && depth == 0) {
      return true;
    }
  }
  return false;
}

/// Whether `text` can only be compiled in, rather than passed at run time.
bool isStatic(const std::string &text) {
  const arrjit_dtype *type = nullptr;
  if (isIdentifier(text))
    return text == "None" ||
           arrjit_dtype_parse(text.c_str(), &type, nullptr) == ARRJIT_OK;
  if (!isEnclosedBy(text, '(', ')'))
    return isEnclosedBy(text, '\'', '\'') || isEnclosedBy(text, '"', '"');
  std::string_view items = std::string_view(text).substr(1, text.size() - 2);
  return trim(items).empty() || hasBareComma(items);
}

std::optional<Value> parsePlainNumber(std::string_view text) {
  if (auto integer = parseNumber<int64_t>(text))
    return *integer;
  std::string_view digits = text.substr(text.starts_with('-'));
  if (!digits.empty() &&
      digits.find_first_not_of("0123456789") == std::string_view::npos)
    return Value::literal(std::string(text));
  if (auto real = parseNumber<double>(text))
    return *real;
  return std::nullopt;
}

Results evaluate(const std::string &name, const std::string &text,
                 const arrjit_module_options &programOptions) {
  if (hasBareComma(text))
    throw Failure(ExitCode::Usage,
                  quote(name + "=" + text) +
                      " has a bare comma; use a decimal point, or [ ] for a "
                      "list, or ( ) for a tuple");
  std::string fileName = "<value of " + name + ">";
  arrjit_module_options options = {.file_name = fileName.c_str(),
                                   .expression_only = 1,
                                   .default_float32 =
                                       programOptions.default_float32};
  Function function =
      Module(isEnclosedBy(text, '[', ']') ? "array(" + text + ")" : text,
             options)
          .function();
  if (auto freeNames = function.parameters(); !freeNames.empty())
    throw Failure(ExitCode::Usage,
                  quote(text) + " is neither a file nor a value, as " +
                      quote(freeNames[0].name) +
                      " is not defined; a string needs quotes that reach "
                      "arrjit, as in \"mode='edge'\"");
  Results results = function();
  if (results.size() != 1)
    throw Failure(ExitCode::Usage, quote(name + "=" + text) + " gives " +
                                       counted(results.size(), "value"));
  return results;
}

Value scalarValue(const arrjit_value &value) {
  switch (value.kind) {
  case ARRJIT_VALUE_BOOL:
    return value.as.integer != 0;
  case ARRJIT_VALUE_INT:
    return value.as.integer;
  case ARRJIT_VALUE_FLOAT:
    return value.as.real;
  case ARRJIT_VALUE_COMPLEX:
    return std::complex<double>(value.as.parts[0], value.as.parts[1]);
  default:
    const arrjit_view &view = value.as.array;
    return Value::scalar(view.dtype,
                         static_cast<char *>(view.data) + view.offset);
  }
}

template <typename T> HostArray scalarArray(T number) {
  HostArray array = HostArray::allocate(dtype<T>(), {});
  std::memcpy(array.data, &number, sizeof number);
  return array;
}

} // namespace

Argument parseArgument(const std::string &name, const std::string &text,
                       const arrjit_module_options &options) {
  if (trim(text).empty())
    throw Failure(ExitCode::Usage, quote(name + "=") + " has no value");
  if (std::optional<Value> number = parsePlainNumber(text))
    return {name, *number};
  if (isStatic(text))
    return {name, Value::literal(text)};
  if (std::optional<InputFile> file = InputFile::find(text))
    return readArgument(name, *file);

  Results results = evaluate(name, text, options);
  const arrjit_value &value = results.value();
  if (value.kind == ARRJIT_VALUE_ARRAY && value.as.array.rank > 0)
    return Argument::of(name, resultArray(results, 0));
  return {name, scalarValue(value)};
}

HostArray resultArray(const Results &results, size_t index) {
  const arrjit_value &value = results.value(index);
  switch (value.kind) {
  case ARRJIT_VALUE_BOOL:
    return scalarArray(value.as.integer != 0);
  case ARRJIT_VALUE_INT:
    return scalarArray(value.as.integer);
  case ARRJIT_VALUE_FLOAT:
    return scalarArray(value.as.real);
  case ARRJIT_VALUE_COMPLEX:
    return scalarArray(std::complex(value.as.parts[0], value.as.parts[1]));
  default:
    auto owner = std::make_shared<Array>(results.array(index).toHost());
    const arrjit_view &view = owner->view();
    return {view.dtype, Shape(view.shape, view.shape + view.rank),
            Shape(view.strides, view.strides + view.rank),
            static_cast<char *>(view.data) + view.offset, owner};
  }
}

} // namespace arrjit::cli
