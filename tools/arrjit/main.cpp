// The arrjit command. It reaches the library only through the public headers.

#include "Commands.h"
#include "Failure.h"
#include "Platform.h"

int main(int argc, char **argv) {
  arrjit::cli::prepareProcess();
  try {
    arrjit::cli::dispatch(argc, argv);
    return 0;
  } catch (...) {
    return static_cast<int>(arrjit::cli::reportCurrentException());
  }
}
