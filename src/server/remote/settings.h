#pragma once

#include <string>

#include "base/time.h"
#include "storage/remote/series.h"

namespace fabscope {

struct RemoteSettings {
  std::string write_url;
  std::string read_url;  // by default that of the same server; "off" for none
  std::string token_file;
  std::string ca_file;
  Duration timeout = std::chrono::seconds{10};
  std::uint64_t queue_bytes = std::uint64_t{128} << 20;
  storage::RemoteSeries series;
};

inline constexpr std::string_view kWritePath = "/api/v1/write";

}  // namespace fabscope
