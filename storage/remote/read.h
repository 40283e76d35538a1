#pragma once

#include "storage/remote/series.h"
#include "storage/traffic/traffic.h"

namespace fabscope::storage {

// Reads counters back through Prometheus's query API. Any thread may use it.
struct RemoteReader {
  RemoteSeries series;
  // The body of the answer to a route under /api/v1. Throws Error.
  std::function<std::string(const std::string& route, const std::map<std::string, std::string>& parameters)>
      get;

  // A series for each source and counter. Throws Error.
  std::vector<Series> read(Fabric fabric, const PortRef& port, Period period, std::uint64_t counters) const;
};

}  // namespace fabscope::storage
