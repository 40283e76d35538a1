#include "query/routing/checks.h"

#include "base/ranges.h"
#include "base/text.h"
#include "graph/route_faults.h"
#include "query/cabling/faults.h"
#include "query/routing/routing.h"
#include "render/cells.h"

namespace fabscope::query {
namespace {

using api::FaultKind;
using Note = api::CablingNoteCode;

constexpr std::size_t kMostEnds = 1000;

// "a, b, c and 7 more"
template <class Item, class Name>
std::string some_of(const std::vector<Item>& items, Name name, std::size_t most = 3) {
  return joined(mapped(api::first_of(items, most), name)) +
         (items.size() > most ? fmt::format(" and {} more", items.size() - most) : "");
}

class TableCheck {
 public:
  TableCheck(Routing& routing, RouteCheck& result) : routing_(routing), result_(result) {}

  void run() {
    const Router& router = routing_.router;
    const RouteFaults found = find_route_faults(routing_.router, routing_.terminals);
    for (const RouteFaults::Loss& hole : found.holes) add_hole(hole);
    for (const RouteFaults::Loss& loop : found.loops) {
      add(FaultKind::routing_loop, loop.where,
          fmt::format("packets for {} go round through {}", lost_text(loop), ports_text(loop.where)),
          kReroute);
    }
    for (const std::vector<Channel>& loop : found.credit_loops) {
      add(FaultKind::credit_loop, loop,
          fmt::format("routes wait for each other in a circle through {}, which can deadlock",
                      ports_text(loop)),
          "route with updn or ftree, unless the routing engine keeps these routes on separate virtual lanes");
    }
    if (!found.imbalances.empty()) add_imbalances(found.imbalances);

    if (router.has_tables()) {
      result_.notes.push_back(
          {Note::routes,
           fmt::format(
               "Followed {} between {}{}",
               routing_.is_known() ? "the forwarding tables" : "the tables that were read",
               counted(routing_.terminals.size(), "adapter port"),
               router.is_adaptive() ? "; under adaptive routing, any equal path may be taken instead" : "")});
    }
    if (routing_.is_settling && !(found.holes.empty() && found.loops.empty()))
      result_.notes.push_back({Note::routes, kSettling});
    if (!routing_.is_known() && router.has_asked())
      result_.notes.push_back({Note::routes_unread, "Not all routes were checked. " + routing_.gap()});
  }

 private:
  static constexpr const char* kReroute =
      "have the subnet manager route again, and read its log if this stays";

  api::Spot spot_at(const Channel& channel) const {
    const KnownDevice& device = routing_.switch_at(channel.first);
    return {device.id.str(), device.display_name(),
            channel.second == kNoRoute ? std::string() : std::to_string(channel.second)};
  }

  std::string ports_text(const std::vector<Channel>& channels, std::size_t most = 8) const {
    return some_of(
        channels, [&](const Channel& channel) { return cabling::to_text(spot_at(channel)); }, most);
  }

  std::string lost_text(const RouteFaults::Loss& loss) const {
    return some_of(loss.terminals, [&](std::size_t place) {
      const Terminal& to = routing_.terminals[place];
      return fmt::format("{} (LID {})", routing_.adapter_of(to).title(), to.lid);
    });
  }

  void add(FaultKind kind, const std::vector<Channel>& where, std::string text, std::string action) {
    result_.faults.push_back(
        {kind,
         mapped(api::first_of(where, kMostEnds), [&](const Channel& channel) { return spot_at(channel); }),
         std::move(text), std::move(action)});
  }

  void add_hole(const RouteFaults::Loss& hole) {
    const auto [at, port] = hole.where.front();
    const std::string where = ports_text(hole.where, 3);
    const bool works = port == 0 || routing_.router.switches()[at].exit(port).state == Exit::State::works;
    add(FaultKind::no_route, hole.where,
        port == kNoRoute ? fmt::format("{} {} no route to {}", where, hole.where.size() == 1 ? "has" : "have",
                                       lost_text(hole))
                         : fmt::format("packets for {} leave by {}, which {}", lost_text(hole), where,
                                       works ? "leads to another device" : "has no working link"),
        kReroute);
  }

  void add_imbalances(const std::vector<RouteFaults::Imbalance>& all) {
    const RouteFaults::Imbalance& worst = all.front();
    std::vector<Channel> where;
    for (const RouteFaults::Imbalance& item : all) append(where, std::array{item.busy, item.idle});
    add(FaultKind::unbalanced, where,
        fmt::format("{} carries the routes to {}, and {}, which is as short a way, those to {}{}",
                    ports_text({worst.busy}), counted(worst.most, "adapter"), ports_text({worst.idle}),
                    worst.least, all.size() > 1 ? fmt::format("; {} leaves are uneven", all.size()) : ""),
        "have the subnet manager route afresh, and check that its routing engine suits the topology");
  }

  Routing& routing_;
  RouteCheck& result_;
};

using Keys = std::set<std::uint16_t>;
constexpr std::uint16_t kFullMember = 0x8000;

// Two limited members of a partition cannot talk.
bool can_talk(const Keys& a, const Keys& b) {
  return std::ranges::any_of(
      a, [&](std::uint16_t key) { return b.contains(key | kFullMember) || b.contains(key ^ kFullMember); });
}

// Hosts that can talk among themselves are a tenant, which is worth only a note.
void check_subnet_partitions(const std::map<std::string, Keys>& hosts,
                             const std::map<std::string, api::Spot>& spots, RouteCheck& result) {
  std::map<Keys, api::Names> alike;
  for (const auto& [host, keys] : hosts) alike[keys].push_back(host);
  auto groups = mapped(alike, [](const auto& entry) { return &entry; });
  // The few are named against the many, and each pair of groups once.
  const auto is_tenant = [](const auto* group) {
    return group->second.size() > 1 && can_talk(group->first, group->first);
  };
  sort_by(groups, [&](const auto* group) { return std::pair(is_tenant(group), group->second.size()); });
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const auto& [keys, names] = *groups[i];
    api::Names strangers;
    for (std::size_t j = i + 1; j < groups.size(); ++j) {
      if (!can_talk(keys, groups[j]->first)) append(strangers, groups[j]->second);
    }
    sort_unique(strangers);
    std::vector<std::string> whom;
    if (names.size() > 1 && !can_talk(keys, keys)) whom.emplace_back("each other");
    if (!strangers.empty()) whom.push_back(render::hosts_text(strangers));
    if (whom.empty()) continue;
    const std::string text = fmt::format("{} {} no partition with {}", render::hosts_text(names),
                                         names.size() == 1 ? "shares" : "share", joined(whom, ", or with "));
    if (is_tenant(groups[i])) {
      result.notes.push_back({Note::partitions, "Kept apart: " + text});
      continue;
    }
    result.faults.push_back(
        {FaultKind::no_partition,
         mapped(api::first_of(names, kMostEnds), [&](const std::string& name) { return spots.at(name); }),
         text, "if they should talk, put them in one partition, with at least one side as full members"});
  }
}

void check_partitions(const Routing& routing, const TableReader& reader, RouteCheck& result) {
  std::set<PortRef> ports;
  for (const Terminal& terminal : routing.terminals) ports.insert(routing.port_of(terminal));
  const auto keys = reader.partitions(ports);
  std::map<std::size_t, std::map<std::string, Keys>> subnets;
  std::map<std::string, api::Spot> spots;
  std::set<std::string> unread;
  for (const Terminal& terminal : routing.terminals) {
    const KnownDevice& adapter = routing.adapter_of(terminal);
    const std::string& host = adapter.host.empty() ? adapter.id : adapter.host;
    const PortRef& port = routing.port_of(terminal);
    spots.try_emplace(host, api::Spot{adapter.id.str(), adapter.display_name(), port.port.str()});
    Keys& own = subnets[routing.router.subnet(terminal.at)][host];
    if (const auto* found = value_at(keys, port)) {
      own.insert(found->begin(), found->end());
      own.erase(0);  // these two mark an empty place in the table
      own.erase(kFullMember);
    } else {
      unread.insert(host);
    }
  }
  for (auto& entry : subnets) {
    std::erase_if(entry.second, [&](const auto& host) { return unread.contains(host.first); });
    check_subnet_partitions(entry.second, spots, result);
  }
  if (!unread.empty())
    result.notes.push_back(
        {Note::partitions_unread, "The partitions of " + counted(unread.size(), "host") + " were not read"});
}

}  // namespace

RouteCheck check_routes(const Parameters& asked) {
  RouteCheck result;
  const TableReader* reader = asked.context().tables;
  if (!reader) return result;
  const Network network(asked.view());
  const std::unique_ptr<Routing> routing = Routing::of(asked, network);
  if (!routing) return result;
  TableCheck(*routing, result).run();
  try {
    if (reader->partitions) check_partitions(*routing, *reader, result);
  } catch (const Error& error) {
    result.notes.push_back(
        {Note::partitions_unread, std::string("The partitions were not read: ") + error.what()});
  }
  // Saved tables that do not fit change no verdict.
  const auto has = [&](Note code) { return contains(result.notes, code, &api::CablingNote::code); };
  const bool used_tables = !reader->saved || routing->router.failure().empty();
  result.saw_all = !(used_tables && has(Note::routes_unread)) && !has(Note::partitions_unread);
  return result;
}

}  // namespace fabscope::query
