// Builds the table of built-ins, calls its rows, and prints it.

#include "Table.h"
#include "Builtins/Elementwise/Ufuncs.h"
#include "Builtins/Elementwise/Vectorize.h"
#include "Builtins/WholeArray/MemoryOrder.h"
#include "Core/Arrays.h"
#include "Core/Numbers.h"
#include "Core/Optionals.h"
#include "Core/OuterLists.h"
#include "Core/Unions.h"

#include "arrjit/Frontend/Builtins/Functions.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace arrjit::frontend {
namespace {

TableEntry parseEntry(const Builtin &row) {
  TableEntry entry{&row};
  if (row.parameters.empty() || row.parameters == "=")
    return entry;
  bool keywordOnly = false;
  for (llvm::StringRef text : llvm::split(row.parameters, ", ")) {
    bool takesKeywords = text.consume_front("**");
    bool variadic = text.consume_front("*");
    auto [name, value] = text.split('=');
    if (!name.empty()) {
      entry.parameters.push_back({name.str(), !value.empty(),
                                  keywordOnly || takesKeywords, variadic,
                                  takesKeywords});
      entry.defaults.push_back(value.str());
    }
    keywordOnly |= variadic;
  }
  return entry;
}

Value parseDefault(Context &c, llvm::StringRef text) {
  if (text == "None")
    return None{};
  if (text == "True" || text == "False")
    return Host::boolean(text == "True");
  if (text.consume_front("(") && text.consume_back(")")) {
    Values items;
    for (; !text.empty(); text = text.split(',').second)
      items.push_back(parseDefault(c, text.split(',').first));
    return Tuple(items);
  }
  if (text.starts_with("'") || text.starts_with("\""))
    return text.drop_front().drop_back().str();
  if (int64_t integer = 0; !text.getAsInteger(10, integer))
    return Host::integer(integer);
  if (double real = 0; !text.getAsDouble(real))
    return Host::real(real);
  return findBuiltin(c, text.str()).value();
}

/// ".sum()" and "builtins.sum sum" are both "sum".
std::string plainName(llvm::StringRef name) {
  name = name.split(' ').first.rtrim("()[]");
  name.consume_front("builtins");
  name.consume_front(".");
  return name.str();
}

const TableEntry &chooseRow(Context &c, const std::string &names,
                            const Arguments &arguments) {
  const TableEntry *last = nullptr;
  for (llvm::StringRef name : llvm::split(names, ' ')) {
    auto found = builtinTable().find(std::string_view(name));
    if (found == builtinTable().end())
      continue;
    for (const TableEntry &entry : found->second) {
      if (!entry.row->accepts || entry.row->accepts(c, arguments))
        return entry;
      last = &entry;
    }
  }
  if (!last)
    c.fail(ErrorKind::NotImplemented,
           "'" + plainName(names) + "' is not supported");
  return *last;
}

Value storeIntoOut(Context &c, const Call &call, const Value &result) {
  auto itemsOf = [](const Value &value) {
    return value.is<Tuple>() ? value.as<Tuple>()->items() : Values{value};
  };
  Values results = itemsOf(result), outs = itemsOf(call["out"]);
  if (c.builder.inElementCode())
    c.fail(ErrorKind::Type, "'out' cannot be used in an @elementwise function");
  if (results.size() != outs.size())
    c.fail(ErrorKind::Value, "'out' must have one array for each result");
  for (auto [value, out] : llvm::zip(results, outs)) {
    if (out.is<None>())
      continue;
    if (!out.is<Array>() || out.as<Array>()->isScalar)
      c.fail(ErrorKind::Type, "'out' must be an array, not " + describe(out));
    if (call.has("casting")) {
      requireCasting(c, call, value, out.as<Array>()->dtype);
      value = castTo(c, value, out.as<Array>()->dtype);
    }
    storeResult(c, *out.as<Array>(), value, call.name);
    value = out;
  }
  return result.is<Tuple>() ? Tuple(results) : results[0];
}

/// Whether the call may store into an array argument, or give a view of it.
bool mayUseMemory(Context &c, const Call &call) {
  const auto *array = call.bound.front().second.as<Array>();
  return array && !array->isScalar &&
         (call.name == "view" ||
          (call.has("copy") && !toFlag(c, call["copy"])));
}

/// Has a built-in take a union in each path's own type. Any other takes the one
/// type that holds them all.
void runCaseByCase(Builtin &row) {
  row.run = [run = row.run](Context &c, const Call &call) {
    auto operands = llvm::make_second_range(call.bound);
    if (llvm::none_of(operands, isUnion) || mayUseMemory(c, call))
      return run(c, call);
    return forEachCase(
        c, {operands.begin(), operands.end()}, [&](const Values &picked) {
          Call one = call;
          for (auto [entry, value] : llvm::zip(one.bound, picked))
            entry.second = value;
          return run(c, one);
        });
  };
}

void runCaseByCase(Section &section) {
  for (Builtin &row : section.rows)
    runCaseByCase(row);
}

/// Those outside the sections of element-wise functions, whose results are
/// numbers that do not need a union's common type.
bool needsNoCommonType(const Builtin &row) {
  constexpr llvm::StringLiteral names =
      "view convert mix any all count_nonzero iscomplex isreal array_equal "
      "allclose isin searchsorted digitize";
  return !llvm::StringRef(row.names).starts_with("builtins.") &&
         llvm::is_contained(llvm::split(names, ' '), plainName(row.names));
}

/// Whether it passes on the items of a sequence, and does not look at them.
bool isSequenceMaker(llvm::StringRef builtin) {
  return llvm::is_contained({"builtins.len", "builtins.list", "builtins.tuple",
                             "builtins.zip", "builtins.enumerate",
                             "builtins.reversed"},
                            builtin.split(' ').first);
}

/// Whether it is of a module of Python's for which a list is no array.
bool takesLists(llvm::StringRef builtin) {
  return builtin == "math.prod" ||
         (builtin.contains('.') &&
          llvm::is_contained({"itertools", "functools", "operator", "copy"},
                             builtin.split('.').first));
}

bool asksOnlyForClass(llvm::StringRef builtin) {
  return llvm::is_contained({"builtins.isinstance", "builtins.hasattr",
                             "builtins.getattr", "builtins.type"},
                            builtin.split(' ').first);
}

/// Only Python's own iterators leave another's items for later.
void drainIterators(Context &c, llvm::StringRef builtin, Arguments &arguments) {
  if (builtin.starts_with("builtins.zip") ||
      builtin.starts_with("builtins.enumerate") ||
      builtin.starts_with("itertools."))
    return;
  for (Value &value : arguments.positional)
    if (value.is<Iterator>())
      value = Tuple(toItems(c, value), true);
}

std::string referenceRow(const Builtin &row) {
  std::vector<std::string> names;
  for (llvm::StringRef name : llvm::split(row.names, ' ')) {
    name.consume_front("builtins.");
    bool isFunction = !name.ends_with("]") && !name.starts_with(".") &&
                      !name.starts_with("dtype.") && !name.contains("info.") &&
                      row.parameters != "=";
    std::string text = name.str();
    if (names.empty() && isFunction)
      text = name.rtrim("()").str() + "(" + row.parameters + ")";
    names.push_back("`" + text + "`");
  }
  std::string line = llvm::join(names, ", ");
  line += "\t" + row.doc;
  return "| " +
         llvm::join(
             llvm::split(llvm::join(llvm::split(line, '|'), "\\|"), '\t'),
             " | ") +
         " | " + (row.inElementCode ? "yes" : "") + " |\n";
}

} // namespace

void requireCasting(Context &c, const Call &call, const Value &value,
                    const DType &dtype) {
  if (call.has("casting"))
    requireCast(c, toArray(c, value).dtype, dtype, call["casting"]);
  else
    requireSameKind(c, value, dtype, call.name);
}

const std::vector<Section> &builtinSections() {
  static const std::vector<Section> sections = [] {
    std::vector<Section> all = ufuncSections();
    all.push_back(elementFunctions());
    llvm::append_range(all, specialSections());
    for (Section &section : all)
      runCaseByCase(section);
    all.push_back(typeFunctions());
    all.push_back(vectorFunctions());
    llvm::append_range(all, wholeArraySections());
    all.push_back(localArrayFunctions());
    all.push_back(pythonFunctions());
    llvm::append_range(all, vectorizeSections());
    all.push_back(pythonNumberFunctions());
    runCaseByCase(all.emplace_back(mathFunctions()));
    llvm::append_range(all, standardModuleSections());
    all.push_back(containerMethods());
    all.push_back(stringFunctions());
    llvm::append_range(all, objectSections());
    for (Section &section : all)
      for (Builtin &row :
           llvm::make_filter_range(section.rows, needsNoCommonType))
        runCaseByCase(row);
    return all;
  }();
  return sections;
}

const Table &builtinTable() {
  static const Table table = [] {
    Table rows;
    for (const Section &section : builtinSections()) {
      for (const Builtin &row : section.rows) {
        for (llvm::StringRef name : llvm::split(row.names, ' ')) {
          std::vector<TableEntry> &entries = rows[name.str()];
          entries.insert(row.accepts ? entries.begin() : entries.end(),
                         parseEntry(row));
        }
      }
    }
    return rows;
  }();
  return table;
}

bool isElementwiseBuiltin(std::string_view name) {
  static const size_t sections =
      ufuncSections().size() + 1 + specialSections().size();
  auto found = builtinTable().find(name);
  return found != builtinTable().end() &&
         llvm::any_of(
             llvm::ArrayRef(builtinSections()).take_front(sections),
             [&](const Section &section) {
               return llvm::any_of(section.rows, [&](const Builtin &row) {
                 return &row == found->second.back().row && row.inElementCode;
               });
             });
}

Value callBuiltin(Context &c, const BuiltinRef &builtin, Arguments arguments) {
  if (builtin.self)
    arguments.positional.insert(arguments.positional.begin(), *builtin.self);
  // A list may hold what may be None.
  if (!builtin.name.starts_with("list.") && !isSequenceMaker(builtin.name)) {
    for (Value &value : arguments.positional)
      value = unwrapped(c, value);
    for (Value &value : llvm::make_second_range(arguments.keywords))
      value = unwrapped(c, value);
  }
  if (!asksOnlyForClass(builtin.name)) {
    if (std::optional<Value> result = c.callOnIterable(builtin.name, arguments))
      return *result;
    drainIterators(c, builtin.name, arguments);
  }
  if (!takesLists(builtin.name))
    if (std::optional<Value> result =
            callOnPackedList(c, builtin.name, arguments))
      return *result;
  const TableEntry &entry = chooseRow(c, builtin.name, arguments);
  Call call{plainName(builtin.name)};
  if (c.builder.inElementCode() && !entry.row->inElementCode)
    c.fail(ErrorKind::Type, "'" + call.name +
                                "' works on whole arrays, so an @elementwise "
                                "function cannot use it");
  std::vector<std::optional<Value>> values =
      bindArguments(c, call.name, entry.parameters, std::move(arguments));
  for (auto [parameter, text, value] :
       llvm::zip(entry.parameters, entry.defaults, values))
    call.bound.emplace_back(parameter.name,
                            value ? std::move(*value) : parseDefault(c, text));
  for (Value &value : llvm::make_second_range(call.bound))
    for (const Value &other : llvm::make_second_range(call.bound))
      if (auto type =
              isWeak(value) && !isUnion(value) ? typeOf(other) : std::nullopt)
        value = readyToMeet(c, value, type->dtype);
  Value result = runLikeNumPy(c, *entry.row, call);
  return call.has("out") ? storeIntoOut(c, call, result) : result;
}

} // namespace arrjit::frontend

std::string arrjit::functionReference() {
  std::string text = R"(# Functions

Every built-in of the [language](language.md). This page is the compiler's own table, as
`build/test/bin/arrjit-functions` prints it.

A name works bare and behind `np.`. One that starts with a dot is a method or an attribute of
arrays. The last column says whether an `@elementwise` function may use it. A ufunc promotes its
operands to the first type that it works in, as NumPy does, and takes vectors lane by lane.
)";
  for (const frontend::Section &section : frontend::builtinSections()) {
    // Rows that are only for generated text have no title.
    if (section.title.empty())
      continue;
    text += "\n## " + section.title +
            "\n\n| Name | Meaning | Per element |\n|---|---|---|\n";
    for (const frontend::Builtin &row : section.rows)
      text += frontend::referenceRow(row);
  }
  return text;
}
