// The table of built-ins, indexed by name.

#ifndef ARRJIT_LIB_FRONTEND_BUILTINS_TABLE_H
#define ARRJIT_LIB_FRONTEND_BUILTINS_TABLE_H

#include "Lookup.h"

#include <map>

namespace arrjit::frontend {

struct TableEntry {
  const Builtin *row;
  std::vector<Parameter> parameters;
  /// The text of each parameter's default.
  std::vector<std::string> defaults;
};

/// Of the rows with one name, those that accept only some calls come first.
using Table = std::map<std::string, std::vector<TableEntry>, std::less<>>;

const Table &builtinTable();

/// Whether it holds no array, and no number that only the run can tell.
bool isConstant(const Value &value);
/// Whether the host's class for a value that is no Object lacks the attribute.
bool isMissingOnHost(Context &c, const Value &object, const std::string &name);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_TABLE_H
