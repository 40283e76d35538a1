#include "src/sources.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/error.h"
#include "graph/text.h"
#include "probes/files/content.h"
#include "probes/infiniband/probe.h"
#include "src/terminal.h"

namespace fabscope {
namespace {

// The one list of probes.
std::vector<Probe> all_probes(const Options& options, const Config& config) {
  infiniband::Options fabric = config.infiniband;
  if (!options.ports.empty()) fabric.ports = options.ports;
  if (!options.m_key.empty()) {
    const auto key = parse_number(options.m_key);
    if (!key) throw Error("--m-key must be a 64-bit number, such as 0x1234");
    fabric.m_key = *key;
  }
  return {infiniband::make_probe(infiniband::umad_ports(), std::move(fabric))};
}

std::vector<Probe> choose_probes(const Options& options, const Config& config) {
  std::vector<Probe> probes = all_probes(options, config);
  if (!Sources::any_named(options)) {
    std::erase_if(probes, [](const Probe& probe) { return !probe.finds_hardware(); });
    if (!probes.empty()) return probes;
    throw Error(
        "no fabric found: this machine has no InfiniBand port. Read a dump with --from FILE, or try fabscope "
        "demo");
  }
  std::string known;
  for (const Probe& probe : probes) known += probe.name + ", ";
  for (const std::string& name : options.probes) {
    if (name == "none" ||
        std::any_of(probes.begin(), probes.end(), [&](const Probe& p) { return p.name == name; }))
      continue;
    throw Error(fmt::format("--probe: {} is not one of: {}none", in_quotes(name), known));
  }
  std::erase_if(probes, [&](const Probe& probe) {
    return std::count(options.probes.begin(), options.probes.end(), probe.name) == 0;
  });
  return probes;
}

}  // namespace

Sources::Sources(const Options& options, const Config& config)
    : files_(options.files),
      source_(printable(trim(options.source))),
      names_(std::make_shared<NameMap>(
          options.name_map.empty() ? NameMap{} : parse_file(options.name_map, read_name_map))),
      probes_(choose_probes(options, config)) {
  if (!options.time.empty()) time_ = parse_when(options.time, wall_clock());
  for (Probe& probe : probes_) {
    if (!source_.empty())
      probe.name = probes_.size() == 1 ? source_ : fmt::format("{}@{}", probe.name, source_);
    probe.collect = [collect = probe.collect, name = probe.name,
                     names = names_](const SweepControl& control) {
      Snapshot snapshot = collect(control);
      snapshot.source = name;
      apply_name_map(*names, snapshot);
      return snapshot;
    };
  }
}

std::vector<Input> Sources::read_files() const {
  std::vector<Input> inputs = fabscope::read_files(files_, time_, source_, wall_clock());
  for (Input& input : inputs) {
    apply_name_map(*names_, input.snapshot);
    const std::vector<Failure>& failures = input.snapshot.failures;
    if (input.snapshot.complete) continue;
    warn(fmt::format("{}: incomplete{}{}{}; no link is failed for being absent from it", input.origin,
                     failures.empty() ? "" : ": ", failures.empty() ? "" : failures.front().text,
                     failures.size() > 1 ? fmt::format(", and {} more", failures.size() - 1) : ""));
  }
  return inputs;
}

std::vector<Input> Sources::sweep(const SweepControl& control, Duration after) const {
  std::vector<Input> inputs;
  for (const Probe& probe : probes_) {
    inputs.push_back({"probe " + probe.name, probe.collect(control)});
    inputs.back().snapshot.time = time_ ? *time_ + after : wall_clock();
  }
  return inputs;
}

}  // namespace fabscope
