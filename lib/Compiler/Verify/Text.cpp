// Two kinds of text that MLIR's parser does not survive. It recurses at each
// bracket without a limit. And it lets a later region define a value that is
// already in use, and frees that value under its user if the region has an
// error.

#include "Verify.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace arrjit::verifier {
namespace {

/// Above the deepest that program text gives, and within the compiler's stack.
constexpr size_t mostNesting = 30000;

StringRef takeName(StringRef &text) {
  StringRef name = text.take_while(
      [](char c) { return isAlnum(c) || StringRef("%$._-").contains(c); });
  text = text.drop_front(name.size());
  return name;
}

/// Whether the text goes on as a list of results does after one of them.
bool leadsToEquals(StringRef text) {
  text = text.ltrim();
  while (text.consume_front(":") || text.consume_front(",")) {
    text = text.ltrim();
    if (takeName(text).empty())
      return false;
    text = text.ltrim();
  }
  return text.starts_with("=");
}

class Scanner {
public:
  Scanner(StringRef text, const std::string &file)
      : text(text), rest(text), file(file) {}

  void run();

private:
  void skipString();
  void open(char bracket);
  void close();
  void value();
  [[noreturn]] void fail(ErrorKind kind, const Twine &message,
                         const char *at) const;

  struct Bracket {
    char kind;
    /// How many values were visible before it.
    size_t values;
  };

  StringRef text, rest;
  const std::string &file;
  std::vector<Bracket> brackets;
  StringSet<> visible;
  /// In the order of their definitions, and those of the region that comes
  /// next.
  std::vector<StringRef> values, pending;
  bool isInLabel = false;
};

void Scanner::fail(ErrorKind kind, const Twine &message, const char *at) const {
  StringRef before = text.take_front(at - text.begin());
  throw Error(kind, message.str(),
              {file, static_cast<uint32_t>(before.count('\n') + 1),
               static_cast<uint32_t>(before.size() - before.rfind('\n'))});
}

void Scanner::skipString() {
  while (!rest.empty() && !rest.consume_front("\"") && rest.front() != '\n')
    rest = rest.substr(rest.front() == '\\' ? 2 : 1);
}

void Scanner::open(char bracket) {
  if (brackets.size() == mostNesting)
    fail(ErrorKind::Limit,
         "the IR passes the limit of " + Twine(mostNesting) +
             " levels of nesting",
         rest.begin() - 1);
  brackets.push_back({bracket, values.size()});
  if (bracket == '{')
    for (StringRef name : std::exchange(pending, {}))
      if (visible.insert(name).second)
        values.push_back(name);
}

void Scanner::close() {
  if (brackets.empty())
    return;
  for (; brackets.back().kind == '{' && values.size() > brackets.back().values;
       values.pop_back())
    visible.erase(values.back());
  isInLabel &= brackets.size() > 1 && brackets.end()[-2].kind != '{';
  brackets.pop_back();
}

void Scanner::value() {
  StringRef name = takeName(rest);
  if (visible.contains(name))
    return;
  // Such as the arguments of an scf.while, which belong to its first region.
  bool isInList =
      !isInLabel && !brackets.empty() && brackets.back().kind == '(';
  if (isInList && rest.ltrim().starts_with("="))
    return pending.push_back(name);
  if (isInList || (!isInLabel && !leadsToEquals(rest)))
    fail(ErrorKind::Syntax, "'" + name + "' is not defined here", name.begin());
  visible.insert(name);
  values.push_back(name);
}

void Scanner::run() {
  while (!rest.empty()) {
    char next = rest.front();
    if (next == '%') {
      value();
    } else if (rest.starts_with("//")) {
      rest = rest.split('\n').second;
    } else if (!rest.consume_front("->")) {
      rest = rest.drop_front();
      if (next == '"')
        skipString();
      else if (next == '^')
        isInLabel = !takeName(rest).empty() && rest.ltrim().starts_with("(");
      else if (StringRef("([{<").contains(next))
        open(next);
      else if (StringRef(")]}>").contains(next))
        close();
    }
  }
}

} // namespace

void verifyText(StringRef text, const std::string &file) {
  Scanner(text, file).run();
}

} // namespace arrjit::verifier
