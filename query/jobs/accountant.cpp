#include "query/jobs/accountant.h"

#include <algorithm>
#include <list>

#include "base/ranges.h"
#include "base/text.h"
#include "storage/traffic/traffic.h"

namespace fabscope::query {
namespace {

using storage::Period;
using Scope = Tally::Scope;

constexpr std::array kDirections{Counter::tx_bytes, Counter::rx_bytes};
// These two bound the samples that are in memory at once.
constexpr std::size_t kHostsAtOnce = 8;
constexpr Duration kTimeAtOnce = std::chrono::hours{1};

using PortKey = std::pair<Fabric, PortRef>;
using Ways = std::array<std::vector<Flow>, kDirections.size()>;

// All that was read of a port, at either end.
class Witnesses {
 public:
  // A far end receives what the port sends.
  void add(std::vector<Flow> flows, bool far_end) {
    series_.push_back(std::move(flows));
    for (std::size_t way = 0; way < kDirections.size(); ++way)
      ways_.at(way).push_back({&series_.back(), kDirections.at(far_end ? 1 - way : way)});
  }

  Ways flows(Period period) {
    Ways flows;
    for (std::size_t way = 0; way < kDirections.size(); ++way)
      flows.at(way) = piece_together(ways_.at(way), kDirections.at(way), period.since, period.until);
    return flows;
  }

 private:
  std::list<std::vector<Flow>> series_;
  std::array<std::vector<Testimony>, kDirections.size()> ways_;
};
using Ports = std::map<PortKey, Witnesses>;

bool is_exact(const Ways& ways, Period period) {
  for (const std::vector<Flow>& flows : ways) {
    Time until = period.since;
    for (const Flow& flow : flows) {
      if (flow.from > until || flow.amounts.any_saturated()) return false;
      until = flow.to;
    }
    if (until < period.until) return false;
  }
  return true;
}

class Meters {
 public:
  explicit Meters(Period period) : period_(period) {}

  void add(Scope scope, std::string_view name, const Ways& port) {
    const VolumeMeter empty(period_.since, period_.until);
    auto& meters = meters_.try_emplace({scope, std::string(name)}, std::array{empty, empty}).first->second;
    for (std::size_t way = 0; way < port.size(); ++way)
      meters.at(way).add_port(port.at(way), kDirections.at(way));
  }

  Account account() const {
    Account account;
    for (const auto& [key, meters] : meters_)
      account.tallies.push_back({key.first, key.second, meters[0].volume(), meters[1].volume()});
    return account;
  }

 private:
  Period period_;
  std::map<std::pair<Scope, std::string>, std::array<VolumeMeter, 2>> meters_;
};

}  // namespace

Accountant::Accountant(const storage::History& history, const View& view) : history_(history) {
  view.devices.for_each([&](const KnownDevice& device) {
    if (!device.host.empty() && (device.kind == Kind::adapter || device.kind == Kind::gpu))
      by_host_[host_key(device.host)].push_back(&device);
  });
  view.links.for_each([&](const Link& link) {
    if (is_inside_host(link.wire.fabric) || !link.wire.b) return;
    for (const End end : kEnds) {
      if (view.devices.find(link.end(end)->device)->kind == Kind::adapter)
        cables_.emplace(link.end(end)->device, &link);
    }
  });
}

std::vector<const KnownDevice*> Accountant::devices_of(const storage::Job& job,
                                                       const std::string& host) const {
  const auto* in_host = value_at(by_host_, host_key(host));
  std::vector<const KnownDevice*> devices = in_host ? *in_host : std::vector<const KnownDevice*>{};
  const auto is_named = [&](const KnownDevice* device) { return job.members.gpus.contains(device->id); };
  if (std::ranges::any_of(devices, is_named))
    std::erase_if(devices,
                  [&](const KnownDevice* device) { return device->kind == Kind::gpu && !is_named(device); });
  return devices;
}

Account Accountant::account_of(const storage::Job& job, Period period) const {
  Account account;
  Meters whole(period);
  const std::vector<std::string> hosts(job.members.hosts.begin(), job.members.hosts.end());
  for (std::size_t first = 0; first < hosts.size(); first += kHostsAtOnce) {
    std::map<std::string, const KnownDevice*> owners;
    std::set<std::string> devices;
    for (std::size_t i = first; i < std::min(hosts.size(), first + kHostsAtOnce); ++i) {
      for (const KnownDevice* device : devices_of(job, hosts[i]))
        owners.emplace(*devices.insert(device->id).first, device);
    }
    Ports ports;
    const auto read = [&](const std::set<std::string>& from, const std::map<PortKey, PortKey>* stands_for) {
      const std::uint64_t mask = bit_of(Counter::tx_bytes) | bit_of(Counter::rx_bytes);
      storage::for_each_series(history_, from, period, mask, [&](storage::Series& series) {
        const PortKey key{series.fabric, series.port};
        std::erase_if(series.flows, [&](const Flow& flow) {
          return flow.amounts.empty() || !flow.tells_of(job.starts, job.ends);
        });
        if (!series.flows.empty() && (!stands_for || stands_for->contains(key)))
          ports[stands_for ? stands_for->at(key) : key].add(std::move(series.flows), stands_for != nullptr);
      });
    };
    read(devices, nullptr);

    // What an adapter's own counters missed, its switch may have counted.
    std::map<PortKey, PortKey> wanting;
    std::set<std::string> switches;
    for (const std::string& device : devices) {
      for (auto [cable, last] = cables_.equal_range(device); cable != last; ++cable) {
        const Link& link = *cable->second;
        const bool is_a = link.wire.a.device == device;
        const PortKey own{link.wire.fabric, is_a ? link.wire.a : *link.wire.b};
        if (ports.contains(own) && is_exact(ports[own].flows(period), period)) continue;
        if (link.state == PortState::up && link.since < period.until) ports.try_emplace(own);
        const PortRef& far = is_a ? *link.wire.b : link.wire.a;
        wanting.emplace(PortKey{own.first, far}, own);
        switches.insert(far.device);
      }
    }
    read(switches, &wanting);

    Meters parts(period);
    for (auto& [key, witnesses] : ports) {
      const Ways port = witnesses.flows(period);
      const KnownDevice& owner = *owners.at(key.second.device);
      whole.add(Scope::fabric, name_of(key.first), port);
      if (joins_gpus(key.first)) parts.add(Scope::gpu, owner.id, port);
      if (is_inside_host(key.first)) continue;
      whole.add(Scope::network, "", port);
      parts.add(Scope::host, host_key(owner.host), port);
    }
    account.add(parts.account());
  }
  account.add(whole.account());
  return account;
}

void Accountant::extend(Account& account, const storage::Job& job, Time until) const {
  const Time rolled_until = storage::traffic_span(history_).rolled_until;
  const Time begins = storage::history_begins(history_).value_or(until);
  for (Time from = job.settled; from < until;) {
    // Before the history begins there is next to nothing, and rolled-up samples are few.
    const Time to = std::min(until, from < begins         ? begins
                                    : from < rolled_until ? std::min(from + 24 * kTimeAtOnce, rolled_until)
                                                          : from + kTimeAtOnce);
    account.add(account_of(job, {from, to}));
    from = to;
  }
}

void settle_jobs(const storage::Store& store, const View& view, Time until) {
  const std::vector<std::string> ids = storage::jobs_to_settle(store.history(), until);
  if (ids.empty()) return;
  const Accountant accountant(store.history(), view);
  for (const std::string& id : ids) {
    auto found = storage::find_account(store.history(), id);
    if (!found) continue;
    auto& [job, account] = *found;
    accountant.extend(account, job, std::min(job.ends, until));
    storage::settle_job(store, job, std::min(job.ends, until), account);
  }
}

}  // namespace fabscope::query
