// Attributes that hold a plain struct, such as `<width = 4, streaming>`. A
// struct lists its fields once, and that gives its syntax, its hash and its
// equality. Fields that have their defaults are not printed.

#ifndef ARRJIT_DIALECT_KERNEL_IR_FIELDS_H
#define ARRJIT_DIALECT_KERNEL_IR_FIELDS_H

#include "arrjit/Dialect/Kernel/IR/Kernel.h"
#include "arrjit/Support/DType.h"
#include "arrjit/Support/Error.h"

/// Starts the list for a struct, in the namespace `fields`. The body calls
/// `f("spelling", &T::member)` for each field.
#define ARRJIT_FIELDS(Type)                                                    \
  template <typename F, typename T = Type>                                     \
  void forEachField(std::type_identity<Type>, F f)

namespace arrjit::fields {

/// An enum's keywords, in the order of its values.
template <typename Enum> std::span<const std::string_view> spellings();

struct IgnoreField {
  void operator()(const char *, auto) const {}
};

template <typename T>
concept Struct =
    requires { forEachField(std::type_identity<T>(), IgnoreField()); };

template <typename T, template <typename...> typename Template>
constexpr bool isInstance = false;
template <template <typename...> typename Template, typename... Arguments>
constexpr bool isInstance<Template<Arguments...>, Template> = true;

template <typename T> llvm::hash_code hash(const T &value) {
  llvm::hash_code code = 0;
  if constexpr (Struct<T>) {
    forEachField(std::type_identity<T>(), [&](const char *, auto member) {
      code = llvm::hash_combine(code, fields::hash(value.*member));
    });
  } else if constexpr (isInstance<T, std::vector>) {
    for (const auto &item : value)
      code = llvm::hash_combine(code, fields::hash(item));
  } else if constexpr (std::is_same_v<T, DType>) {
    code = llvm::hash_value(value.size());
  } else {
    code = llvm::hash_combine(value);
  }
  return code;
}

template <typename T> bool equal(const T &a, const T &b) {
  if constexpr (Struct<T>) {
    bool same = true;
    forEachField(std::type_identity<T>(), [&](const char *, auto member) {
      same = same && fields::equal(a.*member, b.*member);
    });
    return same;
  } else if constexpr (isInstance<T, std::vector>) {
    return std::ranges::equal(a, b, fields::equal<typename T::value_type>);
  } else {
    return a == b;
  }
}

template <typename T> void print(mlir::AsmPrinter &printer, const T &value);

template <Struct T>
void printStruct(mlir::AsmPrinter &printer, const T &value) {
  const T defaults{};
  const char *separator = "";
  printer << '<';
  forEachField(std::type_identity<T>(),
               [&]<typename Field>(const char *name, Field T::*member) {
                 if (fields::equal(value.*member, defaults.*member))
                   return;
                 printer << std::exchange(separator, ", ") << name;
                 if constexpr (std::is_same_v<Field, bool>)
                   if (value.*member)
                     return;
                 printer << " = ";
                 fields::print(printer, value.*member);
               });
  printer << '>';
}

template <typename T> void print(mlir::AsmPrinter &printer, const T &value) {
  if constexpr (Struct<T>) {
    printStruct(printer, value);
  } else if constexpr (isInstance<T, std::vector>) {
    printer << '[';
    llvm::interleaveComma(value, printer, [&](const auto &item) {
      fields::print(printer, item);
    });
    printer << ']';
  } else if constexpr (isInstance<T, std::optional>) {
    fields::print(printer, *value);
  } else if constexpr (isInstance<T, std::pair>) {
    fields::print(printer, value.first);
    printer << " = ";
    fields::print(printer, value.second);
  } else if constexpr (std::is_enum_v<T>) {
    printer.getStream() << spellings<T>()[static_cast<size_t>(value)];
  } else if constexpr (std::is_integral_v<T>) {
    printer << value;
  } else if constexpr (std::is_same_v<T, std::string>) {
    printer.printString(value);
  } else {
    printer.printString(value.str());
  }
}

mlir::ParseResult parse(mlir::AsmParser &parser, Expr &expr);
mlir::ParseResult parse(mlir::AsmParser &parser, DType &dtype);
mlir::ParseResult parse(mlir::AsmParser &parser, bool &flag);
/// Gives the keyword's position among the `choices`.
mlir::ParseResult parseChoice(mlir::AsmParser &parser,
                              std::span<const std::string_view> choices,
                              size_t &position);
template <typename T>
mlir::ParseResult parse(mlir::AsmParser &parser, T &value);

template <Struct T>
mlir::ParseResult parseField(mlir::AsmParser &parser, T &value) {
  std::vector<std::string_view> names;
  forEachField(std::type_identity<T>(),
               [&](const char *name, auto) { names.emplace_back(name); });
  size_t position = 0;
  mlir::ParseResult result = parseChoice(parser, names, position);
  if (result)
    return result;
  forEachField(std::type_identity<T>(), [&]<typename Field>(const char *name,
                                                            Field T::*member) {
    if (name != names[position])
      return;
    Field &field = value.*member = Field();
    if constexpr (std::is_same_v<Field, bool>) {
      field = true;
      if (succeeded(parser.parseOptionalEqual()))
        result = fields::parse(parser, field);
    } else {
      result =
          mlir::failure(parser.parseEqual() || fields::parse(parser, field));
    }
  });
  return result;
}

template <typename T>
mlir::ParseResult parse(mlir::AsmParser &parser, T &value) {
  using Delimiter = mlir::AsmParser::Delimiter;
  if constexpr (Struct<T>) {
    return parser.parseCommaSeparatedList(
        Delimiter::LessGreater, [&] { return parseField(parser, value); });
  } else if constexpr (isInstance<T, std::vector>) {
    return parser.parseCommaSeparatedList(Delimiter::Square, [&] {
      return fields::parse(parser, value.emplace_back());
    });
  } else if constexpr (isInstance<T, std::optional>) {
    return fields::parse(parser, value.emplace());
  } else if constexpr (isInstance<T, std::pair>) {
    return mlir::failure(fields::parse(parser, value.first) ||
                         parser.parseEqual() ||
                         fields::parse(parser, value.second));
  } else if constexpr (std::is_enum_v<T>) {
    size_t position = 0;
    mlir::ParseResult result = parseChoice(parser, spellings<T>(), position);
    value = static_cast<T>(position);
    return result;
  } else if constexpr (std::is_integral_v<T>) {
    return parser.parseInteger(value);
  } else {
    return parser.parseString(&value);
  }
}

template <typename AttrT, typename T>
mlir::Attribute parseAttribute(mlir::AsmParser &parser) {
  llvm::SMLoc start = parser.getCurrentLocation();
  T value{};
  if (fields::parse(parser, value))
    return {};
  return parser.getChecked<AttrT>(start, parser.getContext(), value);
}

} // namespace arrjit::fields

// MLIR looks for this in the namespace of each struct.
// NOLINTBEGIN(readability-identifier-naming)
namespace arrjit {
template <fields::Struct T> llvm::hash_code hash_value(const T &value) {
  return fields::hash(value);
}
namespace kernel {
using arrjit::hash_value;
} // namespace kernel
namespace array {
using arrjit::hash_value;
} // namespace array
namespace plan {
using arrjit::hash_value;
} // namespace plan
} // namespace arrjit
// NOLINTEND(readability-identifier-naming)

#endif // ARRJIT_DIALECT_KERNEL_IR_FIELDS_H
