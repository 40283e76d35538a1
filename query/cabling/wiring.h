#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/text.h"
#include "health/view.h"

// A view's cables, indexed by device. It points into the view, which must outlive it.

namespace fabscope::query::cabling {

struct Node;

// One end of a cable, whether that works or is only remembered.
struct Plug {
  const Link* link = nullptr;
  End end = 0;
  const Node* node = nullptr;
  const Plug* far = nullptr;  // null if the far end is anonymous

  // These two are of an XDR cable, which `link` is one plane of.
  bool is_planar_adapter = false;  // its planes have numbers of their own, and the cable is at port 1
  const Finding* lost_planes = nullptr;

  const std::string& port() const {
    static const std::string kFirst = "1";
    return is_planar_adapter ? kFirst : link->end(end)->port.str();
  }
  const std::string& label() const { return link->labels[end]; }
  bool is_live() const { return has_signal(link->state); }
  bool is_unread() const { return link->status == Status::unknown && !is_live(); }
  bool is_infiniband() const { return link->wire.fabric == Fabric::infiniband; }
};

struct Node {
  const KnownDevice* device = nullptr;
  std::size_t index = 0;
  std::vector<Plug> plugs;  // by port
  bool is_read = false;     // its own ports were listed, so it is not known only as a neighbour

  bool is_switch() const { return device->kind == Kind::network_switch; }
  bool is_adapter() const { return device->kind == Kind::adapter; }
  bool is_ethernet() const { return !plugs.front().is_infiniband(); }
  // Empty if it is not known. An adapter that only LLDP has seen is named after its host.
  const std::string& host() const {
    return device->host.empty() && is_adapter() && is_ethernet() ? device->name : device->host;
  }
  // Null if no cable was ever seen there.
  const Plug* at(std::string_view port) const;
};

class Wiring {
 public:
  explicit Wiring(const View& view);
  Wiring(const Wiring&) = delete;
  Wiring& operator=(const Wiring&) = delete;

  // The devices that have an InfiniBand or Ethernet link, by id.
  const std::vector<Node>& nodes() const { return nodes_; }
  const Node* find(std::string_view id) const;

  // Whether the sweeps reached all of their fabric.
  bool is_whole() const { return whole_; }
  // Whether a cable at this port, or with no port at any, could have escaped the sweeps.
  bool may_hide(const Node& node, const std::string& port = "") const;

 private:
  void note_gaps(const Source& source);
  void note_read(const Source& source);

  std::vector<Node> nodes_;
  std::unordered_map<std::string_view, const Node*> by_id_;
  std::set<PortRef> gaps_;
  bool whole_ = true;
  bool gaps_known_ = true;
  bool misses_a_switch_ = false;
};

// What a switch's description says: "MF0;core1:MCS8500/L16/U2" is chip 2 of blade L16 in core1.
struct SwitchName {
  std::string_view system;
  std::string_view part;  // "L16/U2"; empty unless it is one of a director's chips
};
SwitchName switch_name(std::string_view description);

// "mlx5_5" of "gpu1 mlx5_5", in lower case. Also of "gpu1 HCA-6": rdma-ndd and OFED count differently.
std::string adapter_name(const KnownDevice& adapter);
std::string canonical_adapter(std::string_view name);

}  // namespace fabscope::query::cabling
