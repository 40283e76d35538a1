#include "src/settings.h"

namespace fabscope::settings {
namespace {

Settings settings_of(infiniband::Options& options) {
  return {{"ports", &options.ports,
           "The local adapters or ports to sweep from; all by default. The flag is `--ib-port`"},
          {"m_key", &options.m_key,
           "The subnet's M_Key. Other users can see the flag `--m-key` in the process list"},
          {"smp_window", Whole{&options.smp_window, 1, 256},
           "The most SMPs in flight. They have no flow control, so switches may drop more"},
          {"counter_window", Whole{&options.counter_window, 1, 512}, "The most counter queries in flight"},
          {"per_node", Whole{&options.per_node, 1, 64}, "The most requests in flight at one node"},
          {"timeout", &options.timeout, "How long each request waits for its reply"},
          {"retries", Whole{&options.retries, 0, 10}, "How often a request is sent again"},
          {"walk_every", &options.walk_every, "How often a monitor discovers the fabric anew"}};
}

Settings settings_of(AlertSettings& alerts) {
  return {{"alertmanagers", Urls{&alerts.alertmanagers},
           "The URLs of Alertmanagers. `--alertmanager` adds to them"},
          {"webhooks", Urls{&alerts.webhooks}, "The URLs of webhooks. `--webhook` adds to them"},
          {"alertmanager_token_file", &alerts.alertmanager_token_file,
           "Holds a bearer token for the Alertmanagers"},
          {"webhook_token_file", &alerts.webhook_token_file, "Holds a bearer token for the webhooks"},
          {"ca_file", &alerts.ca_file, "The certificates to trust, in PEM; the system's by default"},
          {"labels", &alerts.labels, "Labels to add to each alert"},
          {"wait", DurationOrNone{&alerts.wait}, "How long an incident must last before its alert fires"},
          {"resend", &alerts.resend, "How often a firing alert is sent to Alertmanager again"},
          {"timeout", &alerts.timeout, "How long each delivery may take"}};
}

Settings settings_of(storage::TrafficLimits& traffic) {
  return {{"every_sample", &traffic.every_sample, "How long every sample is kept"},
          {"five_minutes", &traffic.five_minutes, "How long sums of five minutes are kept"},
          {"keep", &traffic.keep, "How long hourly sums are kept; never longer than the history"},
          {"max_size", Size{&traffic.max_bytes}, "The most room that traffic takes in the database"}};
}

Settings settings_of(RemoteSettings& remote) {
  return {{"write_url", Url{&remote.write_url}, "Where counters are sent. The flag is `--remote-write`"},
          {"read_url", Url{&remote.read_url, true},
           "The query API, or `\"off\"`; the same server's by default. The flag is `--remote-read`"},
          {"token_file", &remote.token_file, "Holds a bearer token for the store"},
          {"ca_file", &remote.ca_file, "The certificates to trust, in PEM; the system's by default"},
          {"timeout", &remote.timeout, "How long each request may take"},
          {"queue_size", Size{&remote.queue_bytes}, "How much may wait, compressed, while the store is away"},
          {"counters", CounterNames{&remote.series.counters}, "The counters to send; all by default"},
          {"labels", SeriesLabels{&remote.series.labels}, "Labels to add to each series"}};
}

Settings settings_of(ReportSchedule& reports) {
  return {{"every", DurationOrNone{&reports.every},
           "The period of the reports that are kept, or `\"off\"`. The flag is `--report-every`"},
          {"offset", DurationOrNone{&reports.offset}, "When periods end, counted from Monday 00:00 UTC"}};
}

}  // namespace

Settings thresholds_of(Limits& limits) {
  return {
      {"flap_downs", Whole{&limits.flap_downs}, "How many downs within `flap_window` are flapping"},
      {"flap_window", &limits.flap_window,
       "The window for those downs, and the quiet time that ends flapping"},
      {"flap_failed_after", &limits.flap_failed_after,
       "How long a flapping link is down before it has failed"},
      {"peer_links", Whole{&limits.peer_links}, "The smallest group of like links that are compared"},
      {"peer_share", Real{&limits.peer_share, 1}, "The share of that group that must be faster"},
      {"min_errors", Whole{&limits.min_errors},
       "The fewest new symbol or receive errors that can be a fault"},
      {"small_burst", Whole{&limits.small_burst, 0},
       "The most errors in one sample that do not drain a host"},
      {"short_window", &limits.short_window, "The window of `short_ber`"},
      {"short_ber", Real{&limits.short_ber, 1}, "The most errors a bit in that window, for HDR and later"},
      {"long_window", &limits.long_window, "The window of `long_ber`"},
      {"long_ber", Real{&limits.long_ber, 1}, "The most errors a bit in that window, for HDR and later"},
      {"legacy_ber", Real{&limits.legacy_ber, 1}, "The most errors a bit in either window, before HDR"},
      {"error_window", &limits.error_window,
       "The window of `recoveries`, `integrity_errors`, `uncorrected_errors` and `replays`"},
      {"recoveries", Whole{&limits.recoveries}, "How many link error recoveries are a fault"},
      {"integrity_errors", Whole{&limits.integrity_errors}, "How many link integrity errors are a fault"},
      {"uncorrected_errors", Whole{&limits.uncorrected_errors},
       "How many uncorrected errors, or falls to a lower rate, are a fault"},
      {"replays", Whole{&limits.replays}, "How many replays are a fault, except on PCIe"},
      {"pcie_replays_per_gt", Real{&limits.pcie_replays_per_gt},
       "The most replays or corrected errors a minute, for each GT/s of a PCIe link"},
      {"crc_per_second", Real{&limits.crc_per_second}, "The rate of CRC errors that is a fault"},
      {"corrected_per_minute", Real{&limits.corrected_per_minute},
       "The rate of corrected errors that is a fault, except on PCIe"},
      {"effective_ber", Real{&limits.effective_ber, 1},
       "The highest bit error rate after correction, where a driver reports one"},
      {"inactive_after", &limits.inactive_after, "How long a link may have signal and not be activated"},
      {"past_errors", Whole{&limits.past_errors},
       "How many errors at a first reading give the note `past_errors`"},
      {"past_downs", Whole{&limits.past_downs}, "How many downs at a first reading give that note"},
      {"congested_wait_per_second", Real{&limits.congested_wait_per_second},
       "The rate of waits, pause frames or CNPs that gives the note `congested`"},
      {"congested_discards", Whole{&limits.congested_discards},
       "How many discards in one sample give that note"},
      {"congested_hold", &limits.congested_hold, "How long that note stays"},
      {"action_grace", &limits.action_grace, "How long a link may take to come back after `fabscope port`"},
      {"reboot_grace", &limits.reboot_grace,
       "How long errors, a low rate and Init are excused after a reboot"},
      {"reboot_spread", &limits.reboot_spread,
       "How far apart links may drop and still have dropped together"},
      {"reboot_downs", Whole{&limits.reboot_downs}, "The most downs in one sample that a reboot can explain"},
      {"reboots", Whole{&limits.reboots}, "How many reboots within `reboot_window` are an incident"},
      {"reboot_window", &limits.reboot_window, "The window for those reboots"},
      {"missed_reports", Whole{&limits.missed_reports, 1, 1000},
       "After how many missed reports a source's links are `stale`"},
      {"recovering", &limits.recovering, "How long an incident stays `recovering`"},
      {"together_links", Whole{&limits.together_links, 2},
       "How many links of one part must go bad together to be one incident"},
      {"together_within", &limits.together_within, "The time within which they must do so"},
      {"outage_hosts", Whole{&limits.outage_hosts, 2},
       "How many hosts must go away together to be an outage"},
      {"repair_window", &limits.repair_window, "How long after a repair new trouble calls for a new cable"}};
}

std::map<std::string_view, Settings> sections_of(Config& config) {
  return {
      {"infiniband", settings_of(config.infiniband)},
      {"host",
       {{"deadline", &config.library_deadline, "How long one reading through NVML or Level Zero may take"}}},
      {"history", {{"keep", &config.keep, "How far back from the newest snapshot the history goes"}}},
      {"traffic", settings_of(config.traffic)},
      {"alerts", settings_of(config.alerts)},
      {"reports", settings_of(config.reports)},
      {"remote", settings_of(config.remote)}};
}

}  // namespace fabscope::settings
