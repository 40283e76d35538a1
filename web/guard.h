#pragma once

#include <optional>
#include <string>
#include <vector>

#include "web/http.h"

namespace fabscope::web {

struct Access {
  // Each may be empty. Without the first, changes are taken only from root and from the server's own user.
  std::string token;
  std::string agent_token;  // for snapshots, jobs' records and `fit`
  std::string read_token;   // for questions
  bool loopback = true;
  std::vector<std::string> other_hosts;  // names that a proxy in front of a loopback server is reached by
};

// Decides on the headers alone, before any body is read. Returns the refusal, if any.
std::optional<Response> refuse(const Access& access, const Request& request);

// Of a request that was not refused.
Caller caller_of(const Access& access, const Request& request);

}  // namespace fabscope::web
