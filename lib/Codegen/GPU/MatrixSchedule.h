// The choices for a product by matrix instructions.

#ifndef ARRJIT_LIB_CODEGEN_GPU_MATRIXSCHEDULE_H
#define ARRJIT_LIB_CODEGEN_GPU_MATRIXSCHEDULE_H

#include "Common/Strategy.h"

namespace arrjit::codegen::gpu {

std::optional<Match> matchMatrix(Candidate &candidate);
void configureMatrix(Configurator &configurator);

} // namespace arrjit::codegen::gpu

#endif // ARRJIT_LIB_CODEGEN_GPU_MATRIXSCHEDULE_H
