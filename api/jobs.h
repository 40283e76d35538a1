#pragma once

#include "api/fabric.h"

namespace fabscope::api {

WORDS(JobState, running, stopped)
struct Job {
  std::string id;
  JobState state{};
  Time started;
  std::optional<Time> stopped;
  double duration_s = 0;
  bool presumed = false;
  std::optional<Time> deadline;
  TextOrNull user;
  TextOrNull stopped_by;
  TextOrNull group;
  Names hosts;
};
DESCRIBE(Job, (),
         (id, state, started, stopped, duration_s, presumed, deadline, user, stopped_by, group, hosts))

WORDS(JobChange, none, started, stopped, removed)
struct ChangedJob : Job {
  JobChange change{};
};
DESCRIBE(ChangedJob, (Job), (change))

struct Rates {
  Number min;
  Number mean;
  Number peak;
};
DESCRIBE(Rates, (), (min, mean, peak))

struct Volumes {
  std::optional<Count> tx_bytes;
  std::optional<Count> rx_bytes;
  std::optional<Rates> tx_bytes_per_s;
  std::optional<Rates> rx_bytes_per_s;
  bool at_least = false;
};
DESCRIBE(Volumes, (), (tx_bytes, rx_bytes, tx_bytes_per_s, rx_bytes_per_s, at_least))

struct HostVolumes : Volumes {
  std::string host;
};
DESCRIBE(HostVolumes, (Volumes), (host))

struct GpuVolumes : Volumes {
  std::string id;
  std::string name;
  std::string host;
};
DESCRIBE(GpuVolumes, (Volumes), (id, name, host))

struct JobRise {
  std::string link;
  FarEnd end;
  Counter counter{};
  Count amount = 0;
};
DESCRIBE(JobRise, (), (link, end, counter, amount))

struct JobCoverage {
  bool complete = false;
  bool estimated = false;
  double covered_s = 0;
  Names unread_hosts;
  Names partly_read_hosts;
};
DESCRIBE(JobCoverage, (), (complete, estimated, covered_s, unread_hosts, partly_read_hosts))

struct JobAccount : Job, Volumes {
  Entries<Volumes> fabrics;
  std::vector<HostVolumes> by_host;
  std::vector<GpuVolumes> gpus;
  std::map<Counter, Count> errors;
  std::vector<JobRise> error_rises;
  std::vector<JobRise> just_after;
  std::vector<Incident> incidents;
  Names shared_with;
  JobCoverage coverage;
};
DESCRIBE(JobAccount, (Job, Volumes),
         (fabrics, by_host, gpus, errors, error_rises, just_after, incidents, shared_with, coverage))

}  // namespace fabscope::api
