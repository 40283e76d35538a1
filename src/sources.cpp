#include "src/sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "probes/formats/files/content.h"
#include "probes/formats/files/reader.h"
#include "probes/infiniband/probe.h"
#include "probes/snmp/probe.h"
#include "src/access/token.h"
#include "src/cli/terminal.h"
#include "src/host_probes.h"

namespace fabscope {
namespace {

Probe fabric_probe(const Options& options, const Config& config) {
  infiniband::Options fabric = config.infiniband;
  if (!options.ports.empty()) fabric.ports = options.ports;
  const std::shared_ptr<infiniband::LocalPorts> ports = infiniband::umad_ports();
  Probe probe = infiniband::make_probe(ports, std::move(fabric));
  probe.by_default = !Sources::any_named(options) && infiniband::has_port(*ports);
  return probe;
}

// A pipe gives its secret only once.
snmp::SecretReader secret_reader() {
  return [given = std::map<std::string, std::string>()](const std::string& path) mutable {
    if (!given.contains(path) || can_be_read_again(path)) given.insert_or_assign(path, read_token(path));
    return given.at(path);
  };
}

// The sweep reads this machine's own InfiniBand ports too, and knows that losing one is no link's fault.
// `rdma` is left with RoCE, and with saying where on the PCIe tree an adapter is.
void leave_ports_to_the_sweep(std::vector<Probe>& probes) {
  for (Probe& probe : probes) {
    if (probe.name != "rdma") continue;
    probe.collect = [collect = probe.collect](const SweepControl& control) {
      Snapshot snapshot = collect(control);
      for (Device& device : snapshot.devices)
        std::erase_if(device.ports, [](const Port& port) { return port.fabric == Fabric::infiniband; });
      std::erase_if(snapshot.devices,
                    [](const Device& device) { return device.ports.empty() && device.aliases.empty(); });
      std::erase_if(snapshot.failures, [&](const Failure& failure) {
        return std::ranges::none_of(snapshot.devices, [&](const Device& device) {
          return device.id == failure.device && !device.ports.empty();
        });
      });
      snapshot.complete |= snapshot.failures.empty();
      return snapshot.devices.empty() ? Snapshot{} : snapshot;
    };
  }
}

std::vector<Probe> choose_probes(const Options& options, const Config& config,
                                 const std::shared_ptr<const Sysroot>& root) {
  std::vector<Probe> probes = host_probes(options, config, root);
  const Probe fabric = fabric_probe(options, config);
  Probe switches = snmp::make_probe(config.snmp, secret_reader());
  switches.by_default = !Sources::any_named(options) && config.snmp.names_a_switch();
  if (!options.local) probes.insert(probes.begin(), {fabric, switches});
  if (options.probes.empty() && (options.files.empty() || options.local || !options.sysroot.empty())) {
    std::erase_if(probes, [](const Probe& probe) { return !probe.by_default; });
    if (fabric.by_default && options.ports.empty() && config.infiniband.ports.empty())
      leave_ports_to_the_sweep(probes);
    return probes;
  }
  for (const std::string& name : {fabric.name, switches.name}) {
    if (options.local && contains(options.probes, name))
      throw Error(
          fmt::format("--local sends nothing into the fabric, and --probe {} does: give one of them", name));
  }
  std::vector<std::string> known = mapped(probes, &Probe::name);
  known.emplace_back("none");
  for (const std::string& name : options.probes) {
    if (!contains(known, name))
      throw Error(fmt::format("--probe: {} is not one of: {}", in_quotes(name), joined(known)));
  }
  std::erase_if(probes, [&](const Probe& probe) { return !contains(options.probes, probe.name); });
  return probes;
}

}  // namespace

Sources::Sources(const Options& options, const Config& config, const std::shared_ptr<const Sysroot>& root)
    : files_(options.files),
      filing_{.source = printable(trim(options.source)),
              .host = options.host.empty() ? kUnnamedHost : options.host,
              .in_turn = options.files_in_turn},
      names_(std::make_shared<NameMap>(
          options.name_map.empty() ? NameMap{} : parse_file(options.name_map, read_name_map))),
      probes_(choose_probes(options, config, root)) {
  try {
    if (!options.time.empty()) {
      const When when = parse_when(options.time, wall_clock());
      say_zone(options.time, when);
      refuse_future(filing_.time.emplace(when.time), wall_clock());
    }
  } catch (const Error& error) {
    throw error.in("--time");
  }
  for (Probe& probe : probes_) {
    // --source names the first sweep; a host's probes keep their host's name, unless there is only one.
    if (!filing_.source.empty() &&
        (probes_.size() == 1 || (probe.host.empty() && &probe == &probes_.front())))
      probe.source = filing_.source;
    probe.is_unnamed = filing_.source.empty() && probe.host.empty();
    probe.collect = [collect = probe.collect, name = probe.source, host = probe.host,
                     names = names_](const SweepControl& control) {
      Snapshot snapshot = collect(control);
      snapshot.source = name;
      snapshot.host = host;
      apply_name_map(*names, snapshot);
      return snapshot;
    };
  }
}

TableReader Sources::live_tables() const {
  const Probe* found = first_where(probes_, [](const Probe& probe) { return probe.tables.read != nullptr; });
  return found ? found->tables : TableReader{};
}

std::vector<Input> Sources::read_files(std::vector<SavedTables>* tables) const {
  Filing filing = filing_;
  filing.now = wall_clock();
  auto [inputs, remarks] = fabscope::read_files(files_, filing, tables);
  for (const std::string& remark : remarks) warn(remark);
  if (inputs.empty() && !files_.empty() && probes_.empty())
    throw Error(
        "forwarding tables need a topology beside them: add --from with the output of ibnetdiscover, or "
        "--probe infiniband");
  for (Input& input : inputs) {
    apply_name_map(*names_, input.snapshot);
    const std::vector<Failure>& failures = input.snapshot.failures;
    if (input.snapshot.complete) continue;
    warn(fmt::format("{}: incomplete{}{}{}; no link is failed for being absent from it", input.origin,
                     failures.empty() ? "" : ": ", failures.empty() ? "" : failures.front().text,
                     failures.size() > 1 ? fmt::format(", and {} more", failures.size() - 1) : ""));
  }
  return std::move(inputs);
}

std::vector<Input> Sources::sweep(const SweepControl& control, Duration after) const {
  std::vector<Input> inputs;
  for (const Probe& probe : probes_) {
    inputs.push_back({"probe " + probe.name, probe.collect(control), probe.is_unnamed});
    inputs.back().snapshot.time = filing_.time ? *filing_.time + after : wall_clock();
    // The sweep's clock is this machine's, which --time overrules.
    if (!filing_.time || probe.name != "infiniband") continue;
    for (Device& device : inputs.back().snapshot.devices) {
      for (Port& port : device.ports) port.clock_us.reset();
    }
  }
  return inputs;
}

std::vector<std::string> sources_with_hardware(const std::vector<Input>& inputs) {
  std::vector<std::string> sources;
  for (const Input& input : inputs) {
    if (!is_absent_hardware(input.snapshot) && !is_log(input.snapshot))
      sources.push_back(input.snapshot.source);
  }
  return sources;
}

void require_hardware(const std::vector<Input>& inputs) {
  if (inputs.empty() || !sources_with_hardware(inputs).empty()) return;
  throw Error(
      "no fabric found: no probe finds an InfiniBand port, a GPU or an adapter. Read a dump with --from "
      "FILE, list Ethernet switches under [snmp] in the settings, serve agents alone with --probe none, or "
      "try fabscope demo");
}

}  // namespace fabscope
