#pragma once

#include <span>

#include "graph/forwarding.h"
#include "graph/paths.h"

// Follows packets through the forwarding tables. All routes to one LID form a tree, so the work goes by
// destinations and never by pairs.

namespace fabscope {

// What is behind a switch's port.
struct Exit {
  enum class State : std::uint8_t { dead, works, unread };
  State state = State::dead;
  std::size_t edge = kUnreached;  // the caller's number for the link
  std::size_t far = kUnreached;   // the switch that it leads to

  bool is_trunk() const { return state == State::works && far != kUnreached; }
};

struct Forwarder {
  std::string id;
  std::vector<Exit> exits;  // by port
  Exit elsewhere;           // at any higher port

  const Exit& exit(std::size_t port) const { return port < exits.size() ? exits[port] : elsewhere; }
};

// Where a LID is: behind a switch's port, or at port 0 in the switch itself.
struct Terminal {
  std::uint16_t lid = 0;
  std::size_t at = 0;
  std::uint8_t port = 0;
};

// How much enters the fabric at each of some switches.
using Senders = std::vector<std::pair<std::size_t, double>>;

enum class Fate : std::uint8_t { delivered, dropped, loops, unread };

// What a switch does with the packets for one LID.
struct Turn {
  std::size_t at = 0;
  std::uint8_t port = kNoRoute;
  Fate fate = Fate::unread;       // in the end
  std::size_t next = kUnreached;  // a place in the same list; a later one closes a loop
  double load = 0;
};

class Router {
 public:
  Router(std::vector<Forwarder> switches, const TableReader& reader);

  const std::vector<Forwarder>& switches() const { return switches_; }
  const Exit& exit(const Turn& turn) const { return switches_[turn.at].exit(turn.port); }
  // Switches that working cables join have the same number.
  std::size_t subnet(std::size_t at) const { return subnets_[at]; }
  // From each switch to this one, in working cables.
  const std::vector<std::uint16_t>& distances(std::size_t to);

  // Nothing if it has not been read.
  std::optional<std::uint8_t> port_for(std::size_t at, std::uint16_t lid);
  // The switches that the packets pass, each after the one that it sends to. Senders in other subnets are
  // left out. The result lasts until the next call.
  std::span<const Turn> follow(const Terminal& to, const Senders& senders);

  // Runs `work`, reads the blocks that it missed, and so on until it misses none: one call for each hop.
  void on_demand(const std::function<void()>& work);
  // Reads at once what every switch does with these.
  void read_all(const std::vector<Terminal>& terminals);

  bool has_asked() const { return has_asked_; }
  bool has_tables() const { return !read_.empty(); }
  bool is_adaptive() const { return is_adaptive_; }
  // The switches at which a route met a block or a link that was not read.
  const std::set<std::size_t>& unread() const { return unread_; }
  // Whether a route so far ended in a hole or a loop.
  bool has_lost() const { return has_lost_; }
  // What the reader said, if it failed.
  const std::string& failure() const { return failure_; }

 private:
  struct Block {
    const std::uint8_t* ports = nullptr;
    bool is_asked = false;
  };

  Block& block(std::size_t at, std::size_t number);
  void want(std::size_t at, std::size_t number);
  void read_wanted();

  std::vector<Forwarder> switches_;
  const TableReader& reader_;
  std::vector<std::size_t> subnets_;
  Graph trunks_;
  std::vector<std::vector<std::uint16_t>> distances_;
  std::vector<std::vector<Block>> blocks_;  // by number, then by switch
  std::map<std::size_t, std::set<std::uint16_t>> wanted_;
  std::vector<Tables> read_;
  bool has_asked_ = false;
  bool is_adaptive_ = false;
  bool has_lost_ = false;
  std::set<std::size_t> unread_;
  std::string failure_;
  std::vector<Turn> turns_;
  std::vector<std::size_t> places_;  // of each switch in `turns_`
};

// One for each of these terminals, summed by switch.
Senders senders_of(const std::vector<Terminal>& terminals);
// Follows every route from one of the terminals to another.
void for_each_tree(Router& router, const std::vector<Terminal>& terminals,
                   const std::function<void(std::size_t to, std::span<const Turn>)>& take);

// How many of those routes arrive, and cross at least one of these edges.
std::uint64_t count_routes(Router& router, const std::vector<Terminal>& terminals,
                           const std::vector<bool>& edges);

// For each of `edges` edges, the part of the hosts' traffic that crosses it if each adapter sends as much to
// every other host: to its nearest adapters, or else to all.
std::vector<double> routed_shares(Router& router, const std::vector<std::vector<Terminal>>& hosts,
                                  bool to_nearest, std::size_t edges);

}  // namespace fabscope
