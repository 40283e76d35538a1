#include "src/files.h"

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

// One host's later output replaces its earlier, so two hosts' under one name would leave the first unseen.
void refuse_two_hosts(const std::vector<SavedFile>& files) {
  std::map<std::string, std::set<std::string>> gpus_by_source;
  for (const SavedFile& file : files) {
    const Snapshot& snapshot = file.reading.snapshot;
    if (file.reading.has_source || snapshot.host != kUnnamedHost) continue;
    std::set<std::string>& known = gpus_by_source[snapshot.source];
    const std::size_t before = known.size();
    std::size_t listed = 0;
    for (const Device& device : snapshot.devices) {
      if (!device.id.starts_with("gpu:")) continue;
      known.insert(device.id);
      ++listed;
    }
    if (before > 0 && listed > 0 && known.size() == before + listed)
      throw Error(
          "shares no GPU with the files before it: scan each host's files with its own --host, into one --db")
          .in(file.label);
  }
}

bool has_counters(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.devices, [](const Device& device) {
    return !device.ports.empty() && !device.ports.front().counters.empty();
  });
}

Inputs inputs_of(Bundle bundle, const Filing& filing) {
  const auto& [now, time, source, host, in_turn] = filing;
  std::vector<SavedFile>& files = bundle.files;
  for (SavedFile& file : files) {
    if (!file.reading.has_time) file.reading.snapshot.time = now;
    if (!source.empty()) file.reading.snapshot.source = source;
  }
  refuse_two_hosts(files);
  // ibdiagnet dates all of a run's files alike; the one with counters should be the last word.
  sort_by(files, [](const SavedFile& file) {
    const Snapshot& snapshot = file.reading.snapshot;
    return std::tuple(snapshot.time, snapshot.source, file.reading.has_time && has_counters(snapshot));
  });

  std::vector<Input> inputs;
  std::map<std::string, Time> latest;
  for (SavedFile& file : files) {
    Snapshot& snapshot = file.reading.snapshot;
    if (time) snapshot.time = *time;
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
    inputs.push_back({std::move(file.label), std::move(snapshot), is_free});
  }
  return {std::move(inputs), std::move(bundle.remarks)};
}

}  // namespace

Inputs read_files(const std::vector<std::string>& paths, const Filing& filing,
                  std::vector<SavedTables>* tables) {
  Bundle bundle{.tables = tables};
  for (const std::string& path : paths) bundle.add_path(path, filing.host);
  return inputs_of(std::move(bundle), filing);
}

Inputs read_body(std::string bytes, std::size_t limit, const Filing& filing) {
  Bundle bundle;
  bundle.add_bytes("the body", std::move(bytes), limit, filing.host);
  if (bundle.files.empty()) throw Error(joined(bundle.remarks, "; "));
  return inputs_of(std::move(bundle), filing);
}

}  // namespace fabscope
