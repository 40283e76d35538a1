#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "query/questions.h"
#include "storage/period.h"

namespace fabscope::query {

// A stretch in which a link had one status other than healthy.
struct Spell {
  Status status = Status::unknown;
  Time from;  // may lie before the period
  Time to;    // Time::max() if it has not ended
  std::string code;
  std::string why;
};

// What happened to one link during a period.
struct Story {
  Link worst;
  std::vector<Spell> spells;
  std::vector<Rise> rises;       // of downs and physical errors
  std::uint64_t downs = 0;       // from sampled state or from counters, whichever saw more
  std::optional<Time> retired;   // when a port got another partner, or it was forgotten
  bool counters_missed = false;  // unread or pinned at some time
};

// `versions` are the link's in the period, and are moved from.
Story story_of(std::span<storage::LinkVersion> versions, const std::vector<Rise>* rises,
               storage::Period period);

// Each spell and rise as {time, kind, text}, oldest first.
Json evidence_json(const View& view, const Story& story, storage::Period period);

}  // namespace fabscope::query
