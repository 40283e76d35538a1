#pragma once

#include "graph/router.h"
#include "query/network.h"
#include "query/parameters.h"

namespace fabscope::query {

// The LID of each port, by the latest snapshot that gives one. A switch's is at port 0.
std::map<PortRef, std::uint16_t> lids_in(const View& view);

// When an InfiniBand link last came or went, not counting the first sight of the fabric.
std::optional<Time> last_recabling(const Network& network);

inline constexpr const char* kSettling =
    "A link has changed in the last minute, so the subnet manager may still be routing anew";

// The InfiniBand switches and adapters of a network, with the forwarding tables that a question can have.
class Routing {
 public:
  // Null if no table can be had, or none is wanted, or the question is about the past. The network must be of
  // `asked.view()`.
  static std::unique_ptr<Routing> of(const Parameters& asked, const Network& network);
  Routing(const View& view, const Network& network, const TableReader& reader);

  // Where a switch's own LID is. Nothing for another vertex, or without a LID.
  std::optional<Terminal> terminal_in(std::size_t vertex) const;
  // The same for the adapter on a working cable.
  std::optional<Terminal> terminal_on(std::size_t edge) const;
  std::size_t vertex_of(std::size_t at) const { return vertices_[at]; }
  const KnownDevice& switch_at(std::size_t at) const { return *network.devices[vertices_[at]]; }
  const KnownDevice& adapter_of(const Terminal& terminal) const;
  const PortRef& port_of(const Terminal& terminal) const;

  // Whether every route so far could be followed to its end.
  bool is_known() const { return router.has_tables() && router.unread().empty(); }
  // If not, why.
  std::string gap() const;
  // For an answer that went by the tables if they are known, and else by the wiring.
  std::string basis() const;

 private:
  std::vector<Forwarder> forwarders(const View& view);
  std::size_t cable_of(const Terminal& terminal) const {
    return router.switches()[terminal.at].exit(terminal.port).edge;
  }

  std::vector<std::size_t> vertices_;
  std::map<std::size_t, Terminal> by_vertex_;
  std::map<std::size_t, Terminal> by_edge_;

 public:
  const Network& network;
  Router router;
  std::vector<Terminal> terminals;  // of the adapters, by LID
  bool is_settling = false;         // see kSettling
};

}  // namespace fabscope::query
