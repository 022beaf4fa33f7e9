// Python's strings, as far as keys, options and messages need them.

#include "Builtins/Lookup.h"
#include "Core/Objects.h"
#include "Core/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace arrjit::frontend {
namespace {

using K = const Call &;

Value changeLetters(Context &c, K call) {
  std::string text = toText(c, call["self"]);
  if (!llvm::isASCII(text))
    c.fail(ErrorKind::NotImplemented, call.name + "() takes only ASCII text");
  llvm::StringRef letters = text;
  return call.name == "str.lower"   ? letters.lower()
         : call.name == "str.upper" ? letters.upper()
                                    : letters.trim().str();
}

Value hasEnd(Context &c, K call) {
  std::string text = toText(c, call["self"]);
  const auto *several = call["text"].as<Tuple>();
  return Host::boolean(llvm::any_of(
      several ? several->items() : Values{call["text"]}, [&](const Value &end) {
        return call.name == "str.startswith" ? text.starts_with(toText(c, end))
                                             : text.ends_with(toText(c, end));
      }));
}

Value join(Context &c, const Value &separator, const Values &items) {
  Values texts;
  llvm::interleave(
      items, [&](const Value &item) { texts.push_back(item); },
      [&] { texts.push_back(separator); });
  return joinTexts(c, texts);
}

Values split(Context &c, const Value &text, const Value &separator) {
  std::string whole = toText(c, text), between = toText(c, separator);
  if (between.empty())
    c.fail(ErrorKind::Value, "the separator is empty");
  Values parts;
  for (llvm::StringRef part : llvm::split(whole, between))
    parts.emplace_back(part.str());
  return parts;
}

} // namespace

Section stringFunctions() {
  return {"Strings",
          {{"builtins.str", "object=''",
            [](Context &c, K call) {
              return formatField(c, "{!s}", call["object"]);
            },
            "A key needs its numbers now. A message or `print` shows them when "
            "it runs.",
            true},
           {"builtins.repr", "object",
            [](Context &c, K call) {
              return formatField(c, "{!r}", call["object"]);
            },
            "Likewise.", true},
           {"builtins.format", "value, spec=''",
            [](Context &c, K call) {
              return formatField(c, "{:" + toText(c, call["spec"]) + "}",
                                 call["value"]);
            },
            "Likewise.", true},
           {"str.format()", "self, *args, **kwargs",
            [](Context &c, K call) {
              return formatBraces(
                  c, toText(c, call["self"]),
                  {toItems(c, call["args"]), toKeywords(c, call["kwargs"])});
            },
            "Likewise, as are f-strings and `%`.", true},
           {"str.join()", "self, iterable",
            [](Context &c, K call) {
              return join(c, call["self"], toItems(c, call["iterable"]));
            },
            "Puts it between the strings.", true},
           {"str.split()", "self, sep",
            [](Context &c, K call) {
              return Tuple(split(c, call["self"], call["sep"]), true);
            },
            "The reverse.", true},
           {"str.replace()", "self, old, new",
            [](Context &c, K call) {
              return join(c, call["new"], split(c, call["self"], call["old"]));
            },
            "Everywhere.", true},
           {"str.lower() str.upper() str.strip()", "self", changeLetters,
            "Of ASCII text.", true},
           {"str.startswith() str.endswith()", "self, text", hasEnd,
            "`text` may be a tuple.", true}}};
}

} // namespace arrjit::frontend
