#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <string_view>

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
};

// Keeps a window of requests in flight. It repeats those that are lost or meet a busy node, follows
// redirects, narrows the window while replies get lost, and gives up early on a node that is silent.
class Pipeline {
 public:
  Pipeline(Transport& transport, const Pacing& pacing)
      : transport_(transport), pacing_(pacing), window_(pacing.window) {}

  void add(Request request);
  Duration now() const { return transport_.now(); }
  std::size_t finished() const { return finished_; }
  // Those that were answered, but not the first time.
  std::size_t repeated() const { return repeated_; }

 private:
  friend struct Pipelines;

  struct Flight {
    Request request;
    Mad mad;
    int attempts = 0;
    int losses = 0;
    Duration deadline{};
  };
  struct Node {
    std::list<Request> waiting;
    int active = 0;
    int failures_in_a_row = 0;
    bool has_answered = false;
    bool is_ready = false;
    std::optional<Address> redirect;
  };

  void mark_ready(std::size_t node, bool first);
  void fill_window();
  void start(Request request);
  void send(Flight flight);
  bool is_done(bool stopping) const { return in_flight_.empty() && (stopping || to_repeat_.empty()); }
  Duration longest_wait() const;
  void take(const Transport::Received& received);
  void expire();
  void handle_loss(Flight flight);
  void handle_reply(Flight flight, const Mad& reply);
  void finish(const Flight& flight, Outcome outcome, const Mad& reply);
  bool is_hurried(const Flight& flight) const;
  void narrow_window();

  Transport& transport_;
  Pacing pacing_;
  int window_;
  int replies_since_change_ = 0;
  std::uint32_t narrowed_at_ = 0;  // requests sent before this were sent under the wider window
  std::uint32_t next_id_ = 1;
  std::size_t finished_ = 0;
  std::size_t repeated_ = 0;
  int waits_in_vain_ = 0;  // timeouts spent on neighbours that never answered
  std::deque<Node> nodes_;
  std::deque<std::size_t> ready_;
  std::map<std::uint32_t, Flight> in_flight_;  // by transaction id, and so by deadline
  std::multimap<Duration, Flight> to_repeat_;  // by when
};

// SMPs and counter queries share a transport and run side by side, each in its own window.
struct Pipelines {
  Pipeline smps;
  Pipeline counters;

  // Returns when every request is done or, if asked to stop, when those in flight are.
  void run(const SweepControl& control, std::string_view stage);
};

}  // namespace fabscope::infiniband
