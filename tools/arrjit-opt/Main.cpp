// The compiler's dialects and passes behind MLIR's own driver.

#include "arrjit/Compiler/Pipeline.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::registerCanonicalizerPass();
  arrjit::registerPassesAndPipelines();
  mlir::DialectRegistry registry;
  arrjit::registerDialects(registry);
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "arrjit's passes", registry));
}
