#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <future>

#include "graph/error.h"
#include "graph/text.h"
#include "probes/demo/demo.h"
#include "probes/files/content.h"
#include "probes/files/reader.h"
#include "src/commands/commands.h"
#include "src/log.h"
#include "src/monitor.h"
#include "src/sources.h"
#include "src/terminal.h"
#include "web/api.h"
#include "web/guard.h"
#include "web/server.h"

namespace fabscope {
namespace {

// Rules count back from the newest snapshot, so one from next year would age everything at once.
constexpr Duration kFurthestAhead = std::chrono::hours{12};

web::Access access_of(const Options& options) {
  web::Access access{read_token(options), web::is_loopback_address(options.listen), options.allowed_hosts};
  if (!access.loopback && access.token.empty()) {
    throw Error(fmt::format("other machines can reach {}, so it needs --token-file FILE", options.listen));
  }
  return access;
}

web::Posted take_posted(Ledger& ledger, const NameMap& names, std::string body, const std::string& source) {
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
  const Ledger::Applied applied = ledger.apply(std::move(inputs));
  log_events(applied.events);
  posted.applied = applied.snapshots > 0;
  return posted;
}

// Must come before any thread starts, so that all inherit it and only sigwait sees these signals.
sigset_t hold_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return signals;
}

struct Service {
  web::Access access;
  std::string listen;
  NameMap names;
  Monitor monitor;
  std::function<void(const std::stop_token&)> before_first_sweep;
};

// Serves, and sweeps on another thread, until a signal comes or the sweeps cannot start.
int run_service(Service service, Ledger& ledger, const sigset_t& signals) {
  std::atomic<bool> ready = service.monitor.probes.empty();
  service.monitor.on_first_sweep = [&] { ready = true; };
  const web::Backend backend{.context = [&] { return ledger.context(wall_clock()); },
                             .ready = [&] { return ready.load(); },
                             .post_snapshot =
                                 [&](std::string body, const std::string& source) {
                                   return take_posted(ledger, service.names, std::move(body), source);
                                 },
                             .accept = [&](const std::string& link) { ledger.accept(link); }};
  const web::Server server(service.listen,
                           {[&](const web::Request& request) { return web::refuse(service.access, request); },
                            [&](web::Request request) { return web::respond(backend, std::move(request)); }});
  log_info(fmt::format("listening on {0}; try: fabscope status --server {0}", server.url()));

  std::stop_source stop;
  std::future<void> sweeps = std::async(std::launch::async, [&] {
    try {
      if (service.before_first_sweep) service.before_first_sweep(stop.get_token());
      run_monitor(service.monitor, ledger, stop.get_token());
    } catch (...) {
      kill(getpid(), SIGTERM);  // ends the wait below
      throw;
    }
  });
  int signal = 0;
  sigwait(&signals, &signal);
  stop.request_stop();
  sweeps.get();
  log_info("stopped");
  return 0;
}

Duration interval_of(const Options& options, const char* otherwise) {
  return duration_option("--interval", options.interval.empty() ? otherwise : options.interval);
}

}  // namespace

int serve(const Options& options) {
  const sigset_t signals = hold_signals();
  Service service{access_of(options), options.listen};
  const Config config = load_config(options.config);
  const Duration interval = interval_of(options, "30s");
  const Sources sources(options, config);
  std::vector<Input> files = sources.read_files();
  service.names = sources.names();
  service.monitor = {sources.probes(), interval, wall_clock};

  Ledger ledger(config, options.db);
  ledger.refuse_future(files, wall_clock());
  log_events(ledger.apply(std::move(files)).events);
  if (options.db.empty()) log_warning("no --db: the history is kept in memory, and lost on exit");
  return run_service(std::move(service), ledger, signals);
}

int demo(const Options& options) {
  const sigset_t signals = hold_signals();
  Service service{access_of(options), options.listen};
  const DemoCluster cluster(options.adapters, options.seed,
                            std::chrono::floor<std::chrono::seconds>(wall_clock()));
  const Probe probe{.name = "demo", .source = "demo", .collect = [&](const SweepControl&) {
                      return cluster.snapshot(wall_clock());
                    }};
  service.monitor = {{probe}, interval_of(options, "5s"), wall_clock};

  Ledger ledger(load_config(options.config), options.db);
  if (ledger.context({}).view.sources.size() > 0) {
    throw Error("already holds a history, which simulated readings would spoil; give a new file")
        .in(options.db);
  }
  service.before_first_sweep = [&](const std::stop_token& stop) {
    log_info(fmt::format("SIMULATED: a cluster of {} adapters, with a day of history", options.adapters));
    for (const Time time : cluster.history()) {
      if (!stop.stop_requested()) ledger.apply({{"the demo", cluster.snapshot(time)}});
    }
  };
  return run_service(std::move(service), ledger, signals);
}

}  // namespace fabscope
