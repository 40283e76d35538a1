#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "api/agent.h"
#include "health/view.h"
#include "probes/probe.h"
#include "src/files.h"
#include "src/server/sweep_trigger.h"
#include "src/systemd_notifier.h"

namespace fabscope {

class Writer;

struct Monitor {
  std::vector<Probe> probes;
  Duration interval;
  std::function<Time()> clock;
  std::function<void(std::vector<Input>, bool was_asked)> deliver;
  bool jitter = false;  // for the many that were started at once
  std::function<std::vector<api::WatchOrder>(const std::string& source)> orders;
  std::function<void(const std::string& watch, Snapshot)> deliver_sample;
  // The rest may be empty.
  std::function<void(const Probe&, Duration)> timed;
  std::function<std::set<PortRef>()> suspects;
  SweepTrigger* trigger = nullptr;
  SystemdNotifier* notifier = nullptr;
  // With this the probes listen for changes between sweeps. It is called from their threads, also during one.
  std::function<void(Input)> deliver_partial;
};

// Gives the monitor a writer's suspects and watches.
void attach(Monitor& monitor, Writer& writer);

// Lets the probes go on from what a history has.
void resume(const std::vector<Probe>& probes, const View& view);

// The ends of the cables that are bad, or were until lately.
std::set<PortRef> suspect_ports(const View& view);

// Throws Error if the latest look of one of these sources found nothing, or could not be taken.
void require_sight(const View& view, const std::vector<std::string>& sources);

// Sweeps once in each interval and samples for watches in between, one thing at a time, until it is stopped.
// A probe that fails in the first sweep throws Error, since that is a mistake in the set-up. Later, a failure
// is a blind snapshot.
void run_monitor(const Monitor& monitor, const std::stop_token& stop);

// Tidies the writer now and then, until it is stopped.
void run_upkeep(Writer& writer, const std::stop_token& stop);

}  // namespace fabscope
