// The arrjit command. It reaches the library only through the public headers.

#include "Commands.h"
#include "Failure.h"

#include <csignal>

int main(int argc, char **argv) {
  // A write past the file size limit then fails, and its file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    arrjit::cli::dispatch(argc, argv);
    return 0;
  } catch (...) {
    return static_cast<int>(arrjit::cli::reportCurrentException());
  }
}
