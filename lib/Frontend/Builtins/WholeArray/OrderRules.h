// The order in memory of the results of NumPy's functions.

#ifndef ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_ORDERRULES_H
#define ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_ORDERRULES_H

#include "Common.h"

namespace arrjit::frontend {

/// The order that NumPy gives a call's new array of two or more axes. Nothing
/// for a built-in whose own steps lead to that order, as a ufunc's do.
std::optional<AxisOrder> orderByRule(Context &c, const Call &call,
                                     const Array &result);

/// The order of `array[index]`, where the index has arrays. They take the place
/// of `picked` axes of `array`, and give the axes `pickAxes` of `result`.
AxisOrder orderOfGather(const Array &array, const Axes &picked,
                        const Array &result, const Axes &pickAxes);

/// `order` without the axes that are not `kept`, and with the rest renumbered.
AxisOrder restricted(const AxisOrder &order, const Axes &kept);

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_WHOLEARRAY_ORDERRULES_H
