#include "Text.h"
#include "Arrays.h"
#include "Members.h"
#include "Numbers.h"
#include "Objects.h"
#include "Unions.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace arrjit::frontend {
namespace {

using Kind = ObjectState::Kind;

/// A field's form as `format` would take it.
struct Form {
  bool isRepr = false;
  std::string spec;
};

Form readForm(llvm::StringRef form) {
  if (form.consume_front("{")) {
    auto [conversion, spec] = form.drop_back().split(':');
    return {conversion == "!r" || conversion == "!a", spec.str()};
  }
  char type = form.back();
  std::string spec = form.drop_front().drop_back().str();
  if (spec.starts_with("-"))
    spec[0] = '<';
  if (type != 's' && type != 'r')
    spec += type == 'i' ? 'd' : type;
  return {type == 'r', spec};
}

/// Writes values into a message. With `isNow`, it leaves nothing for the run.
class Writer {
public:
  Writer(Context &c, bool isNow) : c(c), isNow(isNow) {}

  /// Gives false for a value that only the host's language can show.
  bool write(const Value &value, const Form &form = {});
  void writeParts(const Value &text);

  Message message{ErrorKind::Value};

private:
  bool writeNumber(const Value &value, const Form &form);

  Context &c;
  bool isNow;
};

bool Writer::writeNumber(const Value &value, const Form &form) {
  ScalarKind own = typeOf(value)->dtype.scalar();
  const auto *host = value.as<Host>();
  if (isComplex(own) || isHalf(own) || isUnion(value) || (host && host->big) ||
      (!host && c.builder.inElementCode()) || (form.isRepr && !isWeak(value)))
    return false;
  char kind = own == ScalarKind::Bool      ? 'b'
              : own == ScalarKind::UInt64  ? 'u'
              : isInteger(own)             ? 'i'
              : own == ScalarKind::Float32 ? 's'
                                           : 'f';
  if (!formatNumber(kind, 0, form.spec))
    return false;
  Expr bits = host ? host->re : c.fetch(*value.as<Array>(), 0);
  if (!host && kind == 's')
    bits = Expr::get(ExprKind::FFromSingle, {bits});
  if (isNow)
    bits = toConstant(c, Host::integer(bits), "a number in this string");
  message.text += std::string("{!") + kind + form.spec + "}{}";
  message.details.push_back(bits);
  return form.spec.find_first_of("{}") == std::string::npos;
}

bool Writer::write(const Value &value, const Form &form) {
  if (isSingle(value) && !isSingleRecord(value))
    return writeNumber(value, form);
  if (!form.spec.empty())
    return false;
  if (const auto *text = value.as<std::string>()) {
    message.text += escaped(form.isRepr ? quoted(*text) : *text);
    return !form.isRepr || quoted(*text).size() == text->size() + 2;
  }
  if (const auto *type = value.as<Type>();
      type && !type->weak && !form.isRepr && !type->dtype.isRecord()) {
    message.text += type->dtype.name();
    return true;
  }
  const auto *tuple = value.as<Tuple>();
  if (!tuple || !tuple->fields.empty()) {
    message.text += "None";
    return value.is<None>();
  }
  message.text += tuple->isList ? "[" : "(";
  for (auto [position, item] : llvm::enumerate(tuple->items())) {
    message.text += position > 0 ? ", " : "";
    if (!write(item, {.isRepr = true}))
      return false;
  }
  message.text += tuple->isList ? "]" : tuple->items().size() == 1 ? ",)" : ")";
  return true;
}

void Writer::writeParts(const Value &text) {
  const ObjectState *parts = asObject(text, Kind::Text);
  for (const Value &part :
       parts ? parts->parts : Values{Tuple({std::string("{}"), text})}) {
    const auto *field = part.as<Tuple>();
    const Value &value = field ? field->items()[1] : part;
    Message before = message;
    if (write(value,
              field ? readForm(*field->items()[0].as<std::string>()) : Form()))
      continue;
    if (isNow)
      c.failUnlessUnrolled(ErrorKind::Type,
                           "a string that shows " + describe(value) +
                               " is not known when the program is compiled");
    message = before;
    message.text += escaped("<" + describe(value) + ">");
  }
}

std::string filled(const Message &message) {
  return fillMessage(message.text, message.details.size(),
                     [&](size_t k) { return message.details[k].constant(); });
}

bool isConstant(const Value &value) {
  if (const auto *tuple = value.as<Tuple>())
    return llvm::all_of(tuple->items(), isConstant);
  const auto *host = value.as<Host>();
  return host ? host->re.constant().has_value() : !typeOf(value);
}

/// The value as it is now, which no later store reaches.
Value snapshot(Context &c, const Value &value) {
  if (const auto *tuple = value.as<Tuple>()) {
    Tuple result = *tuple;
    result.outer = nullptr;
    result.shared = std::make_shared<Values>();
    for (const Value &item : tuple->items())
      result.items().push_back(snapshot(c, item));
    return result;
  }
  const auto *array = value.as<Array>();
  if (!array || array->isScalar || array->weak || c.builder.inElementCode())
    return value;
  Array result = copy(c, *array);
  result.isScalar = false;
  return result;
}

} // namespace

bool isText(const Value &value) {
  return value.is<std::string>() || asObject(value, Kind::Text);
}

Value formatField(Context &c, const std::string &form, const Value &value) {
  Form plain = readForm(form);
  if (isText(value) && !plain.isRepr && plain.spec.empty())
    return value;
  // The host shows its own objects.
  const ObjectState *instance = asObject(value, Kind::Instance);
  if (std::optional<Value> own =
          instance && !instance->isOuter()
              ? callMethod(c, value, plain.isRepr ? "__repr__" : "__str__")
              : std::nullopt)
    return formatField(c, "{:" + plain.spec + "}", *own);
  if (Writer writer(c, /*isNow=*/true);
      isConstant(value) && writer.write(value, plain))
    return filled(writer.message);
  return c.heap.make(c, Kind::Text, {Tuple({form, snapshot(c, value)})});
}

Value joinTexts(Context &c, const Values &texts) {
  constexpr size_t longest = size_t{1} << 20;
  Values parts = {std::string()};
  for (const Value &text : texts) {
    if (!isText(text))
      c.fail(ErrorKind::Type, "expected a string, not " + describe(text));
    const ObjectState *own = asObject(text, Kind::Text);
    for (const Value &part : own ? own->parts : Values{text}) {
      c.spend();
      auto *last = std::get_if<std::string>(&parts.back().form);
      if (last && last->size() > longest)
        c.fail(ErrorKind::Limit, "a string passes the limit of " +
                                     std::to_string(longest) + " bytes");
      if (last && part.is<std::string>())
        *last += *part.as<std::string>();
      else
        parts.push_back(part);
    }
  }
  return parts.size() == 1 ? parts[0] : c.heap.make(c, Kind::Text, parts);
}

Value formatPercent(Context &c, const std::string &form,
                    const Value &arguments) {
  const auto *tuple = arguments.as<Tuple>();
  Values values = tuple && !tuple->isList ? tuple->items() : Values{arguments},
         texts;
  auto next = values.begin();
  for (llvm::StringRef rest = form; !rest.empty();) {
    texts.emplace_back(rest.take_front(rest.find('%')).str());
    rest = rest.substr(rest.find('%'));
    if (rest.empty())
      break;
    llvm::StringRef field =
        rest.take_front(rest.find_first_not_of("0123456789.+- #", 1) + 1);
    rest = rest.drop_front(field.size());
    if (field.empty() || !(llvm::isAlpha(field.back()) || field == "%%"))
      c.fail(ErrorKind::NotImplemented, "this '%' format is not supported");
    if (field != "%%" && next == values.end())
      c.raise("TypeError", "not enough arguments for format string");
    texts.push_back(field == "%%" ? Value(std::string("%"))
                                  : formatField(c, field.str(), *next++));
  }
  if (next != values.end())
    c.raise("TypeError",
            "not all arguments converted during string formatting");
  return joinTexts(c, texts);
}

Value formatBraces(Context &c, const std::string &form,
                   const Arguments &arguments) {
  Values texts;
  size_t position = 0;
  for (llvm::StringRef rest = form; !rest.empty();) {
    size_t brace = rest.find_first_of("{}");
    texts.emplace_back(rest.take_front(brace).str());
    rest = rest.substr(brace);
    if (rest.starts_with("{{") || rest.starts_with("}}")) {
      texts.emplace_back(std::string(1, rest[0]));
      rest = rest.drop_front(2);
    } else if (!rest.empty()) {
      llvm::StringRef field = rest.slice(1, rest.find('}'));
      llvm::StringRef name = field.take_front(field.find_first_of("!:"));
      if (rest[0] != '{' || !rest.contains('}') || field.contains('{'))
        c.fail(ErrorKind::NotImplemented, "this format is not supported");
      rest = rest.drop_front(field.size() + 2);
      auto keyword = llvm::find_if(arguments.keywords, [&](const auto &each) {
        return each.first == name;
      });
      bool isNamed = keyword != arguments.keywords.end();
      if (!isNamed && ((!name.empty() && name.getAsInteger(10, position)) ||
                       position >= arguments.positional.size()))
        c.fail(ErrorKind::Index,
               "format() has no argument for '{" + name.str() + "}'");
      texts.push_back(formatField(
          c, "{" + field.drop_front(name.size()).str() + "}",
          isNamed ? keyword->second : arguments.positional[position++]));
    }
  }
  return joinTexts(c, texts);
}

std::string toText(Context &c, const Value &value) {
  if (const auto *text = value.as<std::string>())
    return *text;
  if (!isText(value))
    c.fail(ErrorKind::Type, "expected a string, not " + describe(value));
  Writer writer(c, /*isNow=*/true);
  writer.writeParts(value);
  return filled(writer.message);
}

Message toMessage(Context &c, const Value &value) {
  Writer writer(c, /*isNow=*/false);
  writer.writeParts(value);
  return writer.message;
}

} // namespace arrjit::frontend
