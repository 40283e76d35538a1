#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "graph/error.h"
#include "graph/text.h"
#include "probes/demo/demo.h"
#include "probes/files/content.h"
#include "probes/files/reader.h"
#include "src/alerts/alerter.h"
#include "src/commands/commands.h"
#include "src/ledger.h"
#include "src/log.h"
#include "src/monitor.h"
#include "src/remote/exporter.h"
#include "src/remote/reader.h"
#include "src/reporter.h"
#include "src/scheduling.h"
#include "src/signals.h"
#include "src/sources.h"
#include "src/terminal.h"
#include "storage/silences.h"
#include "web/api.h"
#include "web/guard.h"
#include "web/server.h"

namespace fabscope {
namespace {

// Rules count back from the newest snapshot, so one from next year would age everything at once.
constexpr Duration kFurthestAhead = std::chrono::hours{12};

web::Access access_of(const Options& options) {
  web::Access access{read_token(options.token_file), read_token(options.agent_token_file),
                     web::is_loopback_address(options.listen), options.allowed_hosts};
  if (!access.loopback && access.token.empty()) {
    throw Error(fmt::format("other machines can reach {}, so it needs --token-file FILE", options.listen));
  }
  if (!access.token.empty() && access.token == access.agent_token)
    throw Error("--agent-token-file must hold another token than --token-file");
  if (!access.loopback && options.tls_certificate.empty())
    log_warning("no --tls-cert: tokens cross the network in the clear");
  return access;
}

// Writes what a step changed to the log, briefly.
void log_events(const std::vector<Event>& events) {
  constexpr std::size_t kMostLogged = 10;
  // Incidents come last, and say the most.
  const std::size_t skipped = events.size() - std::min(events.size(), kMostLogged);
  if (skipped > 0) log_info(fmt::format("{} events are not logged here; see fabscope events", skipped));
  for (std::size_t i = skipped; i < events.size(); ++i) log_info(events[i].text);
}

web::Posted take_posted(Ledger& ledger, const NameMap& names, std::string body, const std::string& source,
                        const std::string& watch) {
  Reading reading;
  try {
    reading = read_saved(unpack_text(std::move(body), web::kMaxBodyBytes));
  } catch (const Error& error) {
    throw error.in("the body");
  }
  Snapshot& snapshot = reading.snapshot;
  if (!reading.has_time) snapshot.time = wall_clock();
  if (!trim(source).empty()) snapshot.source = trim(source);
  if (snapshot.time > wall_clock() + kFurthestAhead) {
    throw Error(
        fmt::format("the snapshot's time, {}, is more than {} in the future: check the sender's clock",
                    format_time(snapshot.time), format_duration(kFurthestAhead)));
  }
  apply_name_map(names, snapshot);
  web::Posted posted{printable(snapshot.source), snapshot.time};
  std::vector<Input> inputs;
  inputs.push_back({"the body", std::move(snapshot)});
  ledger.refuse_future(inputs, wall_clock());
  if (watch.empty()) {
    const Ledger::Applied applied = ledger.apply(std::move(inputs));
    log_events(applied.events);
    posted.applied = applied.snapshots > 0;
  } else {
    posted.applied = ledger.take_sample(watch, std::move(inputs.front().snapshot));
  }
  posted.orders = ledger.orders(posted.source);
  return posted;
}

// The flags add receivers to the file's, and overrule the rest.
Config with_flags(Config config, const Options& options) {
  for (const std::string& url : options.alertmanagers) config.alerts.alertmanagers.push_back(url);
  for (const std::string& url : options.webhooks) config.alerts.webhooks.push_back(url);
  if (!options.remote_write.empty()) config.remote.write_url = options.remote_write;
  if (!options.remote_read.empty()) config.remote.read_url = options.remote_read;
  if (!options.report_every.empty()) {
    config.reports.every =
        options.report_every == "off" ? Duration{0} : duration_option("--report-every", options.report_every);
  }
  if (config.reports.every > Duration{0} && config.reports.every < std::chrono::seconds{1})
    throw Error("reports cannot be made more often than every second");
  return config;
}

// The sweeps' part of the metrics, which one thread writes and any may read.
class SweepLog {
 public:
  void swept(const Probe& probe, Duration duration) {
    const std::lock_guard lock(mutex_);
    vitals_.sweeps[probe.name] = duration;
  }

  void recorded(bool whole, Duration duration) {
    const std::lock_guard lock(mutex_);
    ++(whole ? vitals_.sweeps_recorded : vitals_.sweeps_lost);
    vitals_.recording = duration;
  }

  web::Vitals vitals() const {
    const std::lock_guard lock(mutex_);
    return vitals_;
  }

 private:
  mutable std::mutex mutex_;
  web::Vitals vitals_;
};

// What the server tells, and asks, beside its clients.
struct Peers {
  explicit Peers(const Config& config) : alerter(config), remote(remote_reader(config.remote)) {
    if (!config.remote.write_url.empty()) exporter.emplace(config.remote);
  }
  void attach(Ledger& ledger) {
    if (exporter)
      ledger.observe(
          [this](const Snapshot& snapshot, const Snapshot* before) { exporter->add(snapshot, before); });
  }

  Alerter alerter;
  std::optional<storage::RemoteReader> remote;
  std::optional<Exporter> exporter;
};

query::Context context_of(const Ledger& ledger, const Peers& peers) {
  using Code = query::ServerProblem::Code;
  query::Context context = ledger.context(wall_clock());
  context.remote = peers.remote ? &*peers.remote : nullptr;
  if (const Duration error = clock_error(); error != Duration{0}) {
    context.problems.push_back(
        {Code::clock,
         fmt::format("the system's clock has stepped, and is {} {} the times used here, which close in on it "
                     "slowly{}",
                     format_duration(std::chrono::abs(error)), error > Duration{0} ? "ahead of" : "behind",
                     error > Duration{0} ? "; if it is right now, restart the server" : "")});
  }
  if (std::string trouble = peers.exporter ? peers.exporter->trouble() : ""; !trouble.empty())
    context.problems.push_back({Code::remote_write, std::move(trouble)});
  return context;
}

// A clock that was set back while no server ran would have every snapshot refused as old.
Time last_live_report(const View& view) {
  Time last;
  view.sources.for_each([&](const Source& source) {
    if (source.silent_after) last = std::max(last, source.time + Duration{1});
  });
  return last;
}

// A server cannot tell a long pause from a clock that is wrong as it starts, so neither may age the history
// out.
Config sparing_the_history(Config config, const std::string& db) {
  constexpr Duration kLongPause = std::chrono::days{30};
  try {
    const auto last = storage::History(db).reports({.limit = 1}, std::nullopt);
    if (last.empty() || !last.front().value.silent_after) return config;
    const Time time = last.front().value.time;
    const Duration gap = std::chrono::abs(wall_clock() - time);
    if (gap <= kLongPause) return config;
    log_warning(
        fmt::format("the clock is {} from the last report, of {}; until the next start, the history is kept "
                    "that much longer",
                    format_duration(gap), format_time(time)));
    storage::TrafficLimits& traffic = config.traffic;
    for (Duration* kept : {&config.keep, &traffic.every_sample, &traffic.five_minutes, &traffic.keep})
      *kept += gap;
  } catch (const Error&) {
    // There is none yet, or the ledger will say what is wrong with it.
  }
  return config;
}

struct Service {
  web::Access access;
  std::string listen;
  web::Tls tls;
  NameMap names;
  Monitor monitor;
  std::function<void(const std::stop_token&)> before_first_sweep;
};

query::Editor editor_of(Ledger& ledger, const Monitor& monitor) {
  query::Editor editor = ledger.editor();
  editor.watches_changed = [load = editor.watches_changed, &monitor] {
    load();
    monitor.doorbell->ring();
  };
  editor.sweep = [&ledger, &monitor] {
    if (monitor.probes.empty())
      throw Error("this server has no probe of its own, and agents report at their own pace",
                  Error::Cause::conflict);
    const Time asked = wall_clock();
    monitor.doorbell->ask_for_sweep();
    const View view = ledger.context({}).view;
    std::vector<std::string> swept;
    for (const Probe& probe : monitor.probes) {
      if (const Source* source = view.sources.find(probe.source); source && source->time >= asked)
        swept.push_back(probe.source);
    }
    if (swept.empty())
      throw Error("the sweep was not recorded; see the server's log", Error::Cause::unavailable);
    return swept;
  };
  return editor;
}

// Serves, and sweeps on another thread, until a signal comes or the sweeps cannot start.
int run_service(Service service, Ledger& ledger, Peers& peers, const ReportSchedule& schedule) {
  Alerter& alerter = peers.alerter;
  Supervisor supervisor;
  service.monitor.supervisor = &supervisor;
  std::atomic<bool> ready = service.monitor.probes.empty();
  SweepLog sweeps;
  Doorbell doorbell;
  service.monitor.doorbell = &doorbell;
  attach(service.monitor, ledger);
  service.monitor.timed = [&](const Probe& probe, Duration duration) { sweeps.swept(probe, duration); };
  service.monitor.deliver = [&](std::vector<Input> inputs, bool was_asked) {
    if (!ready && ledger.context({}).view.sources.size() == 0) require_hardware(inputs);
    const auto began = std::chrono::steady_clock::now();
    bool whole = false;
    try {
      log_events(ledger.apply(std::move(inputs), was_asked).events);
      whole = true;
    } catch (const Error& error) {
      log_warning(fmt::format("a sweep was not recorded: {}", error.what()));
    }
    if (!service.monitor.probes.empty())
      sweeps.recorded(whole, std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - began));
    if (whole) ready = true;
  };
  web::Backend backend;
  backend.context = [&] { return context_of(ledger, peers); };
  backend.ready = [&] { return ready.load(); };
  backend.vitals = [&] {
    web::Vitals vitals = sweeps.vitals();
    vitals.receivers = alerter.vitals(ledger);
    if (peers.exporter) vitals.remote = peers.exporter->vitals();
    return vitals;
  };
  backend.post_snapshot = [&](std::string body, const std::string& source, const std::string& watch) {
    return take_posted(ledger, service.names, std::move(body), source, watch);
  };
  backend.editor = editor_of(ledger, service.monitor);
  backend.accept = [&](const std::string& link) { ledger.accept(link); };
  backend.forget = [&](const Gone& thing) {
    Changes changes = ledger.forget(thing, wall_clock());
    log_events(changes.events);
    return changes;
  };
  backend.add_silence = [&](const Silence& silence) { return storage::add_silence(ledger.store(), silence); };
  backend.end_silence = [&](std::int64_t id) { storage::end_silence(ledger.store(), id, wall_clock()); };
  const web::Server server(
      service.listen, service.tls,
      {[&](const web::Request& request) { return web::refuse(service.access, request); },
       [&](web::Request request) { return web::respond(backend, std::move(request)); }, wall_clock});
  log_info(fmt::format("listening on {0}; try: fabscope status --server {0}{1}", server.url(),
                       service.access.token.empty() ? "" : " --token-file FILE"));

  run_until_signal([&](const std::stop_token& stop) {
    const std::jthread exports([&](const std::stop_token& own) {
      if (peers.exporter) peers.exporter->run(own);
    });
    if (service.before_first_sweep) service.before_first_sweep(stop);
    const std::jthread alerts([&](const std::stop_token& own) { alerter.run(ledger, own); });
    const std::jthread reports([&](const std::stop_token& own) { run_reporter(ledger, schedule, own); });
    const std::jthread upkeep([&](const std::stop_token& own) { run_upkeep(ledger, own); });
    const std::stop_callback release(stop, [&] { doorbell.close(); });
    schedule_as_batch();  // this thread alone: answers must not wait for their turn
    run_monitor(service.monitor, stop);
  });
  log_info("stopped");
  return 0;
}

Duration interval_of(const Options& options, const char* otherwise) {
  return duration_option("--interval", options.interval.empty() ? otherwise : options.interval);
}

}  // namespace

int serve(const Options& options) {
  hold_signals();
  Service service{access_of(options), options.listen, {options.tls_certificate, options.tls_key}};
  const Config config = with_flags(load_config(options.config), options);
  Peers peers(config);
  const Duration interval = interval_of(options, "30s");
  const Sources sources(options, config);
  std::vector<Input> files = sources.read_files();
  service.names = sources.names();
  service.monitor = {sources.probes(), interval, wall_clock};

  Ledger ledger(sparing_the_history(config, options.db), options.db);
  steady_the_clock(last_live_report(ledger.context({}).view));
  peers.attach(ledger);
  ledger.refuse_future(files, wall_clock());
  log_events(ledger.apply(std::move(files)).events);
  if (options.db.empty()) log_warning("no --db: the history is kept in memory, and lost on exit");
  return run_service(std::move(service), ledger, peers, config.reports);
}

int demo(const Options& options) {
  hold_signals();
  Service service{access_of(options), options.listen, {options.tls_certificate, options.tls_key}};
  const DemoCluster cluster(options.adapters, options.gpu_hosts, options.seed,
                            std::chrono::floor<std::chrono::seconds>(wall_clock()));
  const Probe probe{.name = "demo", .source = "demo", .collect = [&](const SweepControl&) {
                      return cluster.snapshot(wall_clock());
                    }};
  service.monitor = {{probe}, interval_of(options, "5s"), wall_clock};

  Config config = load_config(options.config);
  config.alerts = {.labels = {{"simulated", "true"}}};  // the file's receivers are for the real fabric
  config.remote = {.series = {.labels = {{"simulated", "true"}}}};
  config = with_flags(std::move(config), options);
  Peers peers(config);
  Ledger ledger(config, options.db);
  steady_the_clock(last_live_report(ledger.context({}).view));
  peers.attach(ledger);
  if (ledger.context({}).view.sources.size() > 0) {
    throw Error("already holds a history, which simulated readings would spoil; give a new file")
        .in(options.db);
  }
  service.before_first_sweep = [&](const std::stop_token& stop) {
    log_info(fmt::format("SIMULATED: a cluster of {} adapters, with a day of history", options.adapters));
    for (const Time time : cluster.history()) {
      if (stop.stop_requested()) return;
      Snapshot snapshot = cluster.snapshot(time);
      snapshot.interval = std::chrono::hours{2};  // its quiet hours have few samples, and no gaps
      ledger.apply({{"the demo", std::move(snapshot)}});
    }
  };
  return run_service(std::move(service), ledger, peers, config.reports);
}

}  // namespace fabscope
