#pragma once

#include <set>

#include "probes/infiniband/transport.h"

namespace fabscope::infiniband {

// Our subscription to the SA's link traps. It is renewed now and then, since a manager that restarts forgets
// it, and ended with this object, since it would outlive the process.
class Subscription {
 public:
  explicit Subscription(Transport& transport) : transport_(transport) {}
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription();

  // Subscribes at the master that our own port names, if that is due.
  void renew(const PortInfo& own);
  // Nothing until the SA has had time to answer.
  std::optional<bool> holds() const;
  // Waits that long, or until a trap comes. Adds the LIDs of the switches that sent them.
  void await_traps(Duration wait, std::set<std::uint16_t>& lids);

 private:
  void send(bool subscribe);
  void take_report(const Transport::Received& report, std::set<std::uint16_t>& lids);

  Transport& transport_;
  std::optional<Address> master_;
  std::uint32_t id_ = 0;
  bool is_awaited_ = false;
  Duration next_{};                  // renewal
  std::optional<Duration> expires_;  // in the past if it was refused
  Duration first_sent_{};
  Duration next_claim_{};  // of the Reports, while another program has them
  Duration next_warning_{};
};

}  // namespace fabscope::infiniband
