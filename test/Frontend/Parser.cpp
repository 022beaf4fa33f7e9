#include "arrjit/Frontend/Parser/Program.h"

#include <gtest/gtest.h>
#include <pthread.h>

#include <cmath>

namespace arrjit {
namespace {

using namespace ast;
using namespace std::string_literals;
using Cases = std::initializer_list<std::pair<std::string, std::string>>;

std::string show(const Expression *node);
std::string show(const Statement *node);
std::string show(std::string_view text) { return std::string(text); }

template <typename T> std::string show(const std::vector<T> &items) {
  std::string text;
  for (const T &item : items)
    text += (text.empty() ? "" : " ") + show(item);
  return "[" + text + "]";
}

template <typename... Parts>
std::string list(std::string_view head, const Parts &...parts) {
  return (("(" + std::string(head)) + ... + (" " + show(parts))) + ")";
}

/// Writes a tree in prefix form, where precedence cannot hide.
struct Printer {
  using S = std::string;
  S operator()(const Name &n) { return n.id; }
  S operator()(const None &) { return "None"; }
  S operator()(const Ellipsis &) { return "..."; }
  S operator()(const Bool &n) { return n.value ? "True" : "False"; }
  S operator()(const Integer &n) {
    return n.radix == 10 ? n.digits : n.digits + "#" + std::to_string(n.radix);
  }
  S operator()(const Float &n) {
    return testing::PrintToString(n.value) + (n.imaginary ? "j" : "f");
  }
  S operator()(const String &n) { return "<" + n.value + ">"; }
  S operator()(const Unary &n) { return list(spelling(n.op), n.operand); }
  S operator()(const Binary &n) {
    return list(spelling(n.op), n.left, n.right);
  }
  S operator()(const Logical &n) {
    return list(n.isAnd ? "and" : "or", n.left, n.right);
  }
  S operator()(const Compare &n) {
    S ops;
    for (CompareOp op : n.ops)
      ops += S(spelling(op)) + ",";
    return list(ops, n.operands);
  }
  S operator()(const Conditional &n) {
    return list("?", n.condition, n.then, n.otherwise);
  }
  S operator()(const Starred &n) { return list("star", n.value); }
  S operator()(const Call &n) {
    S keywords;
    for (const Keyword &keyword : n.keywords)
      keywords += " " + keyword.name + "=" + show(keyword.value);
    return list("call", n.callee, show(n.arguments) + keywords);
  }
  S operator()(const Attribute &n) { return list(".", n.object, n.name); }
  S operator()(const Subscript &n) { return list("at", n.object, n.index); }
  S operator()(const Slice &n) { return list(":", n.start, n.stop, n.step); }
  S operator()(const Sequence &n) {
    return list(n.isList ? "list" : "tuple", n.items);
  }
  S operator()(const Comprehension &n) {
    S clauses;
    for (const auto &clause : n.clauses)
      clauses += list("for", clause.target, clause.iterable, clause.conditions);
    return list("each", n.element, clauses);
  }
  S operator()(const Function &n) {
    std::vector<S> parameters;
    parameters.reserve(n.parameters.size());
    for (const Parameter &p : n.parameters)
      parameters.push_back(S(p.stars, '^') + (p.keywordOnly ? "*" : "") +
                           p.name + (p.isStatic ? "!" : "") +
                           (p.annotation ? ":" + show(p.annotation) : "") +
                           (p.defaultValue ? "=" + show(p.defaultValue) : ""));
    return list(n.name, n.decorators, parameters, n.body);
  }
  S operator()(const Dictionary &n) { return list("dict", n.keys, n.values); }
  S operator()(const Formatted &n) {
    S parts;
    for (const auto &[text, field] : n.parts)
      parts += field ? "{" + show(field) + text + "}" : text;
    return "<" + parts + ">";
  }
  S operator()(const Set &n) { return list("set", n.items); }
  S operator()(const Named &n) { return list(":=", n.target, n.value); }
  S operator()(const Unsupported &) { return "unsupported"; }
  S operator()(const Class &n) {
    return list("class", n.bases, (*this)(*n.definition));
  }
  S operator()(const Try &n) {
    S handlers;
    for (const auto &[classNames, target, body, classes] : n.handlers)
      handlers += list("except", classNames, target, body);
    return list("try", n.body, handlers, n.otherwise, n.last);
  }
  S operator()(const With &n) {
    return list("with", n.context, n.target, n.body);
  }
  S operator()(const Delete &n) { return list("del", n.target); }
  S operator()(const Yield &n) { return list("yield", n.value); }
  S operator()(const Lambda &n) { return (*this)(*n.function); }
  S operator()(const Def &n) { return (*this)(*n.function); }
  S operator()(const Evaluate &n) { return show(n.value); }
  S operator()(const Assign &n) { return list("=", n.targets, n.value); }
  S operator()(const AugmentedAssign &n) {
    return list(S(spelling(n.op)) + "=", n.target, n.value);
  }
  S operator()(const If &n) {
    return list("if", n.condition, n.then, n.otherwise);
  }
  S operator()(const While &n) { return list("while", n.condition, n.body); }
  S operator()(const For &n) {
    return list("for", n.target, n.iterable, n.body);
  }
  S operator()(const Break &) { return "break"; }
  S operator()(const Continue &) { return "continue"; }
  S operator()(const Return &n) { return list("return", n.value); }
  S operator()(const Assert &n) {
    return list("assert", n.condition, n.message);
  }
  S operator()(const Import &n) { return list("import", n.path, n.name); }
};

std::string show(const Expression *node) {
  return node ? std::visit(Printer(), node->form) : "_";
}

std::string show(const Statement *node) {
  return std::visit(Printer(), node->form);
}

void expectExpressions(Cases cases) {
  for (const auto &[text, tree] : cases)
    EXPECT_EQ(show(parseExpression(text, "e").root), tree) << text;
}

Error errorOf(const std::string &text, const ParseOptions &options = {}) {
  try {
    Program program(text, options);
  } catch (const Error &error) {
    return error;
  }
  return {ErrorKind::Internal, "no error"};
}

/// Each expectation is the start of "line:column message".
void expectErrors(Cases cases) {
  for (const auto &[text, expected] : cases) {
    Error error = errorOf(text);
    std::string actual = std::to_string(error.location.line) + ":" +
                         std::to_string(error.location.column) + " " +
                         error.message;
    EXPECT_EQ(actual.substr(0, expected.size()), expected) << text;
    EXPECT_EQ(error.kind, ErrorKind::Syntax) << text;
  }
}

std::string repeat(const std::string &text, size_t count) {
  std::string result;
  while (count-- > 0)
    result += text;
  return result;
}

std::string parametersOf(const std::string &text) {
  Program program(text, {.isBuiltin = [](std::string_view name) {
                    return name == "np" || name == "pi";
                  }});
  std::string names;
  for (const Parameter &parameter : program.entry("").parameters)
    names += parameter.name + " ";
  return names;
}

TEST(Parser, FollowsPythonsPrecedence) {
  expectExpressions({
      {"a - b - c * d @ e", "(- (- a b) (@ (* c d) e))"},
      {"-a ** -b ** c * d", "(* (- (** a (- (** b c)))) d)"},
      {"a | b ^ c & d << e + f", "(| a (^ b (& c (<< d (+ e f)))))"},
      {"~a // b % c", "(% (// (~ a) b) c)"},
      {"a < b & c <= d", "(<,<=, [a (& b c) d])"},
      {"a is not b not in c is d", "(is not,not in,is, [a b c d])"},
      {"not a == b and c or d", "(or (and (not (==, [a b])) c) d)"},
      {"a if b else c if d else e", "(? b a (? d c e))"},
      {"lambda x, y=1: x, 2", "(tuple [(<lambda> [] [x y=1] [(return x)]) 2])"},
  });
}

TEST(Parser, ReadsBrackets) {
  expectExpressions({
      {"(), (a), (a,), [], [a, *b,]",
       "(tuple [(tuple []) a (tuple [a]) (list []) (list [a (star b)])])"},
      {"a[:, 1:-1, ::2, None, ...]",
       "(at a (tuple [(: _ _ _) (: 1 (- 1) _) (: _ _ 2) None ...]))"},
      {"a[i,][*s]", "(at (at a (tuple [i])) (tuple [(star s)]))"},
      {"np.f(a, *b, k=True).T", "(. (call (. np f) [a (star b)] k=True) T)"},
      {"[i for i, j in a if i for k in j]",
       "(each i (for (tuple [i j]) a [i])(for k j []))"},
      {"sum(x for x in a)", "(call sum [(each x (for x a []))])"},
  });
}

TEST(Parser, ReadsLiterals) {
  expectExpressions({
      {"1_000, 00, 0xF_e+1, 0b1, 0O17",
       "(tuple [1000 00 (+ fe#16 1) 1#2 17#8])"},
      {"1., .5, 1E-3, 01.5, 2J", "(tuple [1f 0.5f 0.001f 1.5f 2j])"},
      {"1e999, 1e-999, 0.01e+310, 0e999", "(tuple [inff 0f 1e+308f 0f])"},
      {"18446744073709551616", "18446744073709551616"},
      {R"('a\n\x41\101\u00e9\d' "'" r'\n' '' '''x'
y''')",
       "<a\nAAé\\d'\\nx'\ny>"},
  });
  EXPECT_EQ(parseExpression("5e-324", "e").root->as<Float>()->value,
            std::nextafter(0.0, 1.0));
}

TEST(Parser, ReadsStatements) {
  Program program(R"(
"""A docstring."""
from __future__ import annotations
import numpy as np, numpy.linalg
from math import (sin as s, pi,)
@jit(static=1)
def f(x: unsigned char[:, 4], /, n: static = 2, *, k) -> None:
    a = b, *c = x; pass
    y: float32 = 1
    x[0] >>= 2
    for i, j in a, b:
        if i: break
        elif j:
            continue
        else:
            while k: k.x -= 1
    assert x, f"{x}"
    return
)");
  EXPECT_FALSE(program.isScript());
  EXPECT_EQ(show(program.statements()),
            "[(import [numpy] np) (import [numpy] numpy) (import [math sin] s) "
            "(import [math pi] pi) (f [(call jit [] static=1)] "
            "[x:(at unsigned char (tuple [(: _ _ _) 4])) n!=2 *k] "
            "[(= [a (tuple [b (star c)])] x) (= [y] 1) (>>= (at x 0) 2) "
            "(for (tuple [i j]) (tuple [a b]) [(if i [break] "
            "[(if j [continue] [(while k [(-= (. k x) 1)])])])]) "
            "(assert x <{x}>) (return _)])]");
  EXPECT_EQ(show(assignedNames(program.entry("f").body)), "[a b c y i j]");
  EXPECT_EQ(show(parseParameter("x: float32[::1]").root.annotation),
            "(at float32 (: _ _ 1))");
}

TEST(Parser, ReadsContainersAndClasses) {
  expectExpressions({
      {"{1: a, **b}", "(dict [1 _] [a b])"},
      {"{a, b}", "(set [a b])"},
      {"(a := b)", "(:= a b)"},
      {"f(**a)", "(call f [] =a)"},
      {"f'{{{a + 1!r:>8}' ' b'", "<{{(+ a 1)!r:>8} b>"},
  });
  Program program(R"(
class A(B):
    def f(self, *rest):
        try:
            with a as b: yield b
        except (m.E, F) as e:
            del c[0]
        finally:
            g()
def h(): pass
)");
  EXPECT_EQ(show(program.statements()[0]),
            "(class [B] (A [] [] [(f [] [self ^*rest] [(try [(with a b "
            "[(yield b)])] (except [E F] e [(del (at c 0))]) [] "
            "[(call g [])])])]))");
}

TEST(Parser, ListsEntries) {
  Program program("def f(): pass\ndef g(): pass\ndef f(x): pass\n");
  ASSERT_EQ(program.entries().size(), 2U);
  EXPECT_EQ(program.entry("").parameters.size(), 1U);
  EXPECT_EQ(program.entry("g").position.line, 2U);
  EXPECT_THROW(program.entry("h"), Error);
}

TEST(Parser, FindsAScriptsParameters) {
  EXPECT_EQ(parametersOf("2*b + np.sin(a) * pi - b"), "b a ");
  EXPECT_EQ(parametersOf("unknown(x, axis=k)"), "x k ");
  EXPECT_EQ(parametersOf("j0 = extern('')\nt = j0(x)\nt + y"), "x y ");
  EXPECT_EQ(parametersOf("x = x + 1; u[i] = v; w += x"), "x u i v w ");
  EXPECT_EQ(parametersOf("def f(p):\n q = p\n return q*c*g\nc = 2\nf(p)"),
            "g p ");
  EXPECT_EQ(parametersOf("[a[i] for i in n] + [i], lambda z: z"), "n a i ");
  EXPECT_EQ(show(Program("a; b").statements()),
            "[(expression [] [a b] [a (return b)])]");
  EXPECT_EQ(errorOf("a = 1", {.expressionOnly = true}).kind, ErrorKind::Syntax);
}

TEST(Parser, NamesWhatIsWrong) {
  expectErrors({
      {"# nothing", "1:1 the program is empty"},
      {"a +", "1:4 expected an expression, but found the end of the line"},
      {"2 x", "1:3 expected an operator or the end of the line"},
      {"2x", "1:1 invalid number '2x'"},
      {"1__0", "1:1 invalid number"},
      {"1.5f", "1:1 invalid number"},
      {"1e", "1:1 invalid number"},
      {"0b2", "1:1 invalid number"},
      {"012", "1:1 a decimal integer cannot start with 0"},
      {"f(a,\n  b", "1:2 '(' was never closed"},
      {"(a]", "1:3 ']' does not match the '('"},
      {"a)", "1:2 unmatched ')'"},
      {"'a\n'", "1:1 this string is never closed"},
      {"'C:\\Users'", "1:1 invalid \\U escape"},
      {"a \\ b", "1:3 a backslash"},
      {"a + not b", "1:5 expected an expression"},
      {"f(a=1, b)", "1:8 positional argument follows"},
      {"f(a=1, a=2)", "1:8 this keyword argument is repeated"},
      {"a + 1 = b", "1:3 cannot assign"},
      {"a, b += 1", "1:1 cannot assign"},
      {"*a, *b = c", "1:5 only one target"},
      {"*a", "1:1 a starred value"},
      {"if a = 1: b", "1:6 expected ':', but found '='"},
      {"if a:\nb", "2:1 expected an indented block"},
      {"a\n  b", "2:3 unexpected indent"},
      {"if a:\n    b\n  c", "3:3 this line's indentation"},
      {"if a:\n\tb\n        c", "3:9 inconsistent use of tabs"},
      {"return 1", "1:1 'return' outside"},
      {"while a:\n def f(): break", "2:11 'break' outside"},
      {"def f(a, a): pass", "1:10 this parameter is repeated"},
      {"def f(a=1, b): pass", "1:12 a parameter without a default"},
  });
}

TEST(Parser, NamesWhatIsUnsupported) {
  expectErrors({
      {"a && b", "1:3 '&&' is not an operator"},
      {"while a: b\nelse: break", "2:7 'break' outside a loop"},
      {"é − b", "1:3 invalid typographic minus sign U+2212: type -"},
      {"f(“a”)", "1:3 invalid typographic quote"},
      {"a\u00A0+ b", "1:2 invalid non-breaking space"},
      {"x²", "1:2 invalid superscript"},
      {"a ? b", "1:3 invalid character '?'"},
      {"caf\xE9 + 1", "1:4 this text is not valid UTF-8"},
      {"a + \xE0\x82\xB5", "1:5 this text is not valid UTF-8"},
      {"'\\U00110000'", "1:1 invalid escape"},
      {"ab\0c"s, "1:3 invalid null byte"},
  });
}

std::string toUTF16(std::u16string_view text, bool bigEndian) {
  std::string bytes;
  for (char16_t unit : text)
    for (int shift : {bigEndian ? 8 : 0, bigEndian ? 0 : 8})
      bytes += static_cast<char>(unit >> shift);
  return bytes;
}

TEST(Parser, TakesTextAsPeopleSaveIt) {
  std::u16string wide = u"def f(θ):\r\n  return θ + 𝑥\r\n";
  for (const std::string &text : {
           "def f(θ):\r\n  return θ + 𝑥\r\n\x1A"s,
           "def f(θ):\r  return θ + 𝑥\r"s,
           "\uFEFFdef f(θ):\n\treturn θ + 𝑥"s,
           "\n\n   def f(θ): # caf\xE9\n# c\n \n     return θ + \\ \n𝑥\n  "s,
           "def f(\n θ, # c\n):\n return (θ\n+ 𝑥) # c"s,
           toUTF16(u"\uFEFF" + wide, false),
           toUTF16(u"\uFEFF" + wide, true),
       })
    EXPECT_EQ(show(Program(text).statements()),
              "[(f [] [θ] [(return (+ θ 𝑥))])]");
}

TEST(Parser, NamesTheCauseOfTextThatItCannotDecode) {
  for (bool bigEndian : {false, true}) {
    std::string unmarked = toUTF16(u"def f(x):\n  return x\n", bigEndian);
    EXPECT_NE(errorOf(unmarked).message.find(
                  "UTF-16, save it with a byte-order mark"),
              std::string::npos);
    std::string marked = toUTF16(u"\uFEFF", bigEndian) + unmarked;
    for (const std::string &text :
         {marked + "x", marked + toUTF16(u"\xDC00", bigEndian)})
      EXPECT_NE(errorOf(text).message.find("not valid UTF-16"),
                std::string::npos);
  }
}

TEST(Parser, RenumbersLines) {
  std::string text = "c = 1\n#line 40 \"dé f.py\"\ndef f():\n      return c\n"
                     "#line 7 \"dé f.py\"\ndef g():\n  return 2\n#line one\n";
  Program program(text);
  SourceLocation place = program.entry("f").body[0]->position.location();
  EXPECT_EQ(place.file, "dé f.py");
  EXPECT_EQ(place.line, 41U);
  EXPECT_EQ(place.column, 7U);
  EXPECT_EQ(program.sourceLine(place), "      return c");
  EXPECT_EQ(program.sourceLine({"dé f.py", 8}), "  return 2");
  EXPECT_EQ(program.sourceLine({"dé f.py", 42}), "");
  EXPECT_EQ(program.sourceLine({"<program>", 1}), "c = 1");
  EXPECT_EQ(errorOf(text + "1 +").sourceLine, "1 +");
}

void *parseDeepText(void *) {
  constexpr size_t many = 100000;
  for (const char *opening :
       {"(", "[", "f(", "f(k=", "a[", "a[:", "-", "not ", "a**", "(a<",
        "lambda: ", "lambda a=", "a if b else ", "[a for a in ", "[a for "})
    EXPECT_EQ(errorOf(repeat(opening, many)).kind, ErrorKind::Limit) << opening;
  std::string blocks;
  for (size_t level = 0; level < 1000; ++level)
    blocks += std::string(level, ' ') + "if a:\n";
  for (const std::string &text :
       {blocks, "a" + repeat("+a", many), "a" + repeat(".T", many),
        "if a: b\n" + repeat("elif a: b\n", limits::treeDepth),
        repeat("9", limits::integerDigits + 1),
        std::string(limits::sourceBytes + 1, 'a')})
    EXPECT_EQ(errorOf(text).kind, ErrorKind::Limit) << text.substr(0, 20);

  EXPECT_EQ(parametersOf("a" + repeat("+b", 10000)), "a b ");
  EXPECT_EQ(parametersOf(repeat("f(", 250) + "a" + repeat(")", 250)), "a ");
  return nullptr;
}

TEST(Parser, StaysWithinASmallStack) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{512} << 10);
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, parseDeepText, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

} // namespace
} // namespace arrjit
