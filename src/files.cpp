#include "src/files.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "graph/connectivity.h"
#include "probes/files/content.h"
#include "probes/files/reader.h"

namespace fabscope {
namespace {

struct File {
  std::string label;
  Reading reading;
};

// Dumps that share no switch show different subnets, and one must not replace the other. The subnet
// with the lowest switch id keeps the plain name; the others get theirs appended.
void separate_subnets(std::vector<File>& files) {
  std::map<std::string, std::size_t> first_with_switch;
  std::vector<Edge> edges;
  for (std::size_t i = 0; i < files.size(); ++i) {
    for (const Device& device : files[i].reading.snapshot.devices) {
      if (files[i].reading.has_source || device.kind != Kind::network_switch) continue;
      const std::size_t first = first_with_switch.try_emplace(device.id, i).first->second;
      if (edges.empty() || edges.back() != Edge(first, i)) edges.emplace_back(first, i);
    }
  }
  const std::vector<std::size_t> subnet = components(files.size(), edges);
  std::map<std::size_t, std::string> suffixes;
  for (const auto& [id, file] : first_with_switch)
    suffixes.try_emplace(subnet[file], suffixes.empty() ? "" : "-" + id);
  for (std::size_t i = 0; i < files.size(); ++i) files[i].reading.snapshot.source += suffixes[subnet[i]];
}

// One host's later output replaces its earlier, so two hosts' under one name would leave the first unseen.
void refuse_two_hosts(const std::vector<File>& files) {
  std::map<std::string, std::set<std::string>> gpus_by_source;
  for (const File& file : files) {
    const Snapshot& snapshot = file.reading.snapshot;
    if (file.reading.has_source || host_of_source(snapshot.source) != kUnnamedHost) continue;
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
  return std::any_of(snapshot.devices.begin(), snapshot.devices.end(), [](const Device& device) {
    return !device.ports.empty() && !device.ports.front().counters.empty();
  });
}

}  // namespace

std::vector<Input> read_files(const std::vector<std::string>& paths, const std::optional<Time>& time,
                              const std::string& source, const std::string& host, bool in_turn, Time now) {
  std::vector<File> files;
  for (const std::string& path : paths) {
    const auto read = [&](std::string_view text) { return read_saved(text, host); };
    File& file = files.emplace_back(File{file_label(path), parse_file(path, read)});
    if (!file.reading.has_time) file.reading.snapshot.time = now;
    if (!source.empty()) file.reading.snapshot.source = source;
  }
  refuse_two_hosts(files);
  if (files.size() > 1 && !in_turn) separate_subnets(files);
  // ibdiagnet dates all of a run's files alike; the one with counters should be the last word.
  std::stable_sort(files.begin(), files.end(), [](const File& a, const File& b) {
    const auto order = [](const Reading& reading) {
      const Snapshot& snapshot = reading.snapshot;
      return std::tuple(snapshot.time, snapshot.source, reading.has_time && has_counters(snapshot));
    };
    return order(a.reading) < order(b.reading);
  });

  std::vector<Input> inputs;
  std::map<std::string, Time> latest;
  for (File& file : files) {
    Snapshot& snapshot = file.reading.snapshot;
    if (time) snapshot.time = *time;
    // A time that we supplied, or a header's whole second, does not make two files one moment.
    const bool exact = file.reading.has_source && file.reading.has_time && !time && !in_turn;
    const auto previous = latest.find(snapshot.source);
    if (!exact && previous != latest.end())
      snapshot.time = std::max(snapshot.time, previous->second + Duration{1});
    latest[snapshot.source] = snapshot.time;
    inputs.push_back({std::move(file.label), std::move(snapshot)});
  }
  return inputs;
}

}  // namespace fabscope
