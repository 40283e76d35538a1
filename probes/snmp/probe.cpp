#include "probes/snmp/probe.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <numeric>

#include "base/error.h"
#include "base/ranges.h"
#include "base/timer.h"
#include "probes/ethernet/far_ends.h"
#include "probes/snmp/poller.h"
#include "probes/snmp/reading.h"
#include "probes/snmp/roster.h"
#include "probes/snmp/traps.h"

namespace fabscope::snmp {
namespace {

using ethernet::SwitchReading;

Instant now() { return Instant::clock::now(); }

const std::vector<Table> kStateTables{Table::system, Table::interfaces};
const std::vector<Table> kTrafficTables{Table::system, Table::interfaces, Table::counters,
                                        Table::frame_errors, Table::pauses};

// Two addresses of one switch give one reading. Two switches with one id cannot both be in a graph.
void drop_repeats(std::vector<SwitchReading>& readings) {
  std::map<Interned, Interned> names;
  for (SwitchReading& reading : readings) {
    const Device& device = reading.device;
    const auto [first, is_new] = names.emplace(device.id, device.name);
    if (is_new || device.id.empty()) continue;
    if (first->second == device.name) {
      reading = {};
    } else {
      reading = {.failures = {{kSwitchUnread, fmt::format("switch {} has the chassis id of {}, {}",
                                                          device.name, first->second, device.id)}}};
    }
  }
}

// Sweeps and samples come from one thread. The listener has another, and only looks at the roster.
class Fleet {
 public:
  Fleet(Options options, SecretReader read_secret)
      : options_(std::move(options)),
        read_secret_(std::move(read_secret)),
        roster_(options_.groups),
        credentials_(options_.groups.size()) {}

  Snapshot sweep(const SweepControl& control) {
    if (!options_.names_a_switch())
      throw Error(
          "probe snmp has no switch to ask: list them as switches under [snmp], in the file of --config");
    std::unique_lock lock(mutex_);
    renew_credentials();
    std::vector<Failure> failures;
    try {
      if (control.listens && !traps_ && !options_.trap_listen.empty())
        traps_ = std::make_shared<TrapSocket>(options_.trap_listen);
    } catch (const Error& error) {
      failures.push_back({"traps_unheard", error.what()});
    }
    roster_.expire(now());
    const std::set<const Target*> with_modules = due_for_modules(control);
    std::vector<bool> wants_modules =
        mapped(roster_.targets(), [&](const Target& target) { return with_modules.contains(&target); });
    std::vector<SwitchReading> readings;
    std::set<std::string> beyond;
    while (readings.size() < roster_.targets().size() && !control.stop.stop_requested()) {
      wants_modules.resize(roster_.targets().size(), !control.routine);
      poll_the_rest(readings, wants_modules, control, lock);
      know_silent_switches(readings);
      if (roster_.discovers()) beyond = roster_.discover(readings, now());
    }
    if (!beyond.empty()) {
      failures.push_back(
          {ethernet::kNotAsked,
           fmt::format(
               "{} no address within the ranges, and so {} not asked: {}{}",
               beyond.size() == 1 ? "a neighbouring switch announces" : "neighbouring switches announce",
               beyond.size() == 1 ? "is" : "are", *beyond.begin(),
               beyond.size() > 1 ? fmt::format(" and {} more", beyond.size() - 1) : "")});
    }
    drop_repeats(readings);
    Snapshot snapshot = ethernet::join_switches(std::move(readings));
    append(snapshot.failures, failures);
    // With no device at all, the source is blind, which says more.
    for (const Target& target : roster_.targets()) {
      if (target.refuses && !target.last.id.empty() && !snapshot.devices.empty())
        snapshot.devices.push_back(
            {.id = target.last.id, .kind = Kind::network_switch, .name = target.last.name});
    }
    if (has_heard_a_trap_) snapshot.events = EventWay::subscription;
    return snapshot;
  }

  void resume(const Snapshot& last) {
    const std::lock_guard lock(mutex_);
    roster_.resume(last, now());
  }

  Snapshot sample(const std::set<std::string>& devices, const SweepControl& control) {
    const auto is_wanted = [&](const Target& target) { return devices.contains(target.last.id); };
    Snapshot snapshot;
    reread(is_wanted, kTrafficTables, control.stop,
           [&](const Target&, Device device) { snapshot.devices.push_back(std::move(device)); });
    return snapshot;
  }

  void listen(const Listener& listener) {
    TrapSchedule schedule;
    for (Timer timer; !listener.stop.stop_requested();) {
      std::unique_lock lock(mutex_);
      const std::shared_ptr<const TrapSocket> traps = traps_;
      lock.unlock();
      if (!traps) {
        timer.wait(Duration{100}, listener.stop);
        continue;
      }
      std::set<std::string> senders = traps->senders();
      lock.lock();
      // A switch that refuses a request may send a trap to say so.
      std::erase_if(senders, [&](const std::string& address) {
        return std::ranges::none_of(roster_.targets(), [&](const Target& target) {
          return target.answers && target.address == address;
        });
      });
      lock.unlock();
      if (!senders.empty()) has_heard_a_trap_ = true;
      const Instant begun = now();
      const std::set<std::string> due = schedule.take(senders, begun);
      if (due.empty()) continue;
      const Time time = listener.clock();
      reread([&](const Target& target) { return due.contains(target.address); }, kStateTables, listener.stop,
             [&](const Target& target, Device device) {
               report_changes(target, std::move(device), time, listener);
             });
      schedule.rest(due, begun, now());
    }
  }

 private:
  // A port that has lost its signal is news at once. One that has come up may lead elsewhere now, which takes
  // a sweep to tell.
  static void report_changes(const Target& target, Device device, Time time, const Listener& listener) {
    std::erase_if(device.ports, [&](const Port& port) {
      return (port.state == PortState::up) == target.ports_up.contains(port.port);
    });
    if (!device.ports.empty()) listener.sweep_soon();
    std::erase_if(device.ports, [](const Port& port) { return port.state == PortState::up; });
    if (!device.ports.empty()) listener.deliver({.time = time, .devices = {std::move(device)}});
  }

  // A file that cannot be read for a moment leaves the secret as it was.
  void renew_credentials() {
    std::string first;
    for (std::size_t i = 0; i < credentials_.size(); ++i) {
      const Group& group = options_.groups[i];
      if (group.switches.empty() && group.ranges.empty()) continue;
      try {
        const Secrets secrets{read_secret_(group.community_file), read_secret_(group.auth_file),
                              read_secret_(group.privacy_file)};
        if (!credentials_[i] || credentials_[i]->secrets() != secrets)
          credentials_[i] = std::make_shared<Credential>(group, secrets);
      } catch (const Error& error) {
        without_credential_[i] = fmt::format("[{}]: {}", group.name, error.what());
        if (first.empty()) first = without_credential_[i];
      }
    }
    if (std::ranges::count(credentials_, nullptr) == std::ssize(credentials_)) throw Error(first);
  }

  // A switch takes longer over its modules than over all else, so a monitor reads those of a few in each
  // sweep.
  std::set<const Target*> due_for_modules(const SweepControl& control) {
    constexpr std::size_t kFewest = 16;
    constexpr std::chrono::minutes kSuspectsEvery{1};
    std::set<Interned> suspects;
    for (const PortRef& port : control.suspects) suspects.insert(port.device);
    std::vector<const Target*> due;
    for (const Target& target : roster_.targets()) {
      const Duration every = suspects.contains(target.last.id)
                                 ? std::min<Duration>(kSuspectsEvery, options_.modules_every)
                                 : options_.modules_every;
      if (!control.routine || !target.modules_read || now() - *target.modules_read >= every)
        due.push_back(&target);
    }
    sort_by(due, [&](const Target* target) {
      return std::pair(!suspects.contains(target->last.id), target->modules_read);
    });
    if (control.routine) due.resize(std::min(due.size(), std::max(kFewest, roster_.targets().size() / 10)));
    return {due.begin(), due.end()};
  }

  std::vector<Table> tables_for(bool with_modules) const {
    std::vector<Table> tables = kTrafficTables;
    append(tables, std::array{Table::local_ports, Table::neighbours});
    if (roster_.discovers()) tables.push_back(Table::addresses);
    if (with_modules) append(tables, std::array{Table::entities, Table::sensors});
    return tables;
  }

  // Gives `readings` one for each target that has none yet.
  void poll_the_rest(std::vector<SwitchReading>& readings, const std::vector<bool>& wants_modules,
                     const SweepControl& control, std::unique_lock<std::mutex>& lock) {
    std::vector<Target>& targets = roster_.targets();
    std::vector<std::size_t> order(targets.size() - readings.size());
    std::iota(order.begin(), order.end(), readings.size());
    readings.resize(targets.size());
    // The silent ones go first, so that the others are read while those are waited for.
    sort_by(order, [&](std::size_t i) { return targets[i].answers; });
    lock.unlock();
    std::string outage;
    std::erase_if(order, [&](std::size_t i) {
      const std::string why = control.stop.stop_requested() ? "was not asked" : prepare(targets[i], outage);
      if (!why.empty()) {
        readings[i].failures.push_back({kSwitchUnread, fmt::format("switch {} {}", targets[i].label(), why),
                                        targets[i].last.id, targets[i].endpoint.text()});
      }
      return !why.empty();
    });
    const std::vector<Errand> errands =
        mapped(order, [&](std::size_t i) { return errand_to(targets[i], tables_for(wants_modules[i])); });
    std::size_t done = 0;
    walk_switches(errands, options_.pace, control.stop, [&](std::size_t number, const Walk& walk) {
      const std::size_t i = order[number];
      readings[i] = read_switch(walk, targets[i].label());
      if (control.progress) control.progress("switches", ++done);
      const std::lock_guard own(mutex_);
      remember(targets[i], readings[i], wants_modules[i]);
      targets[i].refuses = walk.has_replied && !targets[i].answers;
    });
    lock.lock();
  }

  // Says why it cannot be asked, if so. A name is looked up again for as long as its switch is silent, since
  // it may have moved; but once the name servers have not answered, they are not waited for again.
  std::string prepare(Target& target, std::string& outage) {
    if (!credentials_[target.group]) return "has no credential in " + without_credential_.at(target.group);
    std::string why = outage;
    try {
      if (!target.answers && (outage.empty() || is_address(target.endpoint.host))) {
        std::string address = resolve(target.endpoint.host);
        const std::lock_guard lock(mutex_);
        target.address = std::move(address);
      }
    } catch (const Error& error) {
      why = error.what();
      if (error.cause() == Error::Cause::unavailable) outage = why;
    }
    return target.address.empty() ? "has no address: " + why : "";
  }

  Errand errand_to(const Target& target, const std::vector<Table>& tables) const {
    return {{target.address, target.endpoint.port}, credentials_[target.group], tables};
  }

  static void remember(Target& target, SwitchReading& reading, bool with_modules) {
    Device& device = reading.device;
    if (with_modules) target.modules_read = now();
    target.answers = !device.id.empty();
    if (!target.answers) {
      for (Failure& failure : reading.failures)
        failure = {failure.code, failure.text, target.last.id, target.endpoint.text()};
      return;
    }
    device.details.push_back({ethernet::kAskedAt, target.endpoint.text()});
    // These come with the modules.
    if (device.model.empty() && device.id == target.last.id) {
      device.model = target.last.model;
      for (const Detail& detail : target.last.details) {
        if (detail.name.str() == "serial" || detail.name.str() == "firmware")
          device.details.push_back(detail);
      }
    }
    target.last = {.id = device.id, .name = device.name, .model = device.model, .details = device.details};
    target.known_at = now();
    target.ports_up.clear();
    for (const Port& port : device.ports) {
      if (port.state == PortState::up) target.ports_up.insert(port.port);
    }
  }

  // One that runs Linux may announce itself as a host would, and must not become one when it falls silent.
  void know_silent_switches(std::vector<SwitchReading>& readings) {
    std::set<std::string> ids;
    for (const Target& target : roster_.targets()) ids.insert(target.last.id);
    for (SwitchReading& reading : readings) {
      for (ethernet::Neighbour& neighbour : reading.neighbours)
        neighbour.is_station &= !ids.contains(ethernet::chassis_id(neighbour.chassis_id));
    }
  }

  void reread(const std::function<bool(const Target&)>& is_wanted, const std::vector<Table>& tables,
              const std::stop_token& stop, const std::function<void(const Target&, Device)>& take) {
    std::vector<Target> targets;
    std::unique_lock lock(mutex_);
    std::ranges::copy_if(roster_.targets(), std::back_inserter(targets), is_wanted);
    const auto errands = mapped(targets, [&](const Target& target) { return errand_to(target, tables); });
    lock.unlock();
    walk_switches(errands, options_.pace, stop, [&](std::size_t i, const Walk& walk) {
      Device device = read_switch(walk, targets[i].label()).device;
      if (!device.id.empty()) take(targets[i], std::move(device));
    });
  }

  const Options options_;
  const SecretReader read_secret_;
  std::map<std::size_t, std::string> without_credential_;  // why, by group
  std::atomic<bool> has_heard_a_trap_ = false;
  std::mutex mutex_;  // for all that follows
  Roster roster_;
  std::vector<std::shared_ptr<const Credential>> credentials_;  // by group
  std::shared_ptr<const TrapSocket> traps_;
};

}  // namespace

Probe make_probe(Options options, SecretReader read_secret) {
  const bool hears_traps = !options.trap_listen.empty();
  const auto fleet = std::make_shared<Fleet>(std::move(options), std::move(read_secret));
  Probe probe{.name = "snmp", .source = "snmp"};
  probe.collect = [fleet](const SweepControl& control) { return fleet->sweep(control); };
  probe.resume = [fleet](const Snapshot& last) { fleet->resume(last); };
  probe.sample = [fleet](const std::set<std::string>& devices, const SweepControl& control) {
    return fleet->sample(devices, control);
  };
  if (hears_traps) probe.listen = [fleet](const Listener& listener) { fleet->listen(listener); };
  return probe;
}

}  // namespace fabscope::snmp
