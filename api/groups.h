#pragma once

#include "api/answer.h"
#include "graph/counters.h"
#include "graph/fabric.h"

namespace fabscope::api {

struct GroupGpu {
  std::string id;
  std::string name;
};
DESCRIBE(GroupGpu, (), (id, name))

struct Group {
  std::string id;
  Names hosts;
  std::vector<GroupGpu> gpus;
  Names unknown_hosts;
  Omitted<bool> removed;
};
DESCRIBE(Group, (), (id, hosts, gpus, unknown_hosts, removed))

struct Watch {
  std::string id;
  std::string group;
  std::vector<Counter> counters;
  double every_s = 0;
  Number max_age_s;
  std::optional<Count> max_samples;
  Count samples = 0;
  Count sources = 0;
  std::optional<Time> latest;
  Omitted<bool> removed;
};
DESCRIBE(Watch, (), (id, group, counters, every_s, max_age_s, max_samples, samples, sources, latest, removed))

struct Sample {
  Time time;
  std::string source;
  TextOrNull host;
  std::string device;
  std::string name;
  Fabric fabric{};
  std::string port;
  std::map<Counter, Count> counters;
  std::map<Counter, Number> rates;
  bool at_least = false;
};
DESCRIBE(Sample, (), (time, source, host, device, name, fabric, port, counters, rates, at_least))

struct WatchSamples : Watch {
  std::vector<Sample> items;
  TextOrNull next;
};
DESCRIBE(WatchSamples, (Watch), (items, next))

struct Swept {
  Names sources;  // whose readings are in
  Names asked;    // whose next readings will give every watch a sample
};
DESCRIBE(Swept, (), (sources, asked))

}  // namespace fabscope::api
