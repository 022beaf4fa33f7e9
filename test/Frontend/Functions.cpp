// Prints docs/functions.md.

#include "arrjit/Frontend/Builtins/Functions.h"

#include <cstdio>

int main() {
  return std::fputs(arrjit::functionReference().c_str(), stdout) < 0 ? 1 : 0;
}
