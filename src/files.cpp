#include "src/files.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/ranges.h"
#include "probes/formats/files/bundle.h"

namespace fabscope {
namespace {

// A snapshot that a scan has saved bears the name of its probe, which says no more than a dump does.
bool is_unnamed(const Reading& reading) {
  const Snapshot& snapshot = reading.snapshot;
  return !reading.has_source
             ? snapshot.host.empty()
             : !snapshot.interval && (snapshot.source == "infiniband" || snapshot.source == kUnnamedSource);
}

bool has_counters(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.devices, [](const Device& device) {
    return !device.ports.empty() && !device.ports.front().counters.empty();
  });
}

// As opposed to a probe's report of its host's log.
bool is_saved_log(const Reading& reading) { return is_log(reading.snapshot) && !reading.has_source; }

// A saved log is read last, when its links are known, and as of the time of what stands beside it.
void date_logs(Bundle& bundle, const Filing& filing) {
  std::optional<Time> others;
  for (const SavedFile& file : bundle.files) {
    if (!is_log(file.reading.snapshot)) others = std::max(others, std::optional(file.reading.snapshot.time));
  }
  for (SavedFile& file : bundle.files) {
    Snapshot& log = file.reading.snapshot;
    if (!is_saved_log(file.reading)) continue;
    const Time end = log.time;
    if (file.reading.lacks_zone) log.time = std::min(log.time, filing.now);
    const Time own = log.time;
    log.time = filing.time.value_or(file.reading.has_time ? std::max(own, others.value_or(own))
                                                          : others.value_or(own));
    std::optional<Time> missed;
    std::string line;
    for (LogEvent& event : log.logged) {
      const Time logged = (filing.time ? end : own) - event.age;
      if (file.reading.has_time) event.age = log.time - logged;
      if (event.severity >= LogSeverity::error && event.age >= kLoggedNews)
        std::tie(missed, line) = std::pair(logged, event.text);
    }
    std::erase_if(log.logged, [](const LogEvent& event) { return event.age < Duration{0}; });
    if (!missed) continue;
    bundle.remarks.push_back(fmt::format(
        "{}: this is over an hour old, and so no news: {}{}", file.label, line,
        file.reading.has_time ? fmt::format("; to judge as of then, add --time {}", format_second(*missed))
                              : ""));
  }
}

Inputs inputs_of(Bundle bundle, const Filing& filing) {
  const auto& [now, time, source, host, in_turn] = filing;
  std::vector<SavedFile>& files = bundle.files;
  const auto is_output = [](const Reading& reading) {
    return !reading.has_source && !reading.snapshot.host.empty();
  };
  std::set<std::string> kinds;
  for (const SavedFile& file : files) {
    if (!is_log(file.reading.snapshot)) kinds.insert(file.reading.snapshot.source);
  }
  for (SavedFile& file : files) {
    Reading& reading = file.reading;
    reading.has_time &= !reading.may_drop_time || reading.snapshot.time <= now;
    if (!reading.has_time) reading.snapshot.time = now - reading.age;
    if (source.empty() || file.keeps_source || is_log(reading.snapshot)) continue;
    // Under one name, a host's outputs would replace one another, and a listing its map.
    const bool stays_apart =
        kinds.size() > 1 && (is_output(reading) || is_listing(reading.snapshot.failures));
    reading.snapshot.source = stays_apart ? source + "." + reading.snapshot.source : source;
  }
  date_logs(bundle, filing);
  // A listing needs its map. ibdiagnet dates all of a run's files alike; the one with counters should be the
  // last word.
  sort_by(files, [](const SavedFile& file) {
    const Snapshot& snapshot = file.reading.snapshot;
    return std::tuple(is_saved_log(file.reading), snapshot.time, is_log(snapshot),
                      is_listing(snapshot.failures), snapshot.source,
                      file.reading.has_time && has_counters(snapshot));
  });

  std::vector<Input> inputs;
  std::map<std::string, Time> latest;
  for (SavedFile& file : files) {
    Snapshot& snapshot = file.reading.snapshot;
    if (time) snapshot.time = *time - file.reading.age;
    try {
      refuse_future(snapshot.time, now);
    } catch (const Error& error) {
      throw error.in(file.label);
    }
    // It was written in a zone to the east.
    if (file.reading.lacks_zone && !time) snapshot.time = std::min(snapshot.time, now);
    // A time that we supplied, or a header's whole second, does not make two files one moment.
    const bool exact = file.reading.has_source && file.reading.has_time && !time && !in_turn;
    const Time* previous = value_at(latest, snapshot.source);
    if (!exact && previous) snapshot.time = std::max(snapshot.time, *previous + Duration{1});
    latest[snapshot.source] = snapshot.time;
    const bool is_free = source.empty() && is_unnamed(file.reading);
    inputs.push_back({.origin = std::move(file.label),
                      .snapshot = std::move(snapshot),
                      .is_unnamed = is_free,
                      .is_backdated = file.reading.age > Duration{0}});
  }
  return {std::move(inputs), std::move(bundle.remarks)};
}

}  // namespace

Inputs read_files(const std::vector<std::string>& paths, const Filing& filing,
                  std::vector<SavedTables>* tables) {
  Bundle bundle{.tables = tables};
  for (const std::string& path : paths) bundle.add_path(path, filing.host);
  bundle.finish(filing.host);
  return inputs_of(std::move(bundle), filing);
}

Inputs read_body(std::string bytes, std::size_t limit, const Filing& filing) {
  Bundle bundle;
  bundle.add_bytes("the body", std::move(bytes), limit, filing.host);
  bundle.finish(filing.host);
  if (bundle.files.empty()) throw Error(joined(bundle.remarks, "; "));
  return inputs_of(std::move(bundle), filing);
}

}  // namespace fabscope
