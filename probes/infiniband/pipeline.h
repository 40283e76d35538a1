#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <string_view>
#include <unordered_map>

#include "probes/infiniband/transport.h"
#include "probes/probe.h"

namespace fabscope::infiniband {

// How hard a sweep may press on the fabric.
struct Pacing {
  int window = 16;   // requests in flight
  int per_node = 2;  // of those, at any one node
  Duration timeout{200};
  int retries = 3;
};

enum class Outcome { answered, timeout, busy, redirect, unsupported, refused };
// "timeout", "busy"...: the code of a failure in coverage.
std::string_view outcome_code(Outcome outcome);
std::string_view outcome_text(Outcome outcome);

struct Request {
  std::size_t node = 0;  // any number that stands for the node that bears the load
  Address address;
  // Called when the request's turn comes. Returns nothing if it is no longer needed.
  std::function<std::optional<Mad>()> make;
  // The datagram is the reply if the outcome is `answered`. It may add more requests.
  std::function<void(Outcome, const Mad&)> done;
  // It passes through `node` to a neighbour, so silence says nothing of `node`.
  bool to_neighbour = false;
  // Its last try is no longer than the others.
  bool is_brief = false;
  // If set, it gets two tries, which wait at least this long.
  Duration patience{0};
};

// Keeps a window of requests in flight. It repeats those that are lost or meet a busy node, follows
// redirects, and gives up early on a node that is silent. docs/reference/infiniband.md has the rules.
class Pipeline {
 public:
  Pipeline(Transport& transport, const Pacing& pacing)
      : transport_(transport), pacing_(pacing), window_(pacing.window) {}

  void add(Request request);
  Duration now() const { return transport_.now(); }

  // Of the requests that were answered in the end.
  struct Losses {
    std::size_t answered = 0;
    std::size_t lost = 0;  // tries before that
  };
  const Losses& losses() const { return losses_; }
  Losses losses_at(std::size_t node) const { return node < nodes_.size() ? nodes_[node].losses : Losses{}; }

 private:
  friend struct Pipelines;

  // Each try has its own transaction id, and the reply to any of them counts.
  struct Flight {
    Request request;
    Mad mad;
    std::uint32_t attempts = 0;
    std::uint32_t refusals = 0;  // of those, answered with busy or a redirect
    std::uint64_t turn = 0;      // of its latest try, among all
    Duration sent{};
    Duration due{};
    bool holds_window = false;
    bool holds_node = true;
  };
  struct Try {
    std::uint32_t flight;
    std::uint64_t turn;
  };
  struct Node {
    std::list<Request> waiting;
    int active = 0;
    int failures_in_a_row = 0;
    bool is_ready = false;
    Duration slowest{0};
    Losses losses;
    std::optional<Address> redirect;
  };

  void mark_ready(std::size_t node, bool first);
  void fill_window();
  void start(Request request);
  void send(std::uint32_t number, Flight& flight);
  bool is_done(bool stopping) const { return stopping ? holding_ == 0 : flights_.empty(); }
  Duration longest_wait() const;
  void take(const Transport::Received& received);
  void expire(bool is_drained);
  void handle_loss(std::uint32_t number, Flight& flight);
  void handle_reply(std::uint32_t number, Flight& flight, const Mad& reply);
  void repeat(std::uint32_t number, Flight& flight, Duration when);
  void finish(std::uint32_t number, Outcome outcome, const Mad& reply);
  void leave_window(Flight& flight);
  void leave_node(Flight& flight);
  Flight* flight_of(const Try& sent);

  bool is_lossy() const;
  std::uint32_t most_attempts(const Flight& flight) const;
  Duration usual_timeout() const;
  Duration hold() const;
  void count_losses(Node& node, std::size_t lost);

  Transport& transport_;
  Pacing pacing_;
  int window_;
  int holding_ = 0;
  std::uint32_t last_number_ = 0;
  std::uint64_t last_turn_ = 0;
  std::uint64_t answered_turn_ = 0;
  std::size_t finished_ = 0;
  bool has_timed_out_ = false;
  double round_trip_ = 0;  // in milliseconds, smoothed as TCP does
  double deviation_ = 0;
  Losses losses_;
  Losses lately_;
  double widest_loss_ = 0;    // the share that was lost when the window was first narrowed
  bool is_not_ours_ = false;  // narrowing it did not help
  std::deque<Node> nodes_;
  std::deque<std::size_t> ready_;
  std::unordered_map<std::uint32_t, Flight> flights_;
  std::deque<Try> in_window_;  // oldest first; these three also have tries that are over
  std::multimap<Duration, Try> overdue_;
  std::multimap<Duration, Try> to_repeat_;
};

// SMPs and counter queries share a transport and run side by side, each in its own window.
struct Pipelines {
  Pipeline smps;
  Pipeline counters;

  // Returns when every request is done or, if asked to stop, when those in the windows are.
  void run(const SweepControl& control, std::string_view stage);
};

}  // namespace fabscope::infiniband
