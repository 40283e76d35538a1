#pragma once

#include <optional>
#include <string>
#include <vector>

#include "web/http.h"

namespace fabscope::web {

struct Access {
  std::string token;        // none is needed if empty
  std::string agent_token;  // may post snapshots and do nothing else
  bool loopback = true;
  std::vector<std::string> other_hosts;  // names that a proxy in front of a loopback server is reached by
};

// Decides on the headers alone, before any body is read. Returns the refusal, if any.
std::optional<Response> refuse(const Access& access, const Request& request);

}  // namespace fabscope::web
