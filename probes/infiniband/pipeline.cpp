#include "probes/infiniband/pipeline.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/ranges.h"

namespace fabscope::infiniband {
namespace {

constexpr int kNarrowestWindow = 2;
constexpr int kFailuresToGiveUp = 3;
constexpr Duration kFirstBackOff{5};
constexpr Duration kLongestWait{100};
// The last try is so many timeouts long, since real switches allow themselves 2.1 s.
constexpr int kLastTry = 11;
// A transaction id is a flight's number, and above it that of the try.
constexpr std::uint32_t kFlightNumbers = kTransactionIds / 16;
constexpr std::uint32_t kLossyAttempts = 12;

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
    const auto received = smps.transport_.receive(std::min(smps.longest_wait(), counters.longest_wait()));
    if (received) {
      (class_of(received->mad) == MadClass::performance ? counters : smps).take(*received);
    }
    smps.expire(!received);
    counters.expire(!received);
    const std::size_t finished = smps.finished_ + counters.finished_;
    if (control.progress && finished - reported >= kProgressStep)
      control.progress(stage, reported = finished);
  }
}

void Pipeline::fill_window() {
  while (holding_ < window_) {
    if (!to_repeat_.empty() && to_repeat_.begin()->first <= transport_.now()) {
      const Try last = to_repeat_.extract(to_repeat_.begin()).mapped();
      if (Flight* flight = flight_of(last)) send(last.flight, *flight);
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
  while (flights_.contains(last_number_ = (last_number_ + 1) % kFlightNumbers)) continue;
  Flight& flight = flights_.try_emplace(last_number_, Flight{std::move(request), *mad}).first->second;
  if (node.failures_in_a_row >= kFailuresToGiveUp) return finish(last_number_, Outcome::timeout, *mad);
  send(last_number_, flight);
}

// Until repeats have got through, silence more likely means a slow or a dead node.
bool Pipeline::is_lossy() const { return losses_.lost >= 3; }

std::uint32_t Pipeline::most_attempts(const Flight& flight) const {
  if (flight.request.patience > Duration{0}) return std::min(pacing_.retries, 1) + 1;
  return std::max<std::uint32_t>(pacing_.retries + 1, is_lossy() ? kLossyAttempts : 0);
}

Duration Pipeline::usual_timeout() const {
  constexpr double kShortest = 3;
  if (losses_.answered == 0) return pacing_.timeout;
  return std::min(Duration(std::lround(kShortest + round_trip_ + 4 * deviation_)), pacing_.timeout);
}

// How long a try keeps its place in the window. One that is that late is in no switch's buffer any more.
Duration Pipeline::hold() const { return is_lossy() || has_timed_out_ ? usual_timeout() : pacing_.timeout; }

void Pipeline::send(std::uint32_t number, Flight& flight) {
  const Node& node = nodes_[flight.request.node];
  set_transaction_id(flight.mad, flight.attempts % 16 * kFlightNumbers + number);
  Duration timeout = pacing_.timeout;
  if (is_lossy())
    timeout = std::min(timeout, std::max(usual_timeout(), 2 * node.slowest) * (1 << flight.attempts / 3));
  const Duration longest = kLastTry * pacing_.timeout;
  if (++flight.attempts - flight.refusals >= most_attempts(flight))
    timeout = flight.request.is_brief || node.failures_in_a_row > 0 ? pacing_.timeout : longest;
  timeout = std::max(timeout, flight.request.patience);
  flight.sent = transport_.now();
  flight.due = flight.sent + timeout;
  flight.turn = ++last_turn_;
  flight.holds_window = true;
  ++holding_;
  in_window_.push_back({number, flight.turn});
  // The kernel drops a reply that comes after its timeout, and searches all that it still waits for.
  const Duration awaited = std::max(timeout, is_lossy() ? pacing_.timeout : longest);
  if (!transport_.send(flight.mad, node.redirect.value_or(flight.request.address), awaited))
    handle_loss(number, flight);
}

Pipeline::Flight* Pipeline::flight_of(const Try& sent) {
  Flight* flight = value_at(flights_, sent.flight);
  return flight && flight->turn == sent.turn ? flight : nullptr;
}

Duration Pipeline::longest_wait() const {
  Duration wait = holding_ > 0 ? std::min(hold() / 2, kLongestWait) : kLongestWait;
  if (!overdue_.empty()) wait = std::min(wait, overdue_.begin()->first - transport_.now());
  if (!to_repeat_.empty() && holding_ < window_)
    wait = std::min(wait, to_repeat_.begin()->first - transport_.now());
  return std::max(wait, Duration{1});
}

void Pipeline::take(const Transport::Received& received) {
  const std::uint32_t number = transaction_id(received.mad) % kFlightNumbers;
  const std::uint32_t attempt = transaction_id(received.mad) / kFlightNumbers;
  Flight* flight = value_at(flights_, number);
  if (!flight || attempt >= flight->attempts) return;  // late, or not ours
  const bool is_latest = attempt == (flight->attempts - 1) % 16;
  if (received.timed_out || !answers(received.mad, flight->mad)) {
    if (is_latest && flight->turn != 0) handle_loss(number, *flight);
    return;
  }
  Node& node = nodes_[flight->request.node];
  // A reply to an earlier try shows a slow node, and no loss.
  const Duration took = is_latest ? transport_.now() - flight->sent : pacing_.timeout;
  node.slowest = std::max(node.slowest, took);
  if (is_latest) {
    const double error = static_cast<double>(took.count()) - round_trip_;
    round_trip_ += error / 8;
    deviation_ += (std::abs(error) - deviation_) / 4;
    answered_turn_ = std::max(answered_turn_, flight->turn);
  }
  if (is_latest || status_of(received.mad) == MadStatus::ok) {
    count_losses(node, attempt - std::min(attempt, flight->refusals));
    handle_reply(number, *flight, received.mad);
  }
}

// While replies wait to be read, as after a pause of this process, only a try that was overtaken is late.
void Pipeline::expire(bool is_drained) {
  if (in_window_.empty() && overdue_.empty()) return;
  const Duration now = transport_.now();
  for (; !in_window_.empty(); in_window_.pop_front()) {
    const Try oldest = in_window_.front();
    Flight* flight = flight_of(oldest);
    if (!flight) continue;
    if ((!is_drained && oldest.turn > answered_turn_) || now < flight->sent + hold()) break;
    leave_window(*flight);
    if (flight->request.to_neighbour) leave_node(*flight);
    overdue_.emplace(flight->due, oldest);
  }
  while (!overdue_.empty() && overdue_.begin()->first <= now) {
    const Try late = overdue_.extract(overdue_.begin()).mapped();
    if (Flight* flight = flight_of(late)) handle_loss(late.flight, *flight);
  }
}

void Pipeline::handle_loss(std::uint32_t number, Flight& flight) {
  has_timed_out_ = true;
  if (flight.attempts - flight.refusals < most_attempts(flight))
    return repeat(number, flight, transport_.now());
  if (!flight.request.to_neighbour) ++nodes_[flight.request.node].failures_in_a_row;
  finish(number, Outcome::timeout, Mad(flight.mad));
}

void Pipeline::handle_reply(std::uint32_t number, Flight& flight, const Mad& reply) {
  Node& node = nodes_[flight.request.node];
  node.failures_in_a_row = 0;
  const bool may_repeat = std::cmp_less_equal(flight.refusals, pacing_.retries);
  switch (status_of(reply)) {
    case MadStatus::ok: return finish(number, Outcome::answered, reply);
    case MadStatus::unsupported: return finish(number, Outcome::unsupported, reply);
    case MadStatus::other: return finish(number, Outcome::refused, reply);
    case MadStatus::busy:
      if (!may_repeat) return finish(number, Outcome::busy, reply);
      return repeat(number, flight, transport_.now() + kFirstBackOff * (1 << flight.refusals++));
    case MadStatus::redirect: {
      const auto target = class_of(reply) == MadClass::performance ? redirect_target(reply) : std::nullopt;
      if (!target || !may_repeat) return finish(number, Outcome::redirect, reply);
      node.redirect = target;
      ++flight.refusals;
      return repeat(number, flight, transport_.now());
    }
  }
}

// A flight that waits to be repeated has no turn.
void Pipeline::repeat(std::uint32_t number, Flight& flight, Duration when) {
  leave_window(flight);
  if (std::exchange(flight.turn, 0) != 0) to_repeat_.emplace(when, Try{number, 0});
}

void Pipeline::finish(std::uint32_t number, Outcome outcome, const Mad& reply) {
  const auto done = flights_.extract(number);
  leave_window(done.mapped());
  leave_node(done.mapped());
  ++finished_;
  done.mapped().request.done(outcome, reply);
}

void Pipeline::leave_window(Flight& flight) { holding_ -= std::exchange(flight.holds_window, false) ? 1 : 0; }

void Pipeline::leave_node(Flight& flight) {
  if (!std::exchange(flight.holds_node, false)) return;
  --nodes_[flight.request.node].active;
  mark_ready(flight.request.node, /*first=*/true);
}

// A switch drops SMPs that come too fast, and a narrower window cures that. If a quarter of the window loses
// nearly as many, a cable does it, and the sweep must not crawl.
void Pipeline::count_losses(Node& node, std::size_t lost) {
  constexpr std::size_t kSample = 64;
  for (Losses* count : {&node.losses, &losses_, &lately_}) *count = {count->answered + 1, count->lost + lost};
  if (lately_.answered < kSample) return;
  const double share = static_cast<double>(std::exchange(lately_, {}).lost) / kSample;
  if (window_ == pacing_.window) widest_loss_ = share;
  is_not_ours_ |= 4 * window_ <= pacing_.window && share > widest_loss_ / 2;
  if (is_not_ours_) {
    window_ = pacing_.window;
  } else if (share > 0.02) {
    window_ = std::max(std::min(kNarrowestWindow, pacing_.window), window_ / 2);
  } else {
    window_ = std::min(window_ + 1, pacing_.window);
  }
}

}  // namespace fabscope::infiniband
