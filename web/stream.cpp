#include "web/stream.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.h"

namespace fabscope::web {
namespace {

// What changes with no commit to tell of it.
auto uncommitted_state(const query::Context& context) {
  std::size_t silent = 0;
  context.view.sources.for_each([&](const Source& source) { silent += source.silent_at(context.now); });
  return std::pair(silent, mapped(context.problems, &api::ServerProblem::code));
}

}  // namespace

void Announcer::note_change() {
  ++revision_;
  timer_.wake();
}

void Announcer::run(const std::function<query::Context()>& context,
                    const std::function<void(std::string)>& send, const std::stop_token& stop) {
  using Steady = std::chrono::steady_clock;
  constexpr Duration kLookEvery{2000};
  constexpr Duration kTickWithReadings{5000};
  constexpr Duration kTickWithout{60000};
  // After a change. It doubles for as long as changes keep coming, since each sets every client asking.
  constexpr Duration kShortestRest{100};
  constexpr Duration kLongestRest{2000};

  Revision told;
  Steady::time_point told_at;
  const auto tell = [&](const char* event) {
    has_reading_ = false;
    told = revision();
    told_at = Steady::now();
    send(fmt::format("event: {}\ndata: {{\"revision\":{}}}\n\n", event, told.revision));
  };
  tell("tick");
  auto state = uncommitted_state(context());
  for (Duration rest = kShortestRest; !stop.stop_requested();) {
    if (auto now = uncommitted_state(context()); now != state) {
      state = std::move(now);
      ++revision_;
    }
    if (revision_ != told.revision) {
      tell("change");
      Timer().wait(rest, stop);
      rest = std::min(2 * rest, kLongestRest);
      continue;
    }
    if (Steady::now() - told_at >= (has_reading_ ? kTickWithReadings : kTickWithout)) tell("tick");
    rest = kShortestRest;
    timer_.wait(kLookEvery, stop);
  }
}

}  // namespace fabscope::web
