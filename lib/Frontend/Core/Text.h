// Strings that are put together from values. One whose values are constants is
// a plain string. Any other is kept in parts until it is needed: a key needs it
// now, but a message or a `print` only when the program runs.

#ifndef ARRJIT_LIB_FRONTEND_CORE_TEXT_H
#define ARRJIT_LIB_FRONTEND_CORE_TEXT_H

#include "Context.h"

#include "arrjit/Support/Messages.h"

namespace arrjit::frontend {

bool isText(const Value &value);

/// One value as text. `form` is Python's for it alone: "{!r:>8}" or "%5d".
Value formatField(Context &c, const std::string &form, const Value &value);
Value joinTexts(Context &c, const Values &texts);
/// Python's `form % arguments` and `form.format(...)`.
Value formatPercent(Context &c, const std::string &form,
                    const Value &arguments);
Value formatBraces(Context &c, const std::string &form,
                   const Arguments &arguments);

/// The string, whose integers must be known now.
std::string toText(Context &c, const Value &value);
/// A message that shows the numbers which the host has, or can fetch.
Message toMessage(Context &c, const Value &value);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_CORE_TEXT_H
