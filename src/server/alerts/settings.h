#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "base/time.h"

namespace fabscope {

struct AlertSettings {
  std::vector<std::string> alertmanagers;
  std::vector<std::string> webhooks;
  std::string alertmanager_token_file;
  std::string webhook_token_file;
  std::string ca_file;
  std::map<std::string, std::string> labels;
  Duration wait{0};
  Duration resend = std::chrono::minutes{1};
  Duration timeout = std::chrono::seconds{10};
};

}  // namespace fabscope
