#pragma once

#include "api/triage.h"
#include "graph/action.h"

namespace fabscope::api {

// What `fabscope port` prints.

struct PortName : LinkEnd {
  Fabric fabric{};
};
DESCRIBE(PortName, (LinkEnd), (fabric))

struct PortReading : PortValues {
  PortName end;
};
DESCRIBE(PortReading, (PortValues), (end))

struct PortReadings {
  std::vector<PortReading> items;
};
DESCRIBE(PortReadings, (), (items))

struct PortOutcome : PortName {
  std::optional<bool> ok;  // null in a rehearsal
  TextOrNull text;
};
DESCRIBE(PortOutcome, (PortName), (ok, text))

struct PortAction {
  Verb action{};
  TextOrNull detail;
  bool done = false;
  std::string user;
  TextOrNull reason;
  TextOrNull refusal;
  std::optional<Impact> impact;
  std::vector<PortOutcome> results;
};
DESCRIBE(PortAction, (), (action, detail, done, user, reason, refusal, impact, results))

}  // namespace fabscope::api
