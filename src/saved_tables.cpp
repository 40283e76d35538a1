#include "src/saved_tables.h"

#include <span>

#include "base/ranges.h"
#include "base/text.h"
#include "probes/infiniband/nodes.h"
#include "query/routing/routing.h"
#include "src/cli/terminal.h"

namespace fabscope {
namespace {

// Holds saved tables against the fabric's LIDs. Tables of another day would show holes that are not there.
class Fitting {
 public:
  explicit Fitting(const View& view) {
    for (const auto& [port, lid] : query::lids_in(view)) ports_[port.device].emplace(lid, port);
    view.devices.for_each([&](const KnownDevice& device) {
      devices_[device.id] = &device;
      for (const Interned& alias : device.aliases) devices_[alias] = &device;
    });
    const query::Network network(view);
    const TableReader none;
    const query::Routing routing(view, network, none);
    for (const Terminal& terminal : routing.terminals) {
      const std::size_t subnet = routing.router.subnet(terminal.at);
      hosts_[routing.switch_at(terminal.at).id][terminal.port] = terminal.lid;
      adapters_[subnet][terminal.lid] = &routing.adapter_of(terminal);
    }
    for (std::size_t at = 0; at < routing.router.switches().size(); ++at)
      subnets_[routing.switch_at(at).id] = routing.router.subnet(at);
  }

  // Both throw Error if the file does not fit.
  Tables tables_of(SavedTables& file) {
    if (!file.flaw.empty()) throw Error(file.flaw);
    if (file.switches.empty()) return {};
    const std::string first = file.switches.begin()->first;
    std::erase_if(file.switches, [&](const auto& entry) { return !subnets_.contains(entry.first); });
    if (file.switches.empty())
      throw Error(
          fmt::format("its forwarding tables are of another fabric: this one has no switch {}", first));
    if (adapters_.empty())
      throw Error("its forwarding tables need the adapters' LIDs, which the topology does not give");
    check_guids(file.guids, adapters_[subnets_.at(file.switches.begin()->first)]);
    Tables tables;
    for (auto& [id, saved] : file.switches) {
      drop_unanswered_blocks(id, saved);
      check_own_ports(id, saved);
      // Within a block, a LID that was not dumped would look like one that has no route.
      const auto drop_undumped = [&saved = saved](std::uint16_t lid) {
        if (lid < saved.first || lid > saved.last) saved.table.blocks.erase(lid / kLidsInBlock);
      };
      for (const auto& entry : adapters_[subnets_.at(id)]) drop_undumped(entry.first);
      for (const auto& entry : subnets_) {
        if (entry.second != subnets_.at(id)) continue;
        for (const auto& own : ports_[entry.first]) drop_undumped(own.first);
      }
      tables[id] = std::move(saved.table);
    }
    return tables;
  }

  std::map<PortRef, std::vector<std::uint16_t>> partitions_of(const SavedTables& file) {
    std::map<PortRef, std::vector<std::uint16_t>> keys;
    for (const SavedTables::Member& member : file.members) {
      const KnownDevice* device = device_with(member.guid);
      if (const PortRef* port = device ? value_at(ports_[device->id], member.lid) : nullptr)
        keys[*port].push_back(member.key);
    }
    if (keys.empty() && !file.members.empty())
      throw Error("its partitions are of another fabric: no port here has the GUID and LID of a member");
    return keys;
  }

 private:
  using Adapters = std::map<std::uint16_t, const KnownDevice*>;  // by LID

  static Error stale(const std::string& sign) {
    return Error("its forwarding tables are stale, or of another fabric: " + sign);
  }

  const KnownDevice* device_with(std::uint64_t guid) const {
    const auto* found = value_at(devices_, infiniband::guid_id(guid));
    return found ? *found : nullptr;
  }

  void check_guids(const std::vector<std::uint64_t>& guids, const Adapters& adapters) {
    for (std::size_t lid = 1; lid < guids.size(); ++lid) {
      // With an LMC a port has a run of LIDs, and the topology gives the first.
      if (guids[lid] == 0 || guids[lid] == guids[lid - 1]) continue;
      const auto key = static_cast<std::uint16_t>(lid);
      if (const KnownDevice* device = device_with(guids[lid])) {
        const auto& own = ports_[device->id];
        if (!own.empty() && !own.contains(key) &&
            (device->kind != Kind::adapter || own.size() == 1 || adapters.contains(key)))
          throw stale(
              fmt::format("they give {} LID {}, and it has {}", device->title(), lid, own.begin()->first));
      } else if (adapters.contains(key)) {
        throw stale(fmt::format("they give LID {} to port {:#x}, and {} has it", lid, guids[lid],
                                adapters.at(key)->title()));
      }
    }
  }

  // For a block that the switch did not give, dump_fts prints the one before it again, or zeros. A true
  // block may repeat another too, but not where either has a LID to deliver.
  void drop_unanswered_blocks(const std::string& id, SavedTables::Switch& saved) {
    const auto delivers = [&](std::uint8_t port) { return port == 0 || hosts_[id].contains(port); };
    const auto is_route = [](std::uint8_t port) { return port != kNoRoute; };
    std::set<std::size_t> should_deliver;
    for (const auto& own : ports_[id]) should_deliver.insert(own.first / kLidsInBlock);
    for (const auto& host : hosts_[id]) should_deliver.insert(host.second / kLidsInBlock);
    std::array<std::uint8_t, kLidsInBlock> before{};
    auto& blocks = saved.table.blocks;
    for (auto entry = blocks.begin(); entry != blocks.end();) {
      const std::size_t start = entry->first * kLidsInBlock;
      const std::size_t from = std::max<std::size_t>(saved.first, start) - start;
      const std::size_t count = std::min(saved.last + 1 - start, kLidsInBlock) - from;
      const auto dumped = std::span(entry->second).subspan(from, count);
      const bool is_repeated =
          saved.first < saved.last &&
          (std::ranges::any_of(dumped, delivers) ||
           (should_deliver.contains(entry->first) && std::ranges::any_of(dumped, is_route))) &&
          std::ranges::equal(dumped, std::span(before).subspan(from, count));
      before = entry->second;
      entry = is_repeated ? blocks.erase(entry) : std::next(entry);
    }
  }

  // For the formats that name no destinations. No subnet manager routes like this.
  void check_own_ports(const std::string& id, const SavedTables::Switch& saved) {
    const auto port_for = [&](std::uint16_t lid) {
      const auto* block = value_at(saved.table.blocks, lid / kLidsInBlock);
      return block ? (*block)[lid % kLidsInBlock] : kNoRoute;
    };
    const std::string name = devices_.at(id)->title();
    for (const auto& entry : ports_[id]) {
      if (const std::uint8_t port = port_for(entry.first); port != 0 && port != kNoRoute)
        throw stale(fmt::format("{} would send its own LID {} to port {}", name, entry.first, port));
    }
    const auto& hosts = hosts_[id];
    for (const auto& [port, lid] : hosts) {
      const std::uint8_t taken = port_for(lid);
      if (const auto* other = value_at(hosts, taken); other && *other != lid)
        throw stale(fmt::format("LID {} is at port {} of {}, and not at port {}", lid, port, name, taken));
    }
  }

  std::map<std::string, const KnownDevice*> devices_;  // by id and by alias
  std::map<std::string, std::map<std::uint16_t, PortRef>> ports_;
  std::map<std::string, std::map<std::uint8_t, std::uint16_t>> hosts_;  // the LIDs at each switch's ports
  std::map<std::string, std::size_t> subnets_;                          // of each switch
  std::map<std::size_t, Adapters> adapters_;                            // of each subnet
};

Tables part_of(const Tables& all, const WantedBlocks& wanted) {
  Tables tables;
  for (const auto& [id, numbers] : wanted) {
    const SwitchTable* table = value_at(all, id);
    if (!table) continue;
    auto& blocks = tables[id].blocks;
    for (const std::uint16_t number : numbers) {
      if (const auto* block = value_at(table->blocks, number))
        blocks.emplace_hint(blocks.end(), number, *block);
    }
  }
  return tables;
}

bool contradict(const SwitchTable& a, const SwitchTable& b) {
  return std::ranges::any_of(a.blocks, [&](const auto& entry) {
    const auto* other = value_at(b.blocks, entry.first);
    return other && *other != entry.second;
  });
}

}  // namespace

TableReader reader_of(std::vector<SavedTables> files, const View& view, TableReader live) {
  if (files.empty()) return live;
  Fitting fitting(view);
  const auto tables = std::make_shared<Tables>();
  std::map<PortRef, std::vector<std::uint16_t>> partitions;
  std::vector<std::string> misfits;
  for (SavedTables& file : files) {
    try {
      std::size_t others = 0;
      for (auto& [id, table] : fitting.tables_of(file)) {
        others += contradict(table, (*tables)[id]) ? 1 : 0;
        (*tables)[id] = std::move(table);
      }
      if (others > 0)
        warn(fmt::format("{} replaces {} of an earlier file, with other routes", printable(file.label),
                         counted(others, "table")));
      for (auto& [port, keys] : fitting.partitions_of(file)) partitions[port] = std::move(keys);
    } catch (const Error& error) {
      misfits.emplace_back(error.in(file.label).what());
    }
  }
  if (!misfits.empty())
    warn(fmt::format(
        "skipped {}{}", misfits.front(),
        misfits.size() > 1 ? fmt::format("; and so {}", counted(misfits.size() - 1, "more file")) : ""));

  TableReader reader = std::move(live);
  if (!partitions.empty()) reader.partitions = [partitions](const std::set<PortRef>&) { return partitions; };
  if (!tables->empty() || !reader.read) reader.saved = view.time;
  if (!tables->empty()) {
    reader.read = [tables](const WantedBlocks& wanted) { return part_of(*tables, wanted); };
  } else if (!reader.read && !misfits.empty()) {
    reader.read = [why = misfits.front()](const WantedBlocks&) -> Tables { throw Error(why); };
  }
  if (reader.read && contains(files, true, &SavedTables::is_adaptive)) {
    reader.read = [read = reader.read](const WantedBlocks& wanted) {
      Tables found = read(wanted);
      for (auto& entry : found) entry.second.is_adaptive = true;
      return found;
    };
  }
  return reader;
}

}  // namespace fabscope
