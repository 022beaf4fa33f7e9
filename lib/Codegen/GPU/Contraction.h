// What a GPU's two strategies for matrix products share.

#ifndef ARRJIT_LIB_CODEGEN_GPU_CONTRACTION_H
#define ARRJIT_LIB_CODEGEN_GPU_CONTRACTION_H

#include "Common/Contraction.h"
#include "GPU/Emitter.h"

namespace arrjit::codegen::gpu {

/// The steps in a part of a split loop are a multiple of this.
constexpr int64_t minPartLength = 256;
/// See ContractionHeuristics.
constexpr int64_t minTriangle = 512;
std::pair<Expr, Expr> partsOfProduct(const Candidate &c, const Expr &depth,
                                     const Expr &tiles);

/// The steps that a group takes. Its tile starts at row `top` and ends before
/// column `right`, and takes none if it lies outside the schedule's triangle.
Value depthOfTile(KernelFunction &function,
                  const Contraction::Reduction &reduction,
                  const LaneContext &corner, Value top, Value right);

} // namespace arrjit::codegen::gpu

#endif // ARRJIT_LIB_CODEGEN_GPU_CONTRACTION_H
