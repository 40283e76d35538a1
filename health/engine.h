#pragma once

#include <memory>
#include <optional>
#include <string>

#include "graph/snapshot.h"
#include "health/changes.h"
#include "health/thresholds.h"

namespace fabscope {

struct State;

// Something that is gone for good.
struct Gone {
  enum class Sort : std::uint8_t { link, device, host, source };

  Sort sort = Sort::link;
  std::string id;
};
constexpr auto names(Gone::Sort) {
  return std::to_array<std::string_view>({"link", "device", "host", "source"});
}

// What a file said of a link, which stays a note on it for an hour.
struct Annotation {
  std::string link;
  Finding note;
};

// Turns snapshots into verdicts. It reads no clock: time is the snapshots' own. One thread at a time
// may call it; the views that it hands out may be read from any.
class Engine {
 public:
  // Starts empty, or goes on from a stored view and memory.
  explicit Engine(const Thresholds& thresholds, View view = {}, Memory memory = {});
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  // Returns nothing for a repeat of the source's latest snapshot, for a host's probe that has never found
  // hardware, and for a partial snapshot with no news. Throws Error, having changed nothing, for any other
  // that is not newer.
  std::optional<Changes> apply(Snapshot snapshot);

  // Takes a moved cable's place as its normal one, or else the link's present rate. Throws Error if it has no
  // rate.
  Changes accept(const std::string& link_id);

  // Retires it and closes its incidents. Throws Error, having changed nothing, if a source that has not
  // fallen silent by `now` still sees it.
  Changes forget(const Gone& thing, Time now);

  // Keeps the action as events, and excuses what it does to its links.
  Changes record(const Action& action);

  // Throws Error, having changed nothing, if a link is unknown.
  Changes annotate(const std::vector<Annotation>& annotations, Time now);

  const View& view() const;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace fabscope
