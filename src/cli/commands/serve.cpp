#include <fmt/core.h>

#include <filesystem>

#include "base/error.h"
#include "base/log.h"
#include "base/ranges.h"
#include "probes/demo/demo.h"
#include "src/access/folder.h"
#include "src/cli/commands/commands.h"
#include "src/cli/terminal.h"
#include "src/client.h"
#include "src/saved_tables.h"
#include "src/server/alerts/links.h"
#include "src/server/server.h"
#include "src/signals.h"
#include "src/sources.h"

namespace fabscope {
namespace {

// The flags add receivers to the file's, and overrule the rest.
Config with_flags(Config config, const Options& options) {
  append(config.alerts.alertmanagers, options.alertmanagers);
  append(config.alerts.webhooks, options.webhooks);
  if (!options.remote_write.empty()) config.remote.write_url = options.remote_write;
  if (!options.remote_read.empty()) config.remote.read_url = options.remote_read;
  config.reports.every = options.report_every == "off"
                             ? Duration{0}
                             : duration_option("--report-every", options.report_every, config.reports.every);
  if (config.reports.every > Duration{0} && config.reports.every < std::chrono::seconds{1})
    throw Error("reports cannot be made more often than every second");
  return config;
}

ServerSettings settings_of(const Options& options, Duration usual_interval) {
  const std::string listen = options.listen.empty() ? kDefaultListen : options.listen;
  if (!web::is_loopback_address(listen)) {
    if (options.token_file.empty())
      throw Error(fmt::format("other machines can reach {}, so it needs --token-file FILE", listen));
    if (options.tls_certificate.empty()) log_warning("no --tls-cert: tokens cross the network in the clear");
  }
  std::vector<std::string> other_hosts = options.allowed_hosts;
  if (!options.url.empty()) other_hosts.push_back(host_in_url(options.url));
  return {.secret_files = secret_files_of(options),
          .other_hosts = std::move(other_hosts),
          .listen = listen,
          .url = options.url,
          .tls = {options.tls_certificate, options.tls_key},
          .db = options.db,
          .interval = duration_option("--interval", options.interval, usual_interval)};
}

void begin_with(std::vector<Input> files, Writer& writer) {
  const Writer::Applied applied = writer.apply(writer.admit(std::move(files)));
  log_events(applied.events);
  for (const std::string& source : applied.sources) writer.reserve(source);
}

}  // namespace

int serve(const Options& options) {
  hold_signals();
  ServerSettings settings = settings_of(with_setup_beside_config(options), std::chrono::seconds{30});
  Config config = with_flags(load_config(options.config), options);
  if (config.alerts.external_url.empty() && !web::is_loopback_address(settings.listen) &&
      is_open_to_others(settings.url))
    config.alerts.external_url = settings.url;
  const Sources sources(options, config);
  std::vector<SavedTables> tables;
  std::vector<Input> files = sources.read_files(&tables);
  settings.names = sources.names();
  settings.probes = sources.probes();

  Server server(std::move(settings), config);
  begin_with(std::move(files), server.writer());
  // Saved tables would soon be older than the live ones.
  if (sources.live_tables().read && !tables.empty())
    log_warning("saved forwarding tables are not used, since the live ones can be read");
  server.use_tables(sources.live_tables().read ? sources.live_tables()
                                               : reader_of(std::move(tables), server.writer().view(), {}));
  if (options.db.empty()) log_warning("no --db: the history is kept in memory, and lost on exit");
  server.run();
  return 0;
}

int demo(const Options& options) {
  hold_signals();
  ServerSettings settings = settings_of(options, std::chrono::seconds{5});
  const DemoCluster cluster(options.adapters, options.gpu_hosts, options.seed,
                            std::chrono::floor<std::chrono::seconds>(wall_clock()),
                            from_name<Fabric>(options.fabric).value());
  settings.probes = {{.name = "demo", .source = "demo", .collect = [&](const SweepControl&) {
                        return cluster.snapshot(wall_clock());
                      }}};
  Config config = load_config(options.config);
  config.alerts = {.labels = {{"simulated", "true"}}};  // the file's receivers are for the real fabric
  config.remote = {.series = {.labels = {{"simulated", "true"}}}};
  config.kubernetes.is_wanted = false;
  config = with_flags(std::move(config), options);
  if (std::error_code absent; std::filesystem::file_size(options.db, absent) > 0 && !absent &&
                              storage::History(options.db).latest().sources.size() > 0)
    throw Error("already holds a history, which simulated readings would spoil; give a new file")
        .in(options.db);

  Server server(std::move(settings), config);
  server.run([&](const std::stop_token& stop) {
    log_info(fmt::format("SIMULATED: a cluster of {} adapters, with a day of history", options.adapters));
    for (const Time time : cluster.history()) {
      if (stop.stop_requested()) return;
      Snapshot snapshot = cluster.snapshot(time);
      snapshot.interval = std::chrono::hours{2};  // its quiet hours have few samples, and no gaps
      server.writer().apply({{"the demo", std::move(snapshot)}});
    }
  });
  return 0;
}

}  // namespace fabscope
