#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "probes/formats/plans/plan.h"
#include "query/cabling/faults.h"
#include "query/cabling/wiring.h"

// From a plan's spelling of a port to the port.

namespace fabscope::query::cabling {

// Valid while its Directory is.
struct Place {
  std::span<const Node* const>
      nodes;                       // sorted. None if it is not in the fabric; several if they share a name
  std::string port;                // empty if any will do
  bool understood = true;          // else only its switch or its host is known
  bool is_free_on_host = false;    // an interface with no link, of a host that reports on itself
  bool is_for_management = false;  // a switch's, which no probe reads

  const Node* node() const { return nodes.size() == 1 ? nodes.front() : nullptr; }
  bool is_certain() const { return understood && nodes.size() <= 1; }
  bool admits(const Plug& plug) const;
  // The cable there, live or not. Null if there is none, or if the place is not certain.
  const Plug* plug() const;
};

Spot spot_of(const Place& place, const plans::PlannedEnd& end);

class Directory {
 public:
  Directory(const Wiring& wiring, const plans::Plan& plan);

  Place find(const plans::PlannedEnd& end) const;

 private:
  using Nodes = std::span<const Node* const>;
  using Index = std::unordered_map<std::string, std::vector<const Node*>>;

  static Nodes look_up(const Index& index, const std::string& key);
  Nodes only(const Node& node) const { return {&all_[node.index], 1}; }
  Nodes called(const std::string& name) const;
  Place by_name(const plans::PlannedEnd& end) const;
  Place by_id(const plans::PlannedEnd& end) const;
  Place on_switch(Nodes chips, const std::string& name, const std::string& port) const;
  static Place on_ethernet_switch(Nodes switches, const std::string& port);
  std::optional<Place> on_interface(Nodes adapters, const std::string& port) const;
  Place on_host(Nodes adapters, std::string port) const;

  const Wiring& wiring_;
  std::vector<const Node*> all_;
  Index names_;
  Index hosts_;
  std::unordered_set<const Node*> claimed_;           // by their ids
  std::unordered_set<std::string> planned_switches_;  // by the names of their ports
};

}  // namespace fabscope::query::cabling
