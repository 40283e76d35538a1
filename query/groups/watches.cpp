#include <fmt/format.h>

#include "api/groups.h"
#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "health/traffic/metering.h"
#include "query/editor.h"
#include "query/groups/groups.h"
#include "query/parameters.h"
#include "storage/records/period.h"

namespace fabscope::query {
namespace {

using namespace std::chrono_literals;
using storage::Watch;

constexpr std::size_t kMostWatches = 64;
constexpr Duration kShortestPeriod = 100ms;
constexpr std::size_t kMostItems = 200'000;

Watch the_watch(const Parameters& asked) {
  return the_named(storage::all_watches(asked.history()), asked.id(), "no watch");
}

// Samples that are too old stay in the database until the next one comes.
Time oldest_kept(const Parameters& asked, const Watch& watch) {
  return watch.max_age > 0s ? storage::counted_back(asked.history(), asked.context().view.time, watch.max_age)
                            : Time{};
}

api::Watch describe_watch(const Parameters& asked, const Watch& watch) {
  const storage::SampleCount count =
      storage::count_samples(asked.history(), watch.name, oldest_kept(asked, watch));
  return {.id = watch.name,
          .group = watch.group,
          .counters = counters_in(watch.counters),
          .every_s = seconds(watch.every),
          .max_age_s = watch.max_age > 0s ? api::Number(seconds(watch.max_age)) : std::nullopt,
          .max_samples = api::unless_zero(watch.max_samples),
          .samples = static_cast<api::Count>(count.samples),
          .sources = static_cast<api::Count>(count.sources),
          .latest = count.latest};
}

api::Page<api::Watch> watches(const Parameters& asked) {
  return page_by_name(asked, storage::all_watches(asked.history()), describe_watch);
}

api::Sample reading_of(const Snapshot& sample, const Device& device, const Port& port,
                       const Snapshot* previous) {
  const Port* old = previous ? find_port(*previous, port.fabric, {device.id, port.port}) : nullptr;
  std::vector<Flow> flows;
  if (old) {
    const Meter meter{previous->time, sample.time};
    const Before before{previous->time, &old->counters, old};
    flows = meter.flows(before, port, meter.compare(before, port));
  }
  api::Sample reading{.time = sample.time,
                      .source = sample.source,
                      .host = device.host.str(),
                      .device = device.id,
                      .name = device.name.empty() ? device.id : device.name,
                      .fabric = port.fabric,
                      .port = port.port,
                      .at_least = !flows.empty() && flows.front().amounts.any_saturated()};
  port.counters.for_each([&](Counter counter, Count count) {
    reading.counters[counter] = count.value;
    reading.rates[counter] = !flows.empty() && flows.front().amounts.get(counter)
                                 ? api::rounded(flows.front().rate(counter))
                                 : std::nullopt;
  });
  return reading;
}

api::WatchSamples one_watch(const Parameters& asked) {
  const Watch watch = the_watch(asked);
  const Time since = asked.time("since").value_or(Time{});
  const std::size_t most = asked.limit(100);
  // One more, for the rates of the first.
  const std::vector<Snapshot> samples = storage::samples_of(
      asked.history(), watch.name, oldest_kept(asked, watch), static_cast<std::int64_t>(most) + 1);
  std::map<std::string_view, std::size_t> left;
  for (const Snapshot& sample : samples) ++left[sample.source];
  std::map<std::string_view, const Snapshot*> latest;
  std::vector<api::Sample> items;
  for (const Snapshot& sample : samples) {
    const Snapshot* previous = std::exchange(latest[sample.source], &sample);
    if (left[sample.source]-- > most || sample.time < since) continue;
    for (const Device& device : sample.devices) {
      for (const Port& port : device.ports) items.push_back(reading_of(sample, device, port, previous));
    }
    if (items.size() > kMostItems)
      throw Error(fmt::format("that is more than {} readings: give a lower limit", kMostItems),
                  Error::Cause::too_large);
  }
  return {describe_watch(asked, watch), std::move(items)};
}

api::Watch create_watch(const Parameters& asked) {
  if (asked.text("group").empty()) throw Error("a watch needs group; fabscope group create makes one");
  const auto most = asked.text("max_samples").empty() ? 0 : parse_number(asked.text("max_samples"));
  if (!most || *most > INT32_MAX)
    Parameters::reject("max_samples", asked.text("max_samples"), "a number, or 0 for no limit");
  const Watch watch{new_name(asked, "watch"),
                    the_group(asked, asked.text("group")).name,
                    asked.counters("counters"),
                    asked.duration("every").value_or(1s),
                    asked.duration("max_age").value_or(1h),
                    static_cast<std::int64_t>(*most)};
  if (watch.counters == 0) throw Error("a watch needs counters, some of: " + all_names<Counter>());
  if (watch.every < kShortestPeriod || watch.every > 24h * 366)
    Parameters::reject("every", asked.text("every"), "from 100ms to a year");
  if (watch.max_age == 0s && watch.max_samples == 0)
    throw Error("max_age and max_samples cannot both be 0: the watch would fill the disk");
  const std::vector<Watch> all = storage::all_watches(asked.history());
  const Watch* known = first_with(all, watch.name, &Watch::name);
  if (known && *known != watch)
    throw Error(fmt::format("watch {} has other settings already; remove it first", in_quotes(watch.name)),
                Error::Cause::conflict);
  if (!known && all.size() >= kMostWatches)
    throw Error(fmt::format("there are {} watches, which is the limit", kMostWatches),
                Error::Cause::too_large);
  storage::put_watch(*asked.editor().store, watch);
  asked.editor().watches_changed();
  return describe_watch(asked, watch);
}

api::Watch remove_watch(const Parameters& asked) {
  api::Watch result = describe_watch(asked, the_watch(asked));
  storage::remove_watch(*asked.editor().store, asked.id());
  asked.editor().watches_changed();
  result.removed = true;
  return result;
}

api::Swept sweep(const Parameters& asked) {
  const bool wait = asked.choice("wait", {"yes", "no"}) == "yes";
  return asked.editor().sweep(wait);
}

}  // namespace

template <>
std::vector<Route> routes_of<Feature::watches>() {
  return {{.path = "watches",
           .summary = "List the watches",
           .parameters = {"limit", "cursor"},
           .handler = handler<watches, Format::table>(),
           .command = "watch list"},
          {.path = "watches/{id}",
           .summary = "Show a watch's samples, with their rates",
           .parameters = {"since", "limit"},
           .handler = handler<one_watch, Format::table, Format::csv>(),
           .command = "watch show",
           .descriptions = {{"since", "Only samples taken at or after this time"},
                            {"limit", "How many of each source's latest samples; 100 by default"}}},
          {.method = "POST",
           .path = "watches",
           .summary = "Sample some counters of a group at a period of their own",
           .parameters = {"id", "group", "counters", "every", "max_age", "max_samples"},
           .handler = handler<create_watch, Format::table>(),
           .command = "watch create",
           .operands = {"id"},
           .descriptions = {{"counters", "Counters, separated by commas, such as tx_bytes,xmit_wait"},
                            {"every", "Between samples; 1s by default"},
                            {"max_age", "How long samples are kept; 1h by default, and 0 for no limit"},
                            {"max_samples", "How many are kept of each port; 0, for no limit, by default"}}},
          {.method = "DELETE",
           .path = "watches/{id}",
           .summary = "Remove a watch and its samples",
           .handler = handler<remove_watch, Format::table>(),
           .command = "watch remove"},
          {.method = "POST",
           .path = "sweep",
           .summary = "Sweep at once, and give every watch a sample",
           .parameters = {"wait"},
           .handler = handler<sweep, Format::table>(),
           .command = "watch sweep",
           .descriptions = {{"wait", "yes, as by default; or no, to return before the server has swept"}}}};
}

}  // namespace fabscope::query
