#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "graph/time.h"

// Work that may hang or crash, done in a child process. Each throws Error if the child fails or gives over
// 64 MiB. Past the deadline, or when stopped, it is killed. While a killed one is stuck in the kernel,
// another of the same name is refused.

namespace fabscope {

// Returns what `work` returns, from a copy of this process: starting the program anew would be a quarter of
// an agent's cost. So `work` must not need another thread, a lock of ours or an open file.
std::string run_in_child(const std::string& name, const std::function<std::string()>& work, Duration deadline,
                         const std::stop_token& stop);

// Returns the standard output of a program on the PATH. The cause is `not_found` if there is none.
std::string run_program(const std::vector<std::string>& command, Duration deadline);

}  // namespace fabscope
