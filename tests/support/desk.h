#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "src/server/writer.h"
#include "support/lab.h"

namespace fabscope::test {

// Answers are checked as clients get them.
using Json = nlohmann::ordered_json;

// A lab whose history is kept, so that it can be asked what operators ask. The clock is the lab's.
class Desk : public Lab {
 public:
  using Parameters = std::map<std::string, std::string>;

  explicit Desk(int hosts = 4, const Config& config = {}) : Lab(hosts), writer(config, "") {}

  // Adds hosts NAME1 to NAMEcount, with the one adapter NAMEnx each, on a new leaf with an uplink to each
  // spine.
  void add_leaf(const std::string& leaf, const std::string& name, int count);
  void sweep(Duration after = 30s);
  // Sweeps once a minute.
  void wait(Duration duration);

  // The parts of a route are between spaces: "links leaf1/1 history".
  Json post(const std::string& route, const Parameters& parameters = {}, const char* method = "POST");
  Json ask(const std::string& route, const Parameters& parameters = {}) const;
  std::string text(const std::string& route, const Parameters& parameters = {},
                   const char* format = "table") const;

  Writer writer;

 private:
  int leaves_ = 2;
};

// Each link of a list as its lower port in the alphabet, such as "leaf1/101", in the list's order.
Strings ports_of(const Json& links);

// "leaf1/101"
std::string end_text(const Json& end);

}  // namespace fabscope::test
