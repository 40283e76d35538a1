
#include "query/parameters.h"
#include "query/triage/answers.h"

namespace fabscope::query {

template <>
std::vector<Route> routes_of<Feature::triage>() {
  return {{.path = "triage",
           .summary = "Rank the links that could have hurt these hosts in a window of time",
           .parameters = {"hosts", "job", "since", "until"},
           .handler = handler<triage, Format::table, Format::csv>(),
           .command = "triage",
           .upload = "log",
           .descriptions = {{"log",
                             "A job's output, plain or compressed, for its hosts, its time and its errors"},
                            {"job", "A job's id, for its hosts and its time"},
                            {"since", "When the window starts; an hour before its end by default"},
                            {"until", "When the window ends; now by default"}}},
          {.path = "bottlenecks",
           .summary = "Find the slowest hop of each of these hosts, and the uplinks that they lack",
           .parameters = {"hosts", "at"},
           .handler = handler<bottlenecks, Format::table>(),
           .command = "bottlenecks"},
          {.path = "path",
           .summary = "Show the hops between two hosts, adapters or GPUs, and the weakest",
           .parameters = {"a", "b", "at"},
           .handler = handler<path, Format::table>(),
           .command = "path",
           .operands = {"a", "b"},
           .descriptions = {{"a", "A host, a device by id, GUID or name, or an adapter's port"},
                            {"b", "The other"}}},
          {.path = "impact",
           .summary = "Say what is lost if a link is pulled or a switch is turned off",
           .parameters = {"thing", "at", "basis"},
           .handler = handler<impact, Format::table>(),
           .command = "impact",
           .operands = {"thing"},
           .descriptions = {{"thing", "A link's id, a port such as leaf0001/21, or a device"}}},
          {.path = "fit",
           .summary = "Say whether a host may run jobs: yes, no or unknown, and why",
           .parameters = {"host", "fabric", "at"},
           .handler = handler<fit, Format::table, Format::npd>(),
           .command = "fit",
           .operands = {"host"},
           .descriptions = {
               {"host", "A host's name"},
               {"fabric", "Judge only these fabrics, separated by commas; each must have been read"}}}};
}

}  // namespace fabscope::query
