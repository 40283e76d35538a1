#include <nlohmann/json.hpp>

#include "query/answers.h"

namespace fabscope::query {

std::vector<Route> incident_routes() {
  return {{"incidents",
           "Incidents, newest first",
           {"at", "status", "fabric", "host", "device", "limit", "cursor", "state", "kind", "since"},
           incidents}};
}

}  // namespace fabscope::query
