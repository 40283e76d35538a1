#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace fabscope {

inline constexpr const char* kDefaultListen = "127.0.0.1:9780";

// The command line as it was typed; an empty string was not given.
struct Options {
  // Where snapshots come from.
  std::vector<std::string> probes;
  std::vector<std::string> files;
  std::vector<std::string> operand_files;  // those given by place, without --from
  bool files_in_turn = false;  // each replaces the one before, even if they show different subnets
  std::vector<std::string> ports;
  bool local = false;
  std::string sysroot;
  std::string host;
  std::vector<std::string> interfaces;
  std::string name_map;
  std::string source;
  std::string time;
  std::string watch;
  std::string config;
  bool cables = false;
  bool anonymize = false;

  // Where the history is.
  std::string db;
  std::string server;
  std::string token_file;
  std::string ca_file;
  bool has_history() const { return !db.empty() || !server.empty(); }

  // What to ask, and how to print it.
  std::string thing;
  std::map<std::string, std::string> parameters;
  std::string upload;
  std::string format;
  bool all = false;

  // What to do to ports.
  std::vector<std::string> things;
  std::string reason;
  std::string counter;
  std::string units;
  std::string packets;
  bool keep_count = false;
  bool yes = false;
  bool force = false;
  bool off = false;

  // The service.
  std::string listen;
  std::string url;  // by which others reach it
  std::string interval;
  std::vector<std::string> allowed_hosts;
  std::string agent_token_file;
  std::string read_token_file;
  std::string jobs_token_file;
  std::string join_key_file;
  std::string tls_certificate;
  std::string tls_key;
  std::vector<std::string> alertmanagers;
  std::vector<std::string> webhooks;
  std::string remote_write;
  std::string remote_read;
  std::string report_every;
  std::string duration;
  bool once = false;
  int gpu_hosts = 20;
  int adapters = 160;
  std::string fabric = "infiniband";
  std::uint64_t seed = 1;

  // Setting up.
  std::string folder;
  std::string names;
  std::string hosts;
  std::string join_token;
  std::string join_token_file;
  bool renew = false;
  bool revoke_earlier = false;
  bool no_start = false;
};

}  // namespace fabscope
