#include "probes/infiniband/tables.h"

#include "base/error.h"
#include "base/log.h"
#include "base/ranges.h"

namespace fabscope::infiniband {
namespace {

// Calls take(the reply) only if one comes.
template <class Take>
void ask_table(Way& way, std::size_t place, const Route& route, Attribute attribute, std::uint32_t block,
               Take take) {
  way.pipelines.smps.add(
      {.node = place,
       .make = [&way, &route, attribute, block] { return smp_request(route, attribute, block, way.m_key); },
       .done =
           [take](Outcome outcome, const Mad& reply) {
             if (outcome == Outcome::answered) take(reply);
           },
       .to_neighbour = attribute == Attribute::mellanox_adaptive_groups,
       .is_brief = attribute == Attribute::mellanox_adaptive_groups});
}

// Switch-IB and all that came after it.
bool may_route_adaptively(const NodeInfo& info) { return info.vendor == kNvidia && info.product >= 0xcb20; }

template <class Queue>
void ask_each_subnet(LocalPorts& local, const Options& options, const Atlas& atlas, Queue queue) {
  for (const auto& chart : atlas.charts()) {
    try {
      Way way(chart->open(local), options);
      queue(way, *chart);
      way.pipelines.run({}, "");
    } catch (const Error& error) {
      log_warning(error.what());
    }
  }
}

}  // namespace

// A server has few threads, and they must not all queue behind one long read.
std::unique_lock<std::timed_mutex> LiveTables::take_turn() {
  std::unique_lock lock(mutex_, std::chrono::seconds{2});
  if (!lock) throw Error("they are being read for another question; ask again shortly");
  return lock;
}

// A subnet manager routes anew soon after a change, and does not say when it is done.
void LiveTables::drop_old() {
  using namespace std::chrono_literals;
  const auto now = std::chrono::steady_clock::now();
  const auto changed = atlas_.changed();
  if (kept_since_ > changed && now - kept_since_ - took_ < (now - changed < 1min ? 1s : 10s)) return;
  kept_.clear();
}

void LiveTables::expire() {
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) drop_old();
}

// The blocks are asked for a few at a time, or a whole fabric's requests would wait in memory.
void LiveTables::read_switch(Way& way, const Chart& chart, std::size_t place,
                             const std::set<std::uint16_t>& blocks, Kept& kept) {
  const Chart::Switch& known = chart.switches[place];
  const Route& route = *known.route;
  if (!kept.top) {
    return ask_table(way, place, route, Attribute::node_info, 0, [&, place](const Mad& node) {
      if (decode_node_info(node).guid != known.info.guid) return;
      if (may_route_adaptively(known.info)) {
        // The groups of equal ports are empty unless the manager has set adaptive routing up.
        ask_table(way, place, route, Attribute::mellanox_adaptive_groups, 0,
                  [&](const Mad& groups) { kept.table.is_adaptive = decode_block(groups) != Block{}; });
      }
      ask_table(way, place, route, Attribute::switch_info, 0, [&, place](const Mad& info) {
        kept.top = decode_table_top(info);
        read_switch(way, chart, place, blocks, kept);
      });
    });
  }
  constexpr std::size_t kAtATime = 32;
  const auto awaited = std::make_shared<std::size_t>(0);
  for (const std::uint16_t number : blocks) {
    if (kept.table.blocks.contains(number)) continue;
    if (number * kLidsInBlock > *kept.top) {
      kept.table.blocks[number].fill(kNoRoute);
      continue;
    }
    ask_table(way, place, route, Attribute::forwarding_table, number,
              [&, place, number, awaited](const Mad& reply) {
                Block& block = kept.table.blocks[number] = decode_block(reply);
                // What stands above the top is not used.
                std::fill(block.begin() + std::min(kLidsInBlock, *kept.top + 1 - number * kLidsInBlock),
                          block.end(), kNoRoute);
                if (--*awaited == 0) read_switch(way, chart, place, blocks, kept);
              });
    if (++*awaited == kAtATime) return;
  }
}

Tables LiveTables::read(const WantedBlocks& wanted) {
  const auto lock = take_turn();
  drop_old();
  const bool is_first = kept_.empty();
  if (is_first) kept_since_ = std::chrono::steady_clock::now();
  ask_each_subnet(local_, options_, atlas_, [&](Way& way, const Chart& chart) {
    for (const auto& [id, blocks] : wanted) {
      const std::size_t place = chart.find(id);
      if (place != Chart::kNone && chart.switches[place].route)
        read_switch(way, chart, place, blocks, kept_[id]);
    }
  });
  if (is_first) took_ = std::chrono::steady_clock::now() - kept_since_;
  Tables tables;
  for (const auto& [id, blocks] : wanted) {
    const Kept* kept = value_at(kept_, id);
    if (!kept || !kept->top) continue;
    SwitchTable& table = tables[id] = {.is_adaptive = kept->table.is_adaptive};
    for (const std::uint16_t number : blocks) {
      if (const Block* block = value_at(kept->table.blocks, number))
        table.blocks.emplace_hint(table.blocks.end(), number, *block);
    }
  }
  return tables;
}

std::map<PortRef, std::vector<std::uint16_t>> LiveTables::read_partitions(const std::set<PortRef>& ports) {
  constexpr std::uint32_t kKeysInBlock = 32;
  constexpr std::uint32_t kMostBlocks = 16;
  struct Reading {
    Route route;
    std::uint32_t awaited = 0;
    std::vector<std::uint16_t> keys;
  };
  const auto lock = take_turn();
  std::map<PortRef, Reading> readings;
  ask_each_subnet(local_, options_, atlas_, [&](Way& way, const Chart& chart) {
    std::size_t adapters = 0;
    for (const Chart::Switch& near : chart.switches) {
      for (std::size_t port = 1; near.route && port < near.cables.size(); ++port) {
        const Chart::Cable& cable = near.cables[port];
        if (cable.guid == 0 || cable.far != Chart::kNone || cable.partition_slots == 0) continue;
        const PortRef far{guid_id(cable.guid), std::to_string(cable.far_port)};
        if (!ports.contains(far)) continue;
        const std::uint32_t blocks =
            std::min((cable.partition_slots + kKeysInBlock - 1) / kKeysInBlock, kMostBlocks);
        Reading& reading = readings[far] = {*near.route + static_cast<std::uint8_t>(port), blocks};
        ++adapters;
        for (std::uint32_t block = 0; block < blocks; ++block) {
          ask_table(way, adapters, reading.route, Attribute::partition_table, block,
                    [&reading](const Mad& reply) {
                      append(reading.keys, decode_partition_keys(reply));
                      --reading.awaited;
                    });
        }
      }
    }
  });
  std::map<PortRef, std::vector<std::uint16_t>> keys;
  for (auto& [port, reading] : readings) {
    if (reading.awaited == 0) keys.emplace(port, std::move(reading.keys));
  }
  return keys;
}

}  // namespace fabscope::infiniband
