#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "health/engine.h"
#include "health/silence.h"
#include "query/editor.h"
#include "query/questions.h"
#include "web/http.h"
#include "web/metrics.h"

namespace fabscope::web {

// A snapshot that is dated no further ahead of the server's clock is always taken. Agents rely on that.
inline constexpr Duration kToleratedLead = std::chrono::seconds{15};

// A watch that a source is to sample for.
struct Order {
  std::string watch;
  Duration every;
  std::set<std::string> devices;
};

struct Posted {
  std::string source;
  Time time;
  bool applied = false;  // else it had been already
  std::vector<Order> orders;
};

// What the routes need from the rest of the program. Each may be called from any thread, and may throw Error.
struct Backend {
  std::function<query::Context()> context;
  std::function<bool()> ready;
  std::function<Vitals()> vitals;
  // With a watch's name, it is a sample for that watch alone.
  std::function<Posted(std::string body, const std::string& source, const std::string& watch)> post_snapshot;
  std::function<void(const std::string& link_id)> accept;
  std::function<Changes(const Gone&)> forget;
  std::function<std::int64_t(const Silence&)> add_silence;
  std::function<void(std::int64_t id)> end_silence;
  query::Editor editor;
};

// Never throws: a failure is a response too.
Response respond(const Backend& backend, Request request);

}  // namespace fabscope::web
