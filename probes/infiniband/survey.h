#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "probes/infiniband/mad.h"
#include "probes/infiniband/nodes.h"

// What a sweep has found so far. One Survey spans all subnets, since an adapter may be in two.

namespace fabscope::infiniband {

struct Node;

struct NodePort {
  std::optional<PortInfo> info;
  Interned label;
  bool speed_unread = false;
  Node* peer = nullptr;
  std::uint8_t peer_port = 0;
  std::uint64_t guid = 0;
  Route route;      // that reaches it, on an adapter or a router
  int subnet = -1;  // in which it was reached
  Counters counters;
  bool counters_unread = false;
  std::optional<NarrowValues> narrow;  // as last read, in a series of sweeps
  Duration counted{};                  // when, by the transport's clock
};

struct Node {
  std::size_t index = 0;
  NodeInfo info;
  Route route;
  std::string description;
  std::vector<NodePort> ports;  // by number; 0 is a switch's own
  bool duplicate = false;
  std::optional<CounterSupport> support;  // once counters have been read
  Counters error_sums;                    // over a switch's ports, in a series of sweeps
  std::size_t ports_awaited = 0;          // of a switch, while they are read
  std::optional<Block> state_table;       // of a switch, in a series of sweeps
  bool wide_errors_count = false;         // one of its 64-bit error counters has been seen to
  bool wide_error_is_dead = false;        // and one has been seen not to
  bool changed = false;                   // the next walk must read it again
  bool is_recalled = false;               // this walk took it from the last one

  bool is_switch() const { return kind_of(info.type) == Kind::network_switch; }
  // The port whose PortInfo has the LID and the capabilities that hold for `port`.
  std::uint8_t managing_port(std::size_t port) const {
    return is_switch() ? 0 : static_cast<std::uint8_t>(port);
  }
  const Route& route_to(std::size_t port) const { return is_switch() ? route : ports[port].route; }
  std::string name() const { return description.empty() ? guid_id(info.guid) : description; }

  // For counters that were read under the LID of `managing`, and may be another node's.
  void drop_counters(std::uint8_t managing) {
    for (std::size_t number = 1; number < ports.size(); ++number) {
      if (managing_port(number) != managing || ports[number].counters.empty()) continue;
      ports[number].counters = {};
      ports[number].counters_unread = true;
    }
  }
};

// The nodes at both ends of that port's cable.
inline void mark_changed(Node& node, std::size_t port) {
  node.changed = true;
  if (node.ports[port].peer) node.ports[port].peer->changed = true;
}

struct Survey {
  // Descriptions arrive in any order, so failures are put into words at the end.
  struct Problem {
    std::string code;
    const Node* node;
    std::size_t port;  // 0 for the whole node
    std::string before_name;
    std::string after_name;
  };

  // A switch keeps the first route that reached it, so the order of the walk decides which cables carry it.
  bool highest_port_first = false;
  bool errors_only = false;
  bool is_of_series = false;  // so it keeps what the next sweep can build on
  bool is_repeat = false;     // and this is such a next sweep
  bool repeatable = true;     // every node could be told from the others, and reached
  bool complete = true;       // else there are nodes or ports that it could not read
  bool lossy_route = false;   // a node that had answered fell silent

  std::deque<Node> nodes;
  std::unordered_map<std::uint64_t, Node*> by_guid;
  std::vector<Problem> problems;
};

}  // namespace fabscope::infiniband
