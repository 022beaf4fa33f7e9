// C functions: their prototypes, and calls of them.

#include "Arrays.h"
#include "Lookup.h"
#include "Numbers.h"

#include "llvm/ADT/StringExtras.h"

namespace arrjit::frontend {
namespace {

using Words = llvm::SmallVector<llvm::StringRef>;

bool isIdentifier(llvm::StringRef word) {
  return !word.empty() && !llvm::isDigit(word[0]) &&
         llvm::all_of(word,
                      [](char x) { return llvm::isAlnum(x) || x == '_'; });
}

/// The words of a declaration that matter to the call.
Words wordsOf(llvm::StringRef text) {
  Words words;
  llvm::SplitString(text, words);
  llvm::erase_if(words, [](llvm::StringRef word) {
    return word == "const" || word == "extern" || word == "\"C\"";
  });
  return words;
}

ScalarKind parseType(Context &c, Words words, bool mayHaveName) {
  std::optional<DType> dtype = DType::fromName(llvm::join(words, " "));
  if (!dtype && mayHaveName && words.size() > 1 && isIdentifier(words.back()) &&
      !DType::fromName(words.back())) {
    words.pop_back();
    dtype = DType::fromName(llvm::join(words, " "));
  }
  std::string name = llvm::join(words, " ");
  if (name == "void")
    c.fail(ErrorKind::Type, "a C function must return a value, since that is "
                            "all that a kernel takes from it");
  if (!dtype)
    c.fail(ErrorKind::Type, "'" + name + "' is not a C type that is supported");
  if (dtype->isRecord() || isHalf(dtype->scalar()) ||
      isComplex(dtype->scalar()))
    c.fail(ErrorKind::NotImplemented,
           "passing " + dtype->name() + " to or from C is not supported yet");
  return dtype->scalar();
}

} // namespace

Extern parsePrototype(Context &c, std::string_view prototype) {
  llvm::StringRef text = llvm::StringRef(prototype).trim().rtrim(';').rtrim();
  if (text.contains("..."))
    c.fail(ErrorKind::NotImplemented, "a variadic C function cannot be called");
  if (text.find_first_of("*&[{") != llvm::StringRef::npos)
    c.fail(ErrorKind::NotImplemented,
           "pointers and structs in a C prototype are not supported yet");
  auto [head, parameters] = text.split('(');
  Words words = wordsOf(head);
  if (!parameters.consume_back(")") || words.size() < 2 ||
      !isIdentifier(words.back()))
    c.fail(ErrorKind::Syntax,
           "'" + text.str() +
               "' is not a C prototype such as 'double j0(double)'");
  std::string name = words.pop_back_val().str();
  Extern function{name, parseType(c, words, false)};
  if (parameters = parameters.trim();
      !parameters.empty() && parameters != "void")
    for (llvm::StringRef parameter : llvm::split(parameters, ','))
      function.parameters.push_back(parseType(c, wordsOf(parameter), true));
  return function;
}

Value callExtern(Context &c, const Extern &function,
                 const Arguments &arguments) {
  if (!arguments.keywords.empty() ||
      arguments.positional.size() != function.parameters.size())
    c.fail(ErrorKind::Type, function.name + "() takes " +
                                std::to_string(function.parameters.size()) +
                                " positional arguments");
  return mapNumbers(c, arguments.positional, [&](const Values &numbers) {
    Scalars scalars;
    for (auto [number, kind] : llvm::zip(numbers, function.parameters)) {
      if (isComplex(typeOf(number)->dtype.scalar()))
        c.fail(ErrorKind::Type,
               function.name + "() cannot take " + describe(number));
      scalars.push_back(toElement(c, number, kind).scalars[0]);
    }
    return Values{
        Element::of(c.builder.call(function.name, scalars, function.result))};
  })[0];
}

} // namespace arrjit::frontend
