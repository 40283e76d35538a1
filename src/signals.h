#pragma once

#include <functional>
#include <stop_token>

namespace fabscope {

// Must come before any thread starts, so that all inherit it and only `run_until_signal` sees SIGTERM and
// SIGINT.
void hold_signals();

// Runs `work` on a thread of its own, and asks it to stop when a signal comes, as it may also do itself.
// Returns, or throws, when it does.
void run_until_signal(const std::function<void(std::stop_source&)>& work);

}  // namespace fabscope
