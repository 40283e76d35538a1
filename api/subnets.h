#pragma once

#include "api/fabric.h"

namespace fabscope::api {

struct SubnetManager {
  std::string device;
  std::string name;
  TextOrNull host;
  std::string port;
  ManagerState state{};
  std::optional<int> priority;
  std::optional<Count> activity;  // null in the past, and for one that is silent
};
DESCRIBE(SubnetManager, (), (device, name, host, port, state, priority, activity))

WORDS(SubnetCode, not_read, no_master, several_masters, stalled, no_standby, silent_standby, sweeps_only)

struct SubnetNote {
  SubnetCode code{};
  std::string text;
};
DESCRIBE(SubnetNote, (), (code, text))

struct Subnet {
  std::string source;
  Time time;
  bool stale = false;
  std::optional<OwnPort> seen_from;
  EventWay events{};
  Verdict verdict{};
  std::optional<SubnetManager> master;  // null unless there is exactly one
  std::vector<SubnetManager> standbys;
  std::vector<SubnetManager> managers;  // all, in whatever state
  std::vector<SubnetNote> notes;
};
DESCRIBE(Subnet, (), (source, time, stale, seen_from, events, verdict, master, standbys, managers, notes))

struct Subnets {
  Time time;
  Verdict verdict{};
  std::vector<Subnet> items;
};
DESCRIBE(Subnets, (), (time, verdict, items))

}  // namespace fabscope::api
