#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/time.h"

// Work that may hang or crash, done in a child process. Each throws Error if the child fails or gives over
// 64 MiB. Past the deadline, or when stopped, it is killed. While a killed one is stuck in the kernel,
// another of the same name is refused.

namespace fabscope {

// Returns the standard output of this program, started anew with these arguments. A mere copy of a process
// with threads may have inherited a lock that nobody will release.
std::string run_self(const std::string& name, const std::vector<std::string>& arguments, Duration deadline,
                     const std::stop_token& stop);

// Returns the standard output of a program on the PATH. The cause is `not_found` if there is none.
std::string run_program(const std::vector<std::string>& command, Duration deadline);

}  // namespace fabscope
