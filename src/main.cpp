#include <sched.h>

#include <exception>
#include <iostream>

#include "graph/error.h"
#include "graph/text.h"
#include "src/command_line.h"
#include "src/terminal.h"

namespace {

// A batch thread keeps its share of the processor, but does not interrupt another when it wakes. So a
// sweep takes its replies in bunches, which is a fifth faster, and an agent does not jolt its host's job.
void schedule_as_batch() {
  const sched_param no_priority{};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &no_priority);
}

}  // namespace

int main(int argc, char** argv) {
  schedule_as_batch();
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
