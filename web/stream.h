#pragma once

#include <atomic>
#include <functional>
#include <stop_token>
#include <string>

#include "base/timer.h"
#include "query/routes.h"

namespace fabscope::web {

inline constexpr const char* kEventStream = "text/event-stream";

struct Revision {
  api::Count revision = 0;  // grows with each change, from 0 when the server starts
};
DESCRIBE(Revision, (), (revision))

// Decides when the clients of /api/v1/stream hear an event. An event only says that it is worth asking again,
// so the latest stands for all before it.
class Announcer {
 public:
  // Any thread may call these, and they return at once.
  void note_change();
  void note_reading() { has_reading_ = true; }
  Revision revision() const { return {revision_}; }

  void run(const std::function<query::Context()>& context, const std::function<void(std::string)>& send,
           const std::stop_token& stop);

 private:
  Timer timer_;
  std::atomic<api::Count> revision_ = 0;
  std::atomic<bool> has_reading_ = false;
};

}  // namespace fabscope::web
