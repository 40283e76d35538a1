#include "health/topology/inventory.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ranges.h"
#include "base/text.h"
#include "health/rules/reboots.h"
#include "health/rules/verdict.h"
#include "health/topology/coverage.h"

namespace fabscope {
namespace {

constexpr std::array kNetworks{Fabric::infiniband, Fabric::ethernet};

const HostClass::Ports& ports_stated(const HostClass& stated, Fabric fabric) {
  return fabric == Fabric::infiniband ? stated.infiniband : stated.ethernet;
}

// By the last word of its name ("mlx5_0"), its PCI address, or one of its interfaces.
bool is_called(const DeviceEntry& device, const std::string& name) {
  const auto ends_in_it = [&](const std::string& id) {
    const std::string text = lower(id);
    const std::string word = lower(name);
    return text.size() > word.size() && text.ends_with(word) &&
           std::string_view(" /:").find(text[text.size() - word.size() - 1]) != std::string_view::npos;
  };
  const KnownDevice& info = device.info;
  return ends_in_it(info.name) || ends_in_it(info.id) || std::ranges::any_of(info.aliases, ends_in_it) ||
         std::ranges::any_of(device.links, [&](const LinkEntry* entry) {
           return entry->fabric() == Fabric::ethernet &&
                  entry->link->end(entry->end_at(&device))->port == name;
         });
}

bool is_among(const DeviceEntry& device, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const std::string& name) { return is_called(device, name); });
}

bool has_own_links(const DeviceEntry& device) {
  return std::ranges::any_of(device.links,
                             [](const LinkEntry* entry) { return entry->fabric() != Fabric::pcie; });
}

// The planes of a cable count as one port.
using Cables = std::map<std::string_view, std::vector<const LinkEntry*>>;

Cables cables_of(const State& state, const std::string& host, const HostClass& stated, Fabric fabric) {
  Cables cables;
  for (const DeviceEntry* device : state.hosts.at(host)) {
    if (!stated.cards.empty() && !is_among(*device, stated.cards)) continue;
    for (const LinkEntry* entry : device->links) {
      if (entry->fabric() == fabric) cables[entry->cable()].push_back(entry);
    }
  }
  return cables;
}

// Operators say 56 for FDR and 40 for QDR, which are their rates before the line code.
bool reaches(const LinkEntry& entry, const Rate& rate, double gbps) {
  if (!rate.gbps()) return true;  // other rules judge a link without one
  double factor = entry.memory->plane.empty() ? 1 : entry.memory->plane.front().whole;
  if (entry.fabric() == Fabric::infiniband && rate.lane_gbps < infiniband_lane_gbps("EDR"))
    factor = rate.lane_gbps <= infiniband_lane_gbps("QDR") ? 1.25 : 1.03;
  return *rate.gbps() * factor >= gbps;
}

struct Tally {
  int known = 0;
  int slow = 0;
  int without_rate = 0;

  // A host may have slower ports beside those stated, and then the count does not say which should be fast.
  bool blames_all_slow(const HostClass::Ports& stated) const { return known <= stated.count.value_or(known); }
};

Tally tally(const State& state, const std::string& host, const HostClass& stated, Fabric fabric) {
  const std::optional<double> gbps = ports_stated(stated, fabric).gbps;
  Tally found;
  for (const auto& [id, planes] : cables_of(state, host, stated, fabric)) {
    ++found.known;
    if (!gbps) continue;
    const Evidence evidence = gather_evidence(state, *planes.front());
    found.slow += reaches(*planes.front(), evidence.rate, *gbps) ? 0 : 1;
    found.without_rate += has_signal(evidence.state) && !evidence.rate.gbps() ? 1 : 0;
  }
  return found;
}

class Inventory {
 public:
  Inventory(const State& state, const SourceEntry& source)
      : state_(state),
        source_(source),
        snapshot_(source.info.whole()),
        coverage_(measure_coverage(*snapshot_, [&](const Failure& failure) {
          return failure.code == kWentDown && has_a_link(failure);
        })) {}

  Coverage take() {
    coverage_.blind = source_.info.coverage.blind;
    coverage_.subnets = source_.info.coverage.subnets;
    sort_failures();
    if (source_.info.is_sweep()) {
      look_for_a_live_link();
    } else {
      look_for_unread_ports();
    }
    std::set<std::string> hosts;
    for (const Device& device : snapshot_->devices) {
      if (!state_.thresholds.host_classes.empty()) hosts.insert(state_.devices.at(device.id).info.host);
    }
    for (const std::string& host : hosts) {
      for (const HostClass& stated : state_.thresholds.host_classes) {
        if (!stated.has(host)) continue;
        for (const Fabric fabric : kNetworks) check_ports(host, stated, fabric);
        check_gpus(host, stated);
      }
    }
    return std::move(coverage_);
  }

 private:
  void add(std::string code, std::string text, std::string device = "", std::string port = "") {
    coverage_.unaccounted.push_back({std::move(code), std::move(text), std::move(device), std::move(port)});
  }

  // The class that says that it is meant to be so.
  const HostClass* excuse_for(const Failure& failure, const DeviceEntry& device) const {
    for (const HostClass& stated : state_.thresholds.host_classes) {
      if (!stated.has(device.info.host)) continue;
      if (is_among(device, stated.unused) || (failure.code == kNoBridge && stated.gpu_links == 0))
        return &stated;
      if (failure.code != kNoWorkingPort) continue;
      for (const Fabric fabric : kNetworks) {
        const Device* listed = find_device(*snapshot_, failure.device);
        const std::optional<int> count = ports_stated(stated, fabric).count;
        if (count && listed && contains(listed->ports, fabric, &Port::fabric) &&
            (stated.cards.empty() || is_among(device, stated.cards)) &&
            std::ssize(cables_of(state_, device.info.host, stated, fabric)) >= *count)
          return &stated;
      }
    }
    return nullptr;
  }

  bool has_a_link(const Failure& of_port) const {
    const DeviceEntry* device = value_at(state_.devices, of_port.device);
    return device && std::ranges::any_of(device->links, [&](const LinkEntry* entry) {
             return entry->link->end(entry->end_at(device))->port == of_port.port;
           });
  }

  void sort_failures() {
    std::vector<Failure> kept;
    for (Failure& failure : coverage_.failures) {
      const bool is_idle =
          failure.code == kNoDriver || failure.code == kNoWorkingPort || failure.code == kNoBridge;
      const DeviceEntry* device = is_idle ? value_at(state_.devices, failure.device) : nullptr;
      if (const HostClass* stated = device ? excuse_for(failure, *device) : nullptr) {
        failure.code = "unused";
        failure.text += fmt::format("; that is meant, by [hosts.{}]", stated->name);
      } else if (failure.code == kUnknownFormat || (is_idle && (!device || !has_own_links(*device)))) {
        coverage_.unaccounted.push_back(std::move(failure));
        --coverage_.failure_count;
        if (Failure& item = coverage_.unaccounted.back(); item.device.empty() && !snapshot_->devices.empty())
          item.device = snapshot_->devices.front().id;
        continue;
      }
      kept.push_back(std::move(failure));
    }
    coverage_.failures = std::move(kept);
  }

  void look_for_a_live_link() {
    const auto is_linked = [&](const Device& device) { return !state_.devices.at(device.id).links.empty(); };
    if (!snapshot_->devices.empty() && std::ranges::none_of(snapshot_->devices, is_linked)) {
      add("no_live_link", fmt::format("source {} lists {} and no live link", source_.info.id,
                                      counted(snapshot_->devices.size(), "device")));
    }
  }

  // One that is down and was never up is unused. One with no state could be anything.
  void look_for_unread_ports() {
    for (const Device& device : snapshot_->devices) {
      const DeviceEntry& known = state_.devices.at(device.id);
      if (device.kind != Kind::adapter || has_own_links(known)) continue;
      for (const Port& port : device.ports) {
        if (port.state != PortState::unknown || is_inside_host(port.fabric)) continue;
        const Failure failure{"state_unread",
                              fmt::format("{}/{} gives no state", known.info.display_name(), port.port),
                              device.id, port.port};
        if (!excuse_for(failure, known)) coverage_.unaccounted.push_back(failure);
      }
    }
  }

  // Of the host's sources, the first that lists such a device speaks for it. Where none does, the look at its
  // PCIe tree does, since that would show the card.
  template <class Test>
  bool speaks_for(const std::string& host, Test is_of_interest) const {
    const SourceEntry* speaker = nullptr;
    for (const DeviceEntry* device : state_.hosts.at(host)) {
      for (const Sighting& seen : device->sightings) {
        const auto rank = [&](const SourceEntry* source) {
          return std::pair(source->info.host.empty(), source->info.id);
        };
        if (is_of_interest(seen) && (!speaker || rank(seen.source) < rank(speaker))) speaker = seen.source;
      }
    }
    return speaker ? speaker == &source_ : source_.info.id.starts_with("pcie@");
  }

  // What is missing has no id, so its entry names a device of the host, and of that kind if there is one.
  const DeviceEntry& any_of(const std::string& host, Kind kind) const {
    const DeviceSet& all = state_.hosts.at(host);
    const auto like =
        std::ranges::find_if(all, [&](const DeviceEntry* one) { return one->info.kind == kind; });
    return like != all.end() ? **like : **all.begin();
  }

  // What a source could not read may well be there.
  void miss(const HostClass& stated, const std::string& what, const std::string& wanted,
            const DeviceEntry& device, bool was_read = true) {
    was_read = was_read && coverage_.complete;
    add(was_read ? "below_stated" : "state_unread",
        fmt::format("{}{}, and [hosts.{}] states {}", what, was_read ? "" : " as far as could be read",
                    stated.name, wanted),
        device.info.id);
  }

  void check_ports(const std::string& host, const HostClass& stated, Fabric fabric) {
    const HostClass::Ports& ports = ports_stated(stated, fabric);
    const auto lists_one = [&](const Sighting& seen) {
      return contains(seen.source->info.ports(*seen.device), fabric, &Port::fabric);
    };
    if ((!ports.count && !ports.gbps) || !speaks_for(host, lists_one)) return;
    const Tally found = tally(state_, host, stated, fabric);
    const DeviceEntry& card = any_of(host, Kind::adapter);
    const std::string noun = fmt::format("{} port", name_of(fabric));
    // A rate that holds for no port would pass a mistyped card.
    const int count = ports.count.value_or(stated.cards.empty() ? 0 : 1);
    const int fast = found.known - found.slow;
    if (found.known < count) {
      miss(stated,
           fmt::format("{} has a link on {}{}", host, counted(found.known, noun),
                       stated.cards.empty() ? "" : " of the stated cards"),
           std::to_string(count), card);
    } else if (fast < count && !found.blames_all_slow(ports)) {
      miss(stated, fmt::format("{} has {} at {:g} Gb/s or more", host, counted(fast, noun), *ports.gbps),
           std::to_string(count), card);
    } else if (found.without_rate > 0 && (!ports.count || fast - found.without_rate < count)) {
      miss(stated, fmt::format("{} has no rate on {}", host, counted(found.without_rate, noun)),
           fmt::format("{:g} Gb/s", *ports.gbps), card, false);
    }
  }

  // Under MIG its links are switched off.
  bool is_partitioned(const DeviceEntry& gpu) const {
    const Device* listed = find_device(*snapshot_, gpu.info.id);
    return listed && std::ranges::any_of(listed->ports, [](const Port& port) {
             return joins_gpus(port.fabric) && port.state == PortState::disabled;
           });
  }

  void check_gpus(const std::string& host, const HostClass& stated) {
    if (!speaks_for(host, [](const Sighting& seen) { return seen.device->kind == Kind::gpu; })) return;
    int gpus = 0;
    for (const DeviceEntry* device : state_.hosts.at(host)) {
      if (device->info.kind != Kind::gpu) continue;
      ++gpus;
      const auto links = std::ranges::count_if(device->links, [](const LinkEntry* entry) {
        return joins_gpus(entry->fabric()) && !leads_to_a_cpu(*entry);
      });
      if (links >= stated.gpu_links.value_or(0) || is_among(*device, stated.unused) ||
          is_partitioned(*device))
        continue;
      miss(stated, fmt::format("{} has {}", device->info.display_name(), counted(links, "GPU link")),
           std::to_string(*stated.gpu_links), *device, !source_.info.id.starts_with("pcie@"));
    }
    if (gpus < stated.gpus.value_or(0))
      miss(stated, fmt::format("{} has {}", host, counted(gpus, "GPU")), std::to_string(*stated.gpus),
           any_of(host, Kind::gpu));
  }

  const State& state_;
  const SourceEntry& source_;
  std::shared_ptr<const Snapshot> snapshot_;
  Coverage coverage_;
};

void renew_coverage(State& state, SourceEntry& source, bool has_reported) {
  const std::string& id = source.info.id;
  const Source* before = state.view.sources.find(id);
  source.info.coverage = Inventory(state, source).take();
  if (!before || before->coverage != source.info.coverage) state.step.changes.coverage.insert(id);
  note_unaccounted(state, source.info, has_reported);
}

}  // namespace

void take_inventory(State& state, SourceEntry& source, bool is_first_report) {
  renew_coverage(state, source, true);
  if (!is_first_report) return;
  // It may show what the others missed.
  for (const std::string& id : state.unaccounted.sources_of(source.info.host)) {
    SourceEntry& other = state.sources.at(id);
    if (&other == &source) continue;
    renew_coverage(state, other, false);
    state.view.sources.put(other.info);
  }
}

std::optional<Finding> stated_rate_reason(const State& state, const LinkEntry& entry,
                                          const Evidence& evidence) {
  const Fabric fabric = entry.fabric();
  for (const HostClass& stated : state.thresholds.host_classes) {
    for (const DeviceEntry* device : entry.joins()) {
      if (!stated.has(device->info.host)) continue;
      const auto reason = [&](const std::string& wanted) {
        return Finding{Reason::below_stated,
                       fmt::format("runs {}; [hosts.{}] states {}", describe_rate(fabric, evidence.rate),
                                   stated.name, wanted)};
      };
      const std::optional<int> width = evidence.rate.width;
      if (fabric == Fabric::pcie && device->is_gpu() && width && width < stated.gpu_pcie_width)
        return reason(fmt::format("{}x", *stated.gpu_pcie_width));
      if (is_inside_host(fabric)) continue;
      const HostClass::Ports& ports = ports_stated(stated, fabric);
      if (!ports.gbps || reaches(entry, evidence.rate, *ports.gbps) ||
          (!stated.cards.empty() && !is_among(*device, stated.cards)))
        continue;
      if (tally(state, device->info.host, stated, fabric).blames_all_slow(ports))
        return reason(fmt::format("{:g} Gb/s", *ports.gbps));
    }
  }
  return std::nullopt;
}

void note_unaccounted(State& state, const Source& source, bool is_new_report) {
  std::map<std::string, std::vector<Failure>> by_subject;
  for (const Failure& item : source.coverage.unaccounted) {
    const Interned host = state.info_of(item.device).host;
    by_subject[host.empty() ? source.reporter() : host.str()].push_back(item);
  }
  // All incidents are gone over for each that opens, so a whole fleet's wait for the next tick.
  constexpr std::size_t kMostAtOnce = 100;
  state.step.trouble_changed |= state.unaccounted.replace(source.id, std::move(by_subject), is_new_report) &&
                                (source.is_sweep() || state.unaccounted.by_subject().size() <= kMostAtOnce);
}

void unexpect_what_is_meant(const State& state, Snapshot& snapshot) {
  for (const HostClass& stated : state.thresholds.host_classes) {
    for (Device& device : snapshot.devices) {
      if (device.kind != Kind::gpu || stated.gpu_links != 0 || !stated.has(device.host)) continue;
      for (Port& port : device.ports)
        port.expected &= !joins_gpus(port.fabric) || port.state != PortState::down;
    }
  }
}

}  // namespace fabscope
