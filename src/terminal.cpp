#include "src/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "graph/error.h"
#include "graph/text.h"
#include "probes/files/content.h"

namespace fabscope {
namespace {

constexpr const char* kWipeLine = "\r\x1b[K";

}  // namespace

void warn(std::string_view message) { std::cerr << "fabscope: " << printable(message) << '\n'; }

bool wants_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) == 1 && !(no_colour && *no_colour != '\0');
}

query::Style style_of(const Options& options) {
  const auto format = from_name<query::Format>(options.format.empty() ? "table" : lower(options.format));
  if (!format) {
    throw Error(fmt::format("--format: {} is not one of: {}; scan also has snapshot",
                            in_quotes(options.format), all_names<query::Format>()));
  }
  return {*format, wants_colour(), options.all};
}

Duration duration_option(const char* flag, const std::string& value) {
  const auto duration = parse_duration(value);
  if (!duration || *duration <= Duration{0}) {
    throw Error(fmt::format("{}: {} is not a duration such as 30s or 5m", flag, in_quotes(value)));
  }
  return *duration;
}

std::string read_token(const std::string& path) {
  if (path.empty()) return "";
  constexpr std::size_t kMaxBytes = 1 << 20;
  const auto first_line = [](const std::string& text) {
    const std::string_view lines = trim(text);
    std::string token(trim(lines.substr(0, lines.find('\n'))));
    if (token.empty()) throw Error("is empty, and must hold a token");
    if (printable(token) != token) throw Error("must hold a token in plain text");
    return token;
  };
  return parse_file(path, first_line, kMaxBytes);
}

Progress::~Progress() {
  if (shown_) std::cerr << kWipeLine;
}

SweepControl Progress::control() {
  if (isatty(STDERR_FILENO) != 1) return {};
  return {.progress = [this](std::string_view stage, std::size_t done) {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_) return;
    next_ = now + std::chrono::milliseconds{100};
    shown_ = true;
    std::cerr << fmt::format("{}{}: {} queries", kWipeLine, stage, done);
  }};
}

}  // namespace fabscope
