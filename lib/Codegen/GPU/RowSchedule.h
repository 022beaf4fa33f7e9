// How many threads share a row, and what each takes of it.

#ifndef ARRJIT_LIB_CODEGEN_GPU_ROWSCHEDULE_H
#define ARRJIT_LIB_CODEGEN_GPU_ROWSCHEDULE_H

#include "GPU/Strategies.h"

namespace arrjit::codegen::gpu {

Schedule rowSchedule(Candidate &candidate);

} // namespace arrjit::codegen::gpu

#endif // ARRJIT_LIB_CODEGEN_GPU_ROWSCHEDULE_H
