#pragma once

#include "api/fabric.h"

namespace fabscope::api {

WORDS(ChangeKind, removed, slower, moved, replaced, added, faster, renamed)
WORDS(ChangedThing, link, device)
using Changed = std::optional<std::variant<Link, Device>>;

struct Change {
  ChangeKind kind{};
  ChangedThing thing{};
  std::string text;
  Changed before;
  Changed after;
};
DESCRIBE(Change, (), (kind, thing, text, before, after))

struct Diff : Period {
  std::map<ChangeKind, Count> summary;
  Count not_compared = 0;
  std::vector<Link> went_bad;
  std::vector<Link> recovered;
  std::vector<Change> changes;
};
DESCRIBE(Diff, (Period), (summary, not_compared, went_bad, recovered, changes))

}  // namespace fabscope::api
