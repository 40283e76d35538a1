#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "api/evidence.h"
#include "query/routes.h"
#include "storage/records/period.h"

namespace fabscope::query {

// A stretch in which a link had one status other than healthy.
struct Spell {
  Status status = Status::unknown;
  Time from;  // may lie before the period
  Time to;    // Time::max() if it has not ended
  Reason code = Reason::unseen;
  std::string why;
};

// What happened to one link during a period.
struct LinkHistory {
  Link worst;
  std::vector<Spell> spells;
  std::vector<Rise> rises;       // of downs and physical errors
  std::vector<Rise> drops;       // of packets, which is no damage of the link but may kill a job
  std::uint64_t downs = 0;       // from sampled state or from counters, whichever saw more
  std::optional<Time> retired;   // when a port got another partner, or it was forgotten
  bool counters_missed = false;  // unread or pinned at some time
};

// `versions` are the link's in the period, and are moved from.
LinkHistory history_of(std::span<storage::LinkVersion> versions, const std::vector<Rise>* rises,
                       storage::Period period);

// The link at its worst, with each spell and rise as evidence, oldest first. `now` is null if it has been
// retired.
api::TroubledLink to_api(const View& view, const LinkHistory& history, storage::Period period,
                         const Link* now);

}  // namespace fabscope::query
