#pragma once

#include "api/answer.h"
#include "health/engine.h"

namespace fabscope::api {

WORDS(SilenceState, pending, active, ended)
struct Silence {
  std::int64_t id = 0;
  SilenceState state{};
  Time starts;
  Time ends;
  std::string reason;
  TextOrNull user;
  TextOrNull ended_by;
  std::string scope;
  Names hosts;
  Names devices;
  Names links;
  Names fabrics;
  Names kinds;
  Names incidents;
};
DESCRIBE(Silence, (),
         (id, state, starts, ends, reason, user, ended_by, scope, hosts, devices, links, fabrics, kinds,
          incidents))

struct Forgotten {
  Gone::Sort thing{};
  std::string id;
  Time time;
  std::string text;
  Names links;
  Names devices;
  Names sources;
  Names incidents;
};
DESCRIBE(Forgotten, (), (thing, id, time, text, links, devices, sources, incidents))

struct Setting {
  std::string key;
  std::string value;
};
DESCRIBE(Setting, (), (key, value))

struct Backup {
  std::string db;
  std::string copy;
  Count bytes = 0;
};
DESCRIBE(Backup, (), (db, copy, bytes))

struct Rewind {
  Time now;
  Time newest;
  bool ahead = false;
  bool done = false;
};
DESCRIBE(Rewind, (), (now, newest, ahead, done))

}  // namespace fabscope::api
