#include "Prelude.h"

#include "Core/Scope.h"

#include "arrjit/Frontend/Parser/Program.h"

#include "llvm/Support/SaveAndRestore.h"

#include <mutex>

namespace arrjit::frontend {

/// Once it is parsed, any number of compilations read it.
struct Prelude::Parsed {
  std::string_view text;
  std::optional<Program> program;
  Scope scope{.variables = {{"ops", Module{"<ops>."}}}, .isPrelude = true};
  std::once_flag once;

  const Value &find(const std::string &name) {
    std::call_once(once, [this] {
      for (const ast::Function *function : program.emplace(text).entries())
        scope.variables[function->name] = Function{
            function, &scope, Tuple({}), !function->decorators.empty()};
    });
    return scope.variables.at(name);
  }
};

Prelude::Prelude(std::string_view file) {
  static std::map<std::string_view, Parsed> files = [] {
    std::map<std::string_view, Parsed> embedded;
#define ARRJIT_FILE(name, contents) embedded[name].text = contents;
#include "Files.inc"
#undef ARRJIT_FILE
    return embedded;
  }();
  parsed = &files.at(file);
}

std::function<Value(Context &, const Call &)>
Prelude::operator()(std::string function) const {
  return [file = *this, function = std::move(function)](Context &c,
                                                        const Call &call) {
    Values arguments;
    for (const auto &[name, value] : call.bound)
      if (name != "out")
        arguments.push_back(value);
    return file.call(c, function, std::move(arguments));
  };
}

Value Prelude::call(Context &c, const std::string &function,
                    Values arguments) const {
  llvm::SaveAndRestore blame(c.builder.caller, {c.builder.where()});
  return c.invoke(parsed->find(function), {std::move(arguments)});
}

} // namespace arrjit::frontend
