#include "Builtin.h"
#include "Objects.h"

#include "llvm/ADT/STLExtras.h"

namespace arrjit::frontend {

const Value &Call::operator[](std::string_view parameter) const {
  for (const auto &[key, value] : bound)
    if (key == parameter)
      return value;
  throw Error(ErrorKind::Internal,
              name + "() has no parameter '" + std::string(parameter) + "'");
}

bool Call::has(std::string_view parameter) const {
  return llvm::any_of(bound, [&](const std::pair<std::string, Value> &entry) {
    return entry.first == parameter && !entry.second.is<None>();
  });
}

std::vector<std::optional<Value>>
bindArguments(Context &c, const std::string &function,
              const std::vector<Parameter> &parameters, Arguments arguments) {
  auto fail = [&](const std::string &text) {
    c.fail(ErrorKind::Type, function + "() " + text);
  };
  std::vector<std::optional<Value>> values(parameters.size());
  auto next = arguments.positional.begin(), end = arguments.positional.end();
  for (auto [parameter, value] : llvm::zip(parameters, values)) {
    if (parameter.variadic)
      value = Tuple(Values(std::exchange(next, end), end));
    else if (next != end && !parameter.keywordOnly)
      value = std::move(*next++);
  }
  if (next != end)
    fail("takes at most " +
         std::to_string(next - arguments.positional.begin()) +
         " positional arguments but " +
         std::to_string(arguments.positional.size()) + " were given");
  bool takesKeywords = !parameters.empty() && parameters.back().takesKeywords;
  Keywords others;
  for (auto &keyword : arguments.keywords) {
    auto found = llvm::find_if(parameters, [&](const Parameter &parameter) {
      return parameter.name == keyword.first && !parameter.takesKeywords &&
             !(takesKeywords && parameter.variadic);
    });
    if (found == parameters.end() && takesKeywords) {
      others.push_back(std::move(keyword));
      continue;
    }
    if (found == parameters.end())
      fail("got an unexpected keyword argument '" + keyword.first + "'");
    std::optional<Value> &value = values[found - parameters.begin()];
    if (value)
      fail("got multiple values for argument '" + keyword.first + "'");
    value = std::move(keyword.second);
  }
  if (takesKeywords)
    values.back() = makeDictionary(c, others);
  for (auto [parameter, value] : llvm::zip(parameters, values))
    if (!value && !parameter.hasDefault)
      fail("is missing the argument '" + parameter.name + "'");
  return values;
}

} // namespace arrjit::frontend
