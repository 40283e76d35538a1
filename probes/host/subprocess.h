#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "graph/time.h"

namespace fabscope {

// Runs a program, found on the PATH, and returns its standard output. Throws Error, with the cause
// `not_found` if there is no such program, when it fails or prints over 64 MiB. Past the deadline, or when
// stopped, it is killed. While a killed one is stuck in the kernel, the same command is refused.
std::string run_program(const std::vector<std::string>& command, Duration deadline,
                        const std::stop_token& stop = {});

}  // namespace fabscope
