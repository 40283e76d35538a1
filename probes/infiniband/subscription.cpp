#include "probes/infiniband/subscription.h"

#include <fmt/format.h>

#include "base/log.h"

namespace fabscope::infiniband {
namespace {

using namespace std::chrono_literals;

constexpr Duration kRenewal = 10s;
constexpr Duration kAnswerTime = 1s;
// An SA answers no one while its manager works out the routes.
constexpr Duration kLease = 25s;

}  // namespace

Subscription::~Subscription() {
  if (!master_) return;
  std::set<std::uint16_t> ignored;
  is_awaited_ = true;
  for (int tries = 0; tries < 2 && is_awaited_; ++tries) {
    send(false);
    for (const Duration end = transport_.now() + kAnswerTime / 4; is_awaited_ && transport_.now() < end;)
      await_traps(10ms, ignored);
  }
}

void Subscription::send(bool subscribe) {
  Mad request = subscription_request(subscribe);
  set_transaction_id(request, id_ = (id_ + 1) % kTransactionIds);
  is_awaited_ = transport_.send(request, *master_, kRenewal);
}

void Subscription::renew(const PortInfo& own) {
  const Duration now = transport_.now();
  const bool is_another = !master_ || master_->lid != own.sm_lid;
  if ((!is_another && now < next_) || now < next_claim_) return;
  if (!is_unicast(own.sm_lid) || !transport_.hear_reports()) {
    expires_ = Duration::min();
    if (is_unicast(own.sm_lid)) next_claim_ = now + 10min;  // the kernel logs each try
    return;
  }
  if (!master_) first_sent_ = now;
  master_ = general_address(own.sm_lid);
  master_->service_level = own.sm_service_level;
  // A new master names itself before its SA is ready.
  next_ = now + (is_another || is_awaited_ ? 2 * kAnswerTime : kRenewal);
  send(true);
}

std::optional<bool> Subscription::holds() const {
  if (expires_) return transport_.now() < *expires_;
  return transport_.now() < first_sent_ + kAnswerTime ? std::nullopt : std::optional(false);
}

void Subscription::await_traps(Duration wait, std::set<std::uint16_t>& lids) {
  const auto received = transport_.receive(wait);
  if (!received) return;
  if (is_report(received->mad) && !received->timed_out) return take_report(*received, lids);
  if (transaction_id(received->mad) != id_) return;
  if (received->timed_out) {
    expires_ = expires_.value_or(Duration::min());
  } else if (const MadStatus status = status_of(received->mad); status != MadStatus::busy) {
    is_awaited_ = false;
    expires_ = status == MadStatus::ok ? transport_.now() + kLease : Duration::min();
    next_ = transport_.now() + kRenewal;
  }
}

void Subscription::take_report(const Transport::Received& report, std::set<std::uint16_t>& lids) {
  transport_.send(report_response(report.mad), report.from, Duration{0});
  if (const std::optional<std::uint16_t> lid = decode_link_trap(report.mad)) return void(lids.insert(*lid));
  if (transport_.now() < next_warning_) return;
  next_warning_ = transport_.now() + 1min;
  log_warning(
      fmt::format("a report from LID {} is not a well-formed link trap, and is ignored", report.from.lid));
}

}  // namespace fabscope::infiniband
