#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "probes/infiniband/transport.h"

namespace fabscope::infiniband {

// Lets sweeps, traps and questions use one open port at once. The port stays open between sweeps, so nothing
// that is sent to it finds no one there.
class Multiplexer : public std::enable_shared_from_this<Multiplexer> {
 public:
  // The wire must let one thread receive while others send.
  explicit Multiplexer(std::unique_ptr<Transport> wire) : wire_(std::move(wire)) {}

  // Throws Error if there are too many.
  std::unique_ptr<Transport> open_channel();
  bool is_broken() const { return wire_->is_broken(); }

 private:
  class Channel;

  void sort(Transport::Received received);

  const std::unique_ptr<Transport> wire_;
  std::mutex mutex_;
  std::map<std::uint32_t, Channel*> channels_;  // by the top byte of their transaction ids
  std::uint32_t last_number_ = 0;
  Channel* hearer_ = nullptr;  // of Reports
  bool is_being_read_ = false;
  Duration busy_until_{};  // another channel than the hearer has just been reading
};

}  // namespace fabscope::infiniband
