#pragma once

#include <array>
#include <chrono>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "health/thresholds.h"
#include "probes/infiniband/probe.h"
#include "probes/snmp/options.h"
#include "query/kubernetes/rules.h"
#include "storage/records/settings.h"
#include "storage/remote/series.h"
#include "storage/traffic/traffic.h"

namespace fabscope {

// Reports cover the time from one multiple of `every` to the next, counted from `offset` after a Monday's
// midnight in UTC.
struct ReportSchedule {
  Duration every = std::chrono::days{1};  // zero for none
  Duration offset{0};
};

struct AlertSettings {
  std::vector<std::string> alertmanagers;
  std::vector<std::string> webhooks;
  std::vector<std::string> slack_webhooks;
  std::string external_url;  // of the web page; with none, alerts have no link
  std::string alertmanager_token_file;
  std::string webhook_token_file;
  std::string ca_file;
  std::map<std::string, std::string> labels;
  Duration wait{0};
  Duration resend = std::chrono::minutes{1};
  Duration timeout = std::chrono::seconds{10};
};

struct RemoteSettings {
  std::string write_url;
  std::string read_url;  // by default that of the same server; "off" for none
  std::string token_file;
  std::string ca_file;
  Duration timeout = std::chrono::seconds{10};
  std::uint64_t queue_bytes = std::uint64_t{128} << 20;
  storage::RemoteSeries series;
};

struct KubernetesSettings {
  bool is_wanted = false;  // the file has the section, even if that is empty
  std::string url;         // with none, it is the cluster of the pod that this runs in
  std::string token_file;
  std::string ca_file;
  std::string node_selector;
  query::kubernetes::NodeRules rules;
  std::string on_stop = "unknown";
  Duration resync = std::chrono::minutes{1};
  Duration heartbeat = std::chrono::minutes{5};
  Duration timeout = std::chrono::seconds{30};
  int requests_per_second = 50;
};

struct SiteSettings {
  static constexpr const char* kOff = "off";

  std::string name;
  std::string places = kOff;                              // a file
  std::array<std::string, 3> patterns{kOff, kOff, kOff};  // for the pod, the row and the rack
};

struct Config {
  SiteSettings site;
  Thresholds thresholds;
  infiniband::Options infiniband;
  snmp::Options snmp;
  Duration library_deadline = std::chrono::seconds{15};
  Duration keep = std::chrono::days{400};
  storage::TrafficLimits traffic;
  AlertSettings alerts;
  ReportSchedule reports;
  RemoteSettings remote;
  KubernetesSettings kubernetes;
  storage::Settings stated;  // those of the file's keys that a history keeps: site, retention and thresholds
};

// Reads TOML; docs/reference/settings.md lists the keys. Throws Error with the line of an unknown key or a
// bad value.
Config parse_config(std::string_view text);

// The configuration with what a history keeps beneath it: a key that it does not state has its kept value.
// `stated` then has both.
Config over(Config config, storage::Settings kept);

// Which server a client asks, and with what.
struct ClientSettings {
  std::string server;
  std::string token_file;
  std::string ca_file;
};
ClientSettings load_client_settings(const std::string& path);

// The defaults if `path` is empty.
Config load_config(const std::string& path);

}  // namespace fabscope
