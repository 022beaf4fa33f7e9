// Plans as JSON, which docs/formats.md specifies.

#ifndef ARRJIT_RUNTIME_PLANIO_H
#define ARRJIT_RUNTIME_PLANIO_H

#include "arrjit/Runtime/Plan.h"

namespace arrjit::plan {

std::string write(const Plan &plan);
/// The same without the code, for other programs to launch it by.
std::string writeManifest(const Plan &plan);
/// Throws a Value error unless the text is a consistent plan of this version.
Plan read(std::string_view text);

/// Throws a Value error if any part refers to another that is not there.
void verify(const Plan &plan);

} // namespace arrjit::plan

#endif // ARRJIT_RUNTIME_PLANIO_H
