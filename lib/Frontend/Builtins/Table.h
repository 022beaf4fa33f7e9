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

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_TABLE_H
