#pragma once
#include "src/cli/manual.h"

namespace fabscope {

// Parses the arguments and runs the command. Returns the exit status; throws Error.
int run_command_line(int argc, const char* const* argv);

Outline command_outline();

}  // namespace fabscope
