#include "Invocation.h"

#include "Failure.h"
#include "Inputs.h"
#include "Strings.h"

#include <map>

namespace arrjit::cli {
namespace {

using Assignments = std::map<std::string, std::string>;

struct Operands {
  OptionalText file;
  Assignments assignments;
  std::vector<Archive> archives;
};

Operands sortOperands(const Options &options) {
  Operands operands;
  int readsOfInput = 0;
  for (const std::string &word : options.operands) {
    size_t equals = word.find('=');
    std::string name = word.substr(0, equals);
    if (equals != std::string::npos && isIdentifier(name)) {
      if (!operands.assignments.emplace(name, word.substr(equals + 1)).second)
        throw Failure(ExitCode::Usage, quote(name) + " is given twice");
    } else if (InputFile{word}.isArchive()) {
      operands.archives.emplace_back(word);
    } else if (!options.expression && !operands.file) {
      operands.file = word;
    } else {
      throw Failure(ExitCode::Usage, quote(word) + " is not NAME=VALUE");
    }
    readsOfInput +=
        word == "-" || word == name + "=-" || word.starts_with(name + "=-:");
  }
  if (!options.expression && !operands.file)
    throw Failure(ExitCode::Usage, "give a program: a FILE or -e EXPR");
  if (readsOfInput > 1)
    throw Failure(ExitCode::Usage, "standard input can be read only once");
  return operands;
}

bool defaultsToFloat32(const Options &options) {
  std::string type = options.defaultFloat.value_or("float64");
  if (type != "float32" && type != "float64")
    throw Failure(ExitCode::Usage,
                  "--default-float takes float32 or float64, not " +
                      quote(type));
  return type == "float32";
}

/// A name that is given a value or a type is not the built-in of that name.
Module loadModule(const Options &options, const Operands &operands,
                  arrjit_module_options settings) {
  std::vector<std::string> variables;
  variables.reserve(operands.assignments.size() + options.annotations.size());
  for (const auto &[name, value] : operands.assignments)
    variables.push_back(name);
  for (const Archive &archive : operands.archives)
    variables.insert(variables.end(), archive.names().begin(),
                     archive.names().end());
  for (std::string_view annotation : options.annotations)
    variables.emplace_back(trim(annotation.substr(0, annotation.find(':'))));
  settings.context = &variables;
  settings.is_variable = [](void *context, const char *name) -> int {
    auto &names = *static_cast<std::vector<std::string> *>(context);
    return std::find(names.begin(), names.end(), name) != names.end();
  };

  std::vector<arrjit_link> links;
  links.reserve(options.links.size());
  for (const std::string &path : options.links)
    links.push_back({.path = path.c_str()});
  settings.links = links.data();
  settings.link_count = links.size();

  if (!operands.file) {
    settings.file_name = "<expression>";
    return Module(*options.expression, settings);
  }
  settings.file_name =
      operands.file == "-" ? "<stdin>" : operands.file->c_str();
  if (extensionOf(*operands.file) == ".mlir")
    return Module::fromIR(readFile(*operands.file).text(), settings);
  return Module(readFile(*operands.file).text(), settings);
}

void checkNames(const Function &function, const std::vector<std::string> &names,
                const Assignments &assignments) {
  for (const auto &[name, value] : assignments) {
    if (std::find(names.begin(), names.end(), name) != names.end())
      continue;
    std::string hint = didYouMean(name, names);
    if (hint.empty() && !names.empty())
      hint = "; it takes " + join(names);
    throw Failure(ExitCode::Usage, quote(function.name()) +
                                       " has no parameter " + quote(name) +
                                       hint);
  }
}

/// An archive may hold more than the function takes, such as its results.
void checkNames(const Function &function, const std::vector<std::string> &names,
                const Archive &archive) {
  std::vector<std::string> unused = archive.names();
  if (std::erase_if(unused, [&](const std::string &name) {
        return std::ranges::count(names, name) > 0;
      }) == 0)
    throw Failure(ExitCode::Usage,
                  quote(archive.path) + " holds " + join(unused) + ", but " +
                      quote(function.name()) + " takes " +
                      (names.empty() ? "nothing" : join(names)));
  if (!unused.empty())
    note(quote(archive.path) + ": no parameter takes " + join(unused) + "\n");
}

/// Absent if no archive has it.
Argument findInArchives(const std::string &name,
                        const std::vector<Archive> &archives) {
  Argument argument{name};
  for (const Archive &archive : archives) {
    if (std::ranges::count(archive.names(), name) == 0)
      continue;
    if (argument.array)
      throw Failure(ExitCode::Usage, quote(name) + " is in both " +
                                         quote(argument.path) + " and " +
                                         quote(archive.path));
    argument = Argument::of(name, archive.read(name));
    argument.path = archive.path;
  }
  return argument;
}

} // namespace

Invocation Invocation::load(const Options &options) {
  Operands operands = sortOperands(options);
  arrjit_module_options settings = {
      .schedule = options.schedule ? options.schedule->c_str() : nullptr,
      .fastmath = options.fastmath,
      .default_float32 = defaultsToFloat32(options),
      .no_host_calls = options.noHostCalls};
  Invocation invocation = {
      .function = loadModule(options, operands, settings)
                      .function(options.entry.value_or("")),
      .anyGiven = !operands.assignments.empty() || !operands.archives.empty(),
      .keptPaths = options.links};
  if (operands.file)
    invocation.keptPaths.push_back(*operands.file);

  std::vector<std::string> names;
  for (const arrjit_parameter &parameter : invocation.function.parameters())
    names.emplace_back(parameter.name);
  checkNames(invocation.function, names, operands.assignments);
  for (const Archive &archive : operands.archives) {
    checkNames(invocation.function, names, archive);
    invocation.keptPaths.push_back(archive.path);
  }
  for (const std::string &name : names) {
    auto given = operands.assignments.find(name);
    invocation.arguments.push_back(
        given == operands.assignments.end()
            ? findInArchives(name, operands.archives)
            : parseArgument(name, given->second, settings));
    if (InputFile file{invocation.arguments.back().path}; file.isArchive())
      invocation.keptPaths.push_back(file.path);
  }
  return invocation;
}

std::vector<Value> Invocation::values() const {
  std::vector<Value> values;
  for (const arrjit_parameter &parameter : function.parameters()) {
    values.push_back(arguments[values.size()].value);
    if (values.back().get().kind == ARRJIT_VALUE_ABSENT &&
        !parameter.has_default)
      throw Failure(ExitCode::Usage, quote(parameter.name) +
                                         " has no value; give one as " +
                                         parameter.name + "=VALUE");
  }
  return values;
}

void Invocation::refuseToReplaceInput(const std::string &path) const {
  for (const std::string &input : keptPaths)
    refuseToReplace(input, path);
}

Device openDevice(const OptionalText &target) {
  try {
    return Device(target.value_or("cpu"));
  } catch (const Error &error) {
    if (error.status() == ARRJIT_ERROR_VALUE)
      throw Failure(ExitCode::Usage, error.what());
    throw;
  }
}

} // namespace arrjit::cli
