#ifndef ARRJIT_DIALECT_ARRAY_PROGRAMPASS
#define ARRJIT_DIALECT_ARRAY_PROGRAMPASS

include "mlir/Pass/PassBase.td"

class ProgramPass<string name> : PassBase<name, "::arrjit::array::ProgramPass">;

#endif // ARRJIT_DIALECT_ARRAY_PROGRAMPASS
