#ifndef ARRJIT_LIB_FRONTEND_BUILTINS_ELEMENTWISE_VECTORIZE_H
#define ARRJIT_LIB_FRONTEND_BUILTINS_ELEMENTWISE_VECTORIZE_H

#include "Core/Builtin.h"

namespace arrjit::frontend {

/// `numpy.vectorize`, and the call of what it gives.
std::vector<Section> vectorizeSections();

} // namespace arrjit::frontend

#endif // ARRJIT_LIB_FRONTEND_BUILTINS_ELEMENTWISE_VECTORIZE_H
