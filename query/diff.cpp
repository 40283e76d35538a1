#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <ostream>
#include <set>

#include "graph/error.h"
#include "graph/text.h"
#include "query/answers.h"
#include "query/network.h"
#include "query/period.h"
#include "query/render/cells.h"
#include "query/render/table.h"
#include "query/shapes.h"
#include "query/story.h"

namespace fabscope::query {
namespace {

enum class Change : std::uint8_t { removed, slower, moved, replaced, added, faster, renamed };
constexpr auto names(Change) {
  return std::to_array<std::string_view>(
      {"removed", "slower", "moved", "replaced", "added", "faster", "renamed"});
}

enum class Presence { absent, present, unread };

// A link that vanished with both of its devices is absent only if the source says that it saw everything.
Presence presence_of(const View& view, const Link* link) {
  if (!link) return Presence::absent;
  if (has_signal(link->state) || carries_traffic(*link)) return Presence::present;
  const auto saw_all = [&](const std::string& id) {
    const Source* source = view.sources.find(id);
    return source && source->coverage.complete;
  };
  const bool gone =
      link->state != PortState::unknown ||
      (link->has_reason("unseen") && std::all_of(link->sources.begin(), link->sources.end(), saw_all));
  return gone ? Presence::absent : Presence::unread;
}

class Comparison {
 public:
  Comparison(const View& before, const View& after) : before_(before), after_(after) {
    before.links.for_each([&](const Link& link) {
      if (presence_of(before, &link) != Presence::present) return;
      const Link* now = after.links.find(link.id);
      const Presence presence = presence_of(after, now);
      if (presence == Presence::present) return compare(link, *now);
      if (presence == Presence::unread) return void(++not_compared_);
      gone_.emplace(link.id, &link);
      for (const End end : kEnds) {
        if (link.end(end)) gone_at_.emplace(std::pair(link.wire.fabric, *link.end(end)), link.id);
      }
    });
    after.links.for_each([&](const Link& link) {
      const Presence was = presence_of(before, before.links.find(link.id));
      if (presence_of(after, &link) != Presence::present || was == Presence::present) return;
      was == Presence::unread ? void(++not_compared_) : place_new(link);
    });
    for (const Link* link : unplaced_) add_new(*link);
    for (const auto& [id, link] : gone_) {
      const Link* now = after.links.find(id);
      add(Change::removed, link, now,
          name_in(before, *link) + (now && !now->reasons.empty() ? ": " + now->reasons.front().text : ""));
    }
    for (const auto& [ids, links] : replacements_) add_replacement(ids.first, ids.second, links);
    after.devices.for_each([&](const KnownDevice& device) {
      const KnownDevice* old = before.devices.find(device.id);
      if (!old || old->name == device.name || old->name.empty()) return;
      add(Change::renamed, fmt::format("{} is now called {}", old->name, device.name), "device",
          device_json(*old), device_json(device));
    });
  }

  Json take() {
    Json summary = Json::object();
    Json changes = Json::array();
    for (const std::string_view name : names(Change{})) {
      auto& items = changes_[*from_name<Change>(name)];
      summary[std::string(name)] = items.size();
      for (auto& item : items) changes.push_back(std::move(item.second));
    }
    Json result{{"summary", summary}, {"not_compared", not_compared_}, {"went_bad", went_bad_}};
    result["changes"] = std::move(changes);
    return result;
  }

 private:
  static std::string name_in(const View& view, const Link& link) {
    return fmt::format("{} - {}", end_text(end_json(view, link, 0)), end_text(end_json(view, link, 1)));
  }

  void add(Change change, const std::string& text, const char* thing, Json before, Json after) {
    changes_[change].emplace(text, Json{{"kind", name_of(change)},
                                        {"thing", thing},
                                        {"text", text},
                                        {"before", std::move(before)},
                                        {"after", std::move(after)}});
  }

  void add(Change change, const Link* old, const Link* now, const std::string& text) {
    add(change, text, "link", old ? link_json(before_, *old) : Json(),
        now ? link_json(after_, *now) : Json());
  }

  void compare(const Link& old, const Link& now) {
    const auto was = capacity(old);
    const auto is = capacity(now);
    if (was > 0 && is > 0 && was != is) {
      const auto rate = [](const View& view, const Link& link) { return rate_text(link_json(view, link)); };
      add(is < was ? Change::slower : Change::faster, &old, &now,
          fmt::format("{}: {} ({:g} Gb/s), was {} ({:g} Gb/s)", name_in(after_, now), rate(after_, now), *is,
                      rate(before_, old), *was));
    } else if (is_bad(now.status) && !is_bad(old.status)) {
      went_bad_.push_back(link_json(after_, now));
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
            fmt::format("{} leads to {}, was {}", end_text(end_json(after_, link, kept)),
                        end_text(end_json(after_, link, 1 - kept)), end_text(end_json(before_, old, left))));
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
    const Link* old = before_.links.find(link.id);
    add(Change::added, old, &link, name_in(after_, link) + (old ? ": up again" : ""));
  }

  bool is_better_id(const PortRef& former, const PortRef& partner) const {
    const KnownDevice* device = after_.devices.find(partner.device);
    return device && former.port == partner.port &&
           std::count(device->aliases.begin(), device->aliases.end(), former.device) != 0;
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
        "device", device_json(old), device_json(now));
  }

  const View& before_;
  const View& after_;
  std::map<std::string, const Link*> gone_;  // those that no new link has been matched with
  std::map<std::pair<Fabric, PortRef>, std::string> gone_at_;
  std::map<std::pair<std::string, std::string>, std::size_t> replacements_;
  std::vector<const Link*> unplaced_;  // new, and on no port of a link that is gone
  std::map<Change, std::multimap<std::string, Json>> changes_;
  Json went_bad_ = Json::array();
  std::size_t not_compared_ = 0;
};

Json diff(const Parameters& asked) {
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
  const View before = asked.view_at(since);
  const View after = asked.view_at(until);
  Json result{{"since", format_time(before.time)}, {"until", format_time(after.time)}};
  result.update(Comparison(before, after).take());
  return result;
}

void write_diff_text(const Json& answer, const Style& style, std::ostream& out) {
  constexpr std::size_t kMostOfAKind = 6;
  std::vector<std::string> counts;
  for (const auto& kind : answer.at("summary").items()) {
    if (kind.value() != 0) counts.push_back(fmt::format("{} {}", kind.value().dump(), printable(kind.key())));
  }
  out << fmt::format(
      "From {} to {}: {}\n", text_at(answer, "since"), text_at(answer, "until"),
      counts.empty() ? "no change of wiring, rates or names" : fmt::format("{}", fmt::join(counts, ", ")));
  Table table({"CHANGE", "WHAT"});
  std::map<std::string, std::size_t> listed;
  const std::size_t count = answer.at("went_bad").size() + answer.at("changes").size();
  std::size_t shown = 0;
  const auto list = [&](const std::string& kind, const std::string& text) {
    if (!style.all && ++listed[kind] > kMostOfAKind) return;
    table.add({kind, text});
    ++shown;
  };
  for (const Json& link : answer.at("went_bad"))
    list(text_at(link, "status"), fmt::format("{}: {}", link_text(link), why_text(link)));
  for (const Json& change : answer.at("changes")) list(text_at(change, "kind"), text_at(change, "text"));
  if (!counts.empty() || !answer.at("went_bad").empty()) out << '\n';
  table.write(style.colour, out);
  write_rest(count, shown, out);
  if (const auto unread = answer.at("not_compared").get<std::size_t>(); unread > 0)
    out << fmt::format("Not compared: {} that could not be read at one of the times\n",
                       counted(unread, "link"));
}

void write_diff_csv(const Json& answer, const Style&, std::ostream& out) {
  write_csv_row({"kind", "thing", "before", "after", "text"}, out);
  for (const Json& change : answer.at("changes")) {
    write_csv_row({text_at(change, "kind"), text_at(change, "thing"), text_at(change.at("before"), "id"),
                   text_at(change.at("after"), "id"), text_at(change, "text")},
                  out);
  }
}

}  // namespace

std::vector<Route> diff_routes() {
  return {{.path = "diff",
           .summary = "Compare the fabric at two times, or in two dumps",
           .parameters = {"since", "until"},
           .answer = diff,
           .renderings = {{"table", write_diff_text}, {"csv", write_diff_csv}},
           .command = "diff",
           .compares_files = true,
           .descriptions = {{"since", "The earlier time; by default the first snapshot's"},
                            {"until", "The later time; now by default"}}}};
}

}  // namespace fabscope::query
