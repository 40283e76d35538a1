
#include "base/error.h"
#include "query/fabric/past.h"
#include "query/parameters.h"
#include "query/traffic/answers.h"

namespace fabscope::query {
namespace {

api::LinkPast link_history(const Parameters& asked) {
  if (!asked.text("counter").empty()) return counter_history(asked);
  if (!asked.text("step").empty()) throw Error("step needs counter, such as counter=tx_bytes,rx_bytes");
  return link_records(asked);
}

}  // namespace

template <>
std::vector<Route> routes_of<Feature::traffic>() {
  const std::map<std::string_view, std::string_view> of_window{
      {"since", "When the window starts; five minutes before its end by default"},
      {"until", "When the window ends; at the newest snapshot by default"},
      {"by", "share, to rank by the share of capacity, as by default; or rate"},
      {"limit", "The most to list; 10 by default"}};
  return {
      {.path = "links/{id}/history",
       .summary = "A link's changes and error counter rises, newest first; or any of its counters over time",
       .parameters = {"counter", "step", "since", "until", "at", "limit", "cursor"},
       .handler = handler<link_history, Format::table, Format::csv>(),
       .command = "history",
       .descriptions = {{"id", describe_parameter("link")},
                        {"counter", "Counters to give as rates, such as tx_bytes,rx_bytes"},
                        {"step", "The time between points; by default one that fits the window"},
                        {"since",
                         "When the window starts; for counters, an hour before its end by default"}}},
      {.path = "top",
       .summary = "List the busiest and the most congested links",
       .parameters = {"since", "until", "at", "by", "limit", "status", "fabric", "host", "device"},
       .handler = handler<top, Format::table, Format::csv>(),
       .command = "top",
       .descriptions = of_window,
       .of_rates = true},
      {.path = "congestion",
       .summary =
           "Say where queues start, and who waits in them; or with --from and --device, sum up PCC records",
       .parameters = {"since", "until", "at", "limit", "fabric", "host", "device"},
       .handler = handler<congestion, Format::table>(),
       .command = "congestion",
       .descriptions = of_window,
       .of_rates = true}};
}

}  // namespace fabscope::query
