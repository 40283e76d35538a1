#include "probes/infiniband/pipeline.h"

#include <algorithm>
#include <array>
#include <utility>

namespace fabscope::infiniband {
namespace {

constexpr int kNarrowestWindow = 2;
constexpr int kFailuresToGiveUp = 3;
// Silent neighbours may hold up the window for this many timeouts. The rest get a shorter one, and one
// repeat.
constexpr int kPatience = 15;
constexpr int kHurry = 10;
constexpr Duration kFirstBackOff{5};
constexpr Duration kLongestWait{100};
// The kernel reports timeouts. Ours, this much later, is for a device that has stopped doing so.
constexpr Duration kDeadlineSlack{2000};

}  // namespace

std::string_view outcome_code(Outcome outcome) {
  constexpr std::array kCodes{"answered", "timeout", "busy", "redirect", "unsupported", "refused"};
  return kCodes.at(static_cast<std::size_t>(outcome));
}

std::string_view outcome_text(Outcome outcome) {
  constexpr std::array kTexts{"answered",
                              "no answer",
                              "it stayed busy",
                              "a redirect that could not be followed",
                              "it does not support the query",
                              "it refused the query"};
  return kTexts.at(static_cast<std::size_t>(outcome));
}

void Pipeline::add(Request request) {
  const std::size_t node = request.node;
  if (node >= nodes_.size()) nodes_.resize(node + 1);
  nodes_[node].waiting.push_back(std::move(request));
  mark_ready(node, /*first=*/false);
}

// A node that has been started on goes first, so that its ports are read at nearly one time.
void Pipeline::mark_ready(std::size_t node, bool first) {
  Node& state = nodes_[node];
  if (state.is_ready || state.waiting.empty() || state.active >= pacing_.per_node) return;
  state.is_ready = true;
  if (first) {
    ready_.push_front(node);
  } else {
    ready_.push_back(node);
  }
}

void Pipelines::run(const SweepControl& control, std::string_view stage) {
  constexpr std::size_t kProgressStep = 512;
  for (std::size_t reported = 0;;) {
    const bool stopping = control.stop.stop_requested();
    if (!stopping) {
      smps.fill_window();
      counters.fill_window();
    }
    if (smps.is_done(stopping) && counters.is_done(stopping)) return;
    if (const auto received =
            smps.transport_.receive(std::min(smps.longest_wait(), counters.longest_wait()))) {
      (class_of(received->mad) == MadClass::performance ? counters : smps).take(*received);
    } else {
      smps.expire();
      counters.expire();
    }
    const std::size_t finished = smps.finished_ + counters.finished_;
    if (control.progress && finished - reported >= kProgressStep)
      control.progress(stage, reported = finished);
  }
}

void Pipeline::fill_window() {
  while (std::ssize(in_flight_) < window_) {
    if (!to_repeat_.empty() && to_repeat_.begin()->first <= transport_.now()) {
      send(std::move(to_repeat_.extract(to_repeat_.begin()).mapped()));
      continue;
    }
    if (ready_.empty()) return;
    const std::size_t node = ready_.front();
    ready_.pop_front();
    nodes_[node].is_ready = false;
    if (nodes_[node].waiting.empty() || nodes_[node].active >= pacing_.per_node) continue;
    Request request = std::move(nodes_[node].waiting.front());
    nodes_[node].waiting.pop_front();
    start(std::move(request));
    mark_ready(node, /*first=*/true);
  }
}

void Pipeline::start(Request request) {
  const std::optional<Mad> mad = request.make();
  if (!mad) return;
  Node& node = nodes_[request.node];
  ++node.active;
  Flight flight{std::move(request), *mad};
  if (node.failures_in_a_row >= kFailuresToGiveUp) return finish(flight, Outcome::timeout, flight.mad);
  send(std::move(flight));
}

void Pipeline::send(Flight flight) {
  const std::uint32_t id = next_id_++;
  set_transaction_id(flight.mad, id);
  ++flight.attempts;
  // A first try is hurried too, once as many repeats have shown that the fabric loses datagrams.
  const bool is_short =
      is_hurried(flight) || (flight.attempts == 1 && std::cmp_greater(repeated_, kPatience * pacing_.window));
  const Duration timeout = is_short ? std::max(pacing_.timeout / kHurry, Duration{1}) : pacing_.timeout;
  flight.deadline = transport_.now() + pacing_.timeout + kDeadlineSlack;
  const Address address = nodes_[flight.request.node].redirect.value_or(flight.request.address);
  if (!transport_.send(flight.mad, address, timeout)) return handle_loss(std::move(flight));
  in_flight_.emplace_hint(in_flight_.end(), id, std::move(flight));
}

Duration Pipeline::longest_wait() const {
  if (to_repeat_.empty() || std::ssize(in_flight_) >= window_) return kLongestWait;
  return std::clamp(to_repeat_.begin()->first - transport_.now(), Duration{1}, kLongestWait);
}

void Pipeline::take(const Transport::Received& received) {
  const auto found = in_flight_.find(transaction_id(received.mad));
  if (found == in_flight_.end()) return;  // late, or not ours
  Flight flight = std::move(in_flight_.extract(found).mapped());
  if (received.timed_out || !answers(received.mad, flight.mad)) return handle_loss(std::move(flight));
  handle_reply(std::move(flight), received.mad);
}

void Pipeline::expire() {
  while (!in_flight_.empty() && in_flight_.begin()->second.deadline <= transport_.now()) {
    handle_loss(std::move(in_flight_.extract(in_flight_.begin()).mapped()));
  }
}

// A dead node is no sign of overload, and must not slow the rest. Loss is proven when a node that
// answers misses one, or when a repeat gets through.
void Pipeline::handle_loss(Flight flight) {
  Node& node = nodes_[flight.request.node];
  const bool at_node = !flight.request.to_neighbour;
  if (at_node && node.has_answered && transaction_id(flight.mad) >= narrowed_at_) narrow_window();
  ++flight.losses;
  if (flight.attempts <= (is_hurried(flight) ? std::min(pacing_.retries, 1) : pacing_.retries)) {
    to_repeat_.emplace(transport_.now(), std::move(flight));
    return;
  }
  if (at_node) {
    ++node.failures_in_a_row;
  } else {
    waits_in_vain_ += flight.attempts;
  }
  finish(flight, Outcome::timeout, flight.mad);
}

void Pipeline::handle_reply(Flight flight, const Mad& reply) {
  Node& node = nodes_[flight.request.node];
  if (flight.request.to_neighbour || !node.has_answered) {
    if (flight.losses > 0 && transaction_id(flight.mad) >= narrowed_at_) narrow_window();
  }
  repeated_ += flight.losses > 0 ? 1 : 0;
  node.has_answered = true;
  node.failures_in_a_row = 0;
  if (++replies_since_change_ >= window_ * 4 && window_ < pacing_.window) {
    ++window_;
    replies_since_change_ = 0;
  }

  const bool may_repeat = flight.attempts <= pacing_.retries + 1;
  switch (status_of(reply)) {
    case MadStatus::ok: return finish(flight, Outcome::answered, reply);
    case MadStatus::unsupported: return finish(flight, Outcome::unsupported, reply);
    case MadStatus::other: return finish(flight, Outcome::refused, reply);
    case MadStatus::busy: {
      if (!may_repeat) return finish(flight, Outcome::busy, reply);
      const Duration when = transport_.now() + kFirstBackOff * (1 << (flight.attempts - 1));
      to_repeat_.emplace(when, std::move(flight));
      return;
    }
    case MadStatus::redirect: {
      const auto target = flight.request.address.qp != 0 ? redirect_target(reply) : std::nullopt;
      if (!target || !may_repeat) return finish(flight, Outcome::redirect, reply);
      node.redirect = target;
      to_repeat_.emplace(transport_.now(), std::move(flight));
      return;
    }
  }
}

void Pipeline::finish(const Flight& flight, Outcome outcome, const Mad& reply) {
  --nodes_[flight.request.node].active;
  ++finished_;
  mark_ready(flight.request.node, /*first=*/true);
  flight.request.done(outcome, reply);
}

bool Pipeline::is_hurried(const Flight& flight) const {
  return flight.request.to_neighbour && waits_in_vain_ > kPatience * pacing_.window;
}

void Pipeline::narrow_window() {
  window_ = std::max(std::min(kNarrowestWindow, pacing_.window), window_ / 2);
  replies_since_change_ = 0;
  narrowed_at_ = next_id_;
}

}  // namespace fabscope::infiniband
