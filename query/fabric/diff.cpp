#include "query/fabric/diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "query/link_history.h"
#include "query/network.h"
#include "query/parameters.h"
#include "query/period.h"
#include "query/results.h"

namespace fabscope::query {
namespace {

using Change = api::ChangeKind;

enum class Presence : std::uint8_t { absent, present, out_of_order, unread };

// A history knows a link until it is retired. Of two files, the later has only what it lists: a link that
// vanished is absent, but with both of its devices only if that file shows everything.
Presence presence_of(const View& view, const Link* link, bool of_files) {
  if (!link) return Presence::absent;
  if (has_signal(link->state) || carries_traffic(*link)) return Presence::present;
  if (link->state != PortState::unknown)
    return of_files && link->has_reason(Reason::missing) ? Presence::absent : Presence::out_of_order;
  const auto saw_all = [&](const std::string& id) {
    const Source* source = view.sources.find(id);
    return source && source->coverage.complete;
  };
  const bool gone =
      of_files && link->has_reason(Reason::unseen) && std::ranges::all_of(link->sources, saw_all);
  return gone ? Presence::absent : Presence::unread;
}

class Comparison {
 public:
  Comparison(const View& before, const View& after, bool of_files) : before_(before), after_(after) {
    before.links.for_each([&](const Link& link) {
      const Link* now = after.links.find(link.id);
      const Presence was = presence_of(before, &link, of_files);
      const Presence is = presence_of(after, now, of_files);
      if (was == Presence::absent) return;
      if (is == Presence::present) {
        was == Presence::unread ? void(++not_compared_) : compare(link, *now);
      } else if (was == Presence::present || is == Presence::absent) {
        gone_.emplace(link.id, &link);
        for (const End end : kEnds) {
          if (link.end(end)) gone_at_.emplace(std::pair(link.wire.fabric, *link.end(end)), link.id);
        }
      } else if (was != is) {
        ++not_compared_;
      }
    });
    after.links.for_each([&](const Link& link) {
      if (presence_of(after, &link, of_files) == Presence::present &&
          presence_of(before, before.links.find(link.id), of_files) == Presence::absent)
        place_new(link);
    });
    for (const Link* link : unplaced_) add_new(*link);
    for (const auto& [id, link] : gone_) {
      const Link* now = after.links.find(id);
      switch (presence_of(after, now, of_files)) {
        case Presence::unread: ++not_compared_; break;
        case Presence::out_of_order: went_bad_.push_back(to_api(after, *now)); break;
        default: add(Change::removed, link, nullptr, name_in(before, *link));
      }
    }
    for (const auto& [ids, links] : replacements_) add_replacement(ids.first, ids.second, links);
    after.devices.for_each([&](const KnownDevice& device) {
      const KnownDevice* old = before.devices.find(device.id);
      if (!old || old->name == device.name || old->name.empty()) return;
      add(Change::renamed, fmt::format("{} is now called {}", old->name, device.name),
          api::ChangedThing::device, to_api(*old), to_api(device));
    });
  }

  api::Diff take() {
    api::Diff diff{
        {before_.time, after_.time}, {}, not_compared_, std::move(went_bad_), std::move(recovered_)};
    for (const Change kind : kValues<Change>) {
      diff.summary[kind] = changes_[kind].size();
      for (auto& entry : changes_[kind]) diff.changes.push_back(std::move(entry.second));
    }
    return diff;
  }

 private:
  static std::string name_in(const View& view, const Link& link) {
    return render::link_text(to_api(view, link));
  }

  void add(Change change, const std::string& text, api::ChangedThing thing, api::Changed before,
           api::Changed after) {
    changes_[change].emplace(text, api::Change{change, thing, text, std::move(before), std::move(after)});
  }

  void add(Change change, const Link* old, const Link* now, const std::string& text) {
    add(change, text, api::ChangedThing::link, old ? to_api(before_, *old) : api::Changed(),
        now ? to_api(after_, *now) : api::Changed());
  }

  void compare(const Link& old, const Link& now) {
    const auto was = capacity(old);
    const auto is = capacity(now);
    if (!has_signal(old.state) && !carries_traffic(old)) {
      (is_bad(now.status) ? went_bad_ : recovered_).push_back(to_api(after_, now));
    } else if (was > 0 && is > 0 && was != is) {
      const auto rate = [](const View& view, const Link& link, double gbps) {
        const std::string text = render::rate_text(link.wire.fabric, to_api(view, link));
        const std::string total = fmt::format("{:g} Gb/s", gbps);
        return text == total ? text : fmt::format("{} ({})", text, total);
      };
      add(is < was ? Change::slower : Change::faster, &old, &now,
          fmt::format("{}: {}, was {}", name_in(after_, now), rate(after_, now, *is),
                      rate(before_, old, *was)));
    } else if (is_bad(now.status) && !is_bad(old.status)) {
      went_bad_.push_back(to_api(after_, now));
    } else if (is_bad(old.status) && now.status == Status::healthy) {
      recovered_.push_back(to_api(after_, now));
    }
  }

  // A cable is followed from its host's end, if it has one.
  void place_new(const Link& link) {
    const KnownDevice* first = after_.devices.find(link.wire.a.device);
    const End lower = link.wire.b && first && is_relay(*first) ? 1 : 0;
    for (const End kept : {lower, static_cast<End>(1 - lower)}) {
      const auto at = link.end(kept) ? gone_at_.find({link.wire.fabric, *link.end(kept)}) : gone_at_.end();
      if (at == gone_at_.end() || !gone_.contains(at->second)) continue;
      const Link& old = *gone_.extract(at->second).mapped();
      const End left = old.wire.a == *link.end(kept) ? 1 : 0;
      const PortRef* former = old.end(left);
      const PortRef* partner = link.end(1 - kept);
      if (former && partner && is_replacement(former->device, partner->device)) {
        ++replacements_[{former->device, partner->device}];
      } else if (former && partner && !is_better_id(*former, *partner)) {
        add(Change::moved, &old, &link,
            fmt::format("{} leads to {}, was {}", render::end_text(to_api(after_, link, kept)),
                        render::end_text(to_api(after_, link, 1 - kept)),
                        render::end_text(to_api(before_, old, left))));
      }
      return compare(old, link);
    }
    unplaced_.push_back(&link);
  }

  // Unless it joins two new devices as an old link joined those that they replace.
  void add_new(const Link& link) {
    for (auto& [ids, links] : replacements_) {
      if (!link.wire.b || ids.second != link.wire.a.device) continue;
      const auto at = gone_at_.find({link.wire.fabric, {ids.first, link.wire.a.port}});
      if (at == gone_at_.end() || !gone_.contains(at->second)) continue;
      const Link& old = *gone_.at(at->second);
      const PortRef* far = old.end(old.wire.a == at->first.second ? 1 : 0);
      const auto other = far ? replacements_.find({far->device, link.wire.b->device}) : replacements_.end();
      if (other == replacements_.end()) continue;
      ++links;
      ++other->second;
      gone_.erase(at->second);
      return compare(old, link);
    }
    add(Change::added, nullptr, &link, name_in(after_, link));
  }

  bool is_better_id(const PortRef& former, const PortRef& partner) const {
    const KnownDevice* device = after_.devices.find(partner.device);
    return device && former.port == partner.port && contains(device->aliases, former.device);
  }

  bool is_replacement(const std::string& former, const std::string& partner) const {
    const KnownDevice* old = after_.devices.find(former);
    const KnownDevice* known = before_.devices.find(partner);
    return !(old && old->seen) && !(known && known->seen) && !is_better_id({former}, {partner}) &&
           before_.devices.find(former) && after_.devices.find(partner);
  }

  void add_replacement(const std::string& former, const std::string& partner, std::size_t links) {
    const KnownDevice& old = *before_.devices.find(former);
    const KnownDevice& now = *after_.devices.find(partner);
    add(Change::replaced,
        fmt::format("{} ({}) has taken over {} of {} ({})", now.display_name(), now.id,
                    counted(links, "link"), old.display_name(), old.id),
        api::ChangedThing::device, to_api(old), to_api(now));
  }

  const View& before_;
  const View& after_;
  std::map<std::string, const Link*> gone_;  // those that no new link has been matched with
  std::map<std::pair<Fabric, PortRef>, std::string> gone_at_;
  std::map<std::pair<std::string, std::string>, std::size_t> replacements_;
  std::vector<const Link*> unplaced_;  // new, and on no port of a link that is gone
  std::map<Change, std::multimap<std::string, api::Change>> changes_;
  std::vector<api::Link> went_bad_;
  std::vector<api::Link> recovered_;
  std::size_t not_compared_ = 0;
};

api::Diff diff(const Parameters& asked) {
  const auto begins = storage::history_begins(asked.history());
  if (!begins) throw Error("nothing to compare: no snapshot has been applied yet", Error::Cause::not_found);
  const Time until = std::min(asked.time("until").value_or(Time::max()), asked.moment());
  if (asked.time("since") > asked.time("until").value_or(Time::max()))
    Parameters::reject("since", asked.text("since"), "before until");
  if (asked.time("since") > asked.moment() + kSameRound)
    Parameters::reject("since", asked.text("since"), "in the past");
  if (!asked.time("since") && *begins == asked.context().view.time)
    throw Error("there is one snapshot, and nothing to compare it with: give two dumps");
  const Time since = std::clamp(asked.time("since").value_or(*begins), *begins, std::max(*begins, until));
  // Files that are read for one question come with no clock.
  return compare_views(asked.view_at(since), asked.view_at(until),
                       /*of_files=*/asked.context().now == Time{});
}

}  // namespace

api::Diff compare_views(const View& before, const View& after, bool of_files) {
  return Comparison(before, after, of_files).take();
}

template <>
std::vector<Route> routes_of<Feature::diff>() {
  return {{.path = "diff",
           .summary = "Compare the fabric at two times, or in two dumps",
           .parameters = {"since", "until"},
           .handler = handler<diff, Format::table, Format::csv>(),
           .command = "diff",
           .compares_files = true,
           .descriptions = {{"since", "The earlier time; by default the first snapshot's"},
                            {"until", "The later time; now by default"}}}};
}

}  // namespace fabscope::query
