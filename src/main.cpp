#include <exception>
#include <iostream>

#include "base/error.h"
#include "src/cli/command_line.h"
#include "src/cli/terminal.h"
#include "src/library_helper.h"

// Read by jemalloc. A sweep frees 100 MB and more at a time, which other threads should use or the system get
// back.
extern "C" const char* const malloc_conf = "narenas:1,dirty_decay_ms:1000";

int main(int argc, char** argv) {
  fabscope::serve_as_helper({argv, static_cast<std::size_t>(argc)});
  std::ios::sync_with_stdio(false);
  try {
    const int status = fabscope::run_command_line(argc, argv);
    if (!std::cout.flush()) throw fabscope::Error("could not write the result to standard output");
    return status;
  } catch (const std::exception& error) {
    fabscope::warn(error.what());
    return fabscope::kExitError;
  }
}
