#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "probes/probe.h"
#include "query/render/render.h"
#include "src/clock.h"
#include "src/options.h"

// What every command shares in talking to its user.

namespace fabscope {

inline constexpr int kExitError = 3;

// A remark on standard error.
void warn(std::string_view message);

// Colour is for a terminal, unless NO_COLOR is set.
bool wants_colour();

// Throws Error for an unknown format.
query::Style style_of(const Options& options);

// A duration above zero, given to `flag`. Throws Error.
Duration duration_option(const char* flag, const std::string& value);

// The first line of a file, or nothing for no path. Throws Error if the file is empty.
std::string read_token(const std::string& path);

// Shows how far a long sweep has come, where standard error is a terminal, and wipes that at the end.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  SweepControl control();

 private:
  std::chrono::steady_clock::time_point next_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds{500};
  bool shown_ = false;
};

}  // namespace fabscope
