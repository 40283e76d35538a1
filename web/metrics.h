#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "query/questions.h"

namespace fabscope::web {

struct ReceiverVitals {
  std::string id;
  std::string name;
  std::size_t queued = 0;
  std::uint64_t failures = 0;
};

// In samples, but for the queue.
struct RemoteVitals {
  std::uint64_t sent = 0;
  std::uint64_t refused = 0;
  std::uint64_t dropped = 0;
  std::uint64_t queued_bytes = 0;
};

// How the server itself is doing.
struct Vitals {
  std::map<std::string, Duration> sweeps;  // the latest of each probe
  std::optional<Duration> recording;       // judging and storing the latest sweep
  std::uint64_t sweeps_recorded = 0;
  std::uint64_t sweeps_lost = 0;
  std::vector<ReceiverVitals> receivers;
  std::optional<RemoteVitals> remote;
};

// In Prometheus's text format; docs/metrics.md lists the series. Throws Error for a bad parameter.
std::string metrics(const query::Context& context, const query::Question& question, const Vitals& vitals);
// The parameters of /metrics, for openapi.json.
const query::Route& metrics_form();

}  // namespace fabscope::web
