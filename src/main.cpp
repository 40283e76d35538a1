#include <exception>
#include <iostream>

#include "graph/error.h"
#include "graph/text.h"
#include "src/command_line.h"
#include "src/terminal.h"

// Read by jemalloc. A sweep frees 100 MB and more at a time, which other threads should use or the system get
// back.
extern "C" const char* const malloc_conf = "narenas:1,dirty_decay_ms:1000";

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  try {
    const int status = fabscope::run_command_line(argc, argv);
    if (!std::cout.flush()) throw fabscope::Error("could not write the result to standard output");
    return status;
  } catch (const std::exception& error) {
    std::cerr << "fabscope: " << fabscope::printable(error.what()) << '\n';
    return fabscope::kExitError;
  }
}
