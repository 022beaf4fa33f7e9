// Plans as JSON, which docs/formats.md specifies.

#ifndef ARRJIT_PLAN_IO_H
#define ARRJIT_PLAN_IO_H

#include "arrjit/Plan/Plan.h"

#include <span>

namespace arrjit::plan {

std::string write(const Plan &plan);
/// The same without the code, for other programs to launch it by. The entries
/// share the code that the last one holds.
std::string writeManifest(std::span<const Plan> entries);
/// Throws a Value error unless the text is a consistent plan of this version.
Plan read(std::string_view text);

/// Throws a Value error if any part refers to another that is not there.
void verify(const Plan &plan);

} // namespace arrjit::plan

#endif // ARRJIT_PLAN_IO_H
