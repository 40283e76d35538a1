#include "probes/infiniband/multiplexer.h"

#include "base/error.h"
#include "base/ranges.h"

namespace fabscope::infiniband {

class Multiplexer::Channel final : public Transport {
 public:
  Channel(std::shared_ptr<Multiplexer> port, std::uint32_t number)
      : port_(std::move(port)), number_(number) {}
  ~Channel() override {
    const std::lock_guard lock(port_->mutex_);
    port_->channels_.erase(number_);
    if (port_->hearer_ == this) port_->hearer_ = nullptr;
  }

  bool send(const Mad& request, const Address& address, Duration timeout) override {
    Mad mad = request;
    if (is_request(mad)) set_transaction_id(mad, number_ * kTransactionIds + transaction_id(mad));
    return port_->wire_->send(mad, address, timeout);
  }

  // Whoever waits reads for all. The hearer, which always waits, leaves that to a sweep, or each of the
  // sweep's replies would pass through another thread.
  std::optional<Received> receive(Duration wait) override {
    constexpr Duration kStandBack{20};
    Multiplexer& port = *port_;
    Duration time = now();
    const Duration deadline = time + wait;
    std::unique_lock lock(port.mutex_);
    for (; inbox.empty() && time < deadline; time = now()) {
      if (port.hearer_ != this) port.busy_until_ = time + kStandBack;
      if (port.is_being_read_ || (port.hearer_ == this && time < port.busy_until_)) {
        arrived.wait_for(lock, std::min(deadline - time, kStandBack));
        continue;
      }
      port.is_being_read_ = true;
      lock.unlock();
      const std::optional<Received> received = port.wire_->receive(deadline - time);
      lock.lock();
      port.is_being_read_ = false;
      if (received) port.sort(*received);
      for (const auto& [number, other] : port.channels_) {
        if (other != port.hearer_) other->arrived.notify_one();
      }
    }
    if (inbox.empty()) return std::nullopt;
    const Received first = inbox.front();
    inbox.pop_front();
    return first;
  }

  bool hear_reports() override {
    const std::lock_guard lock(port_->mutex_);
    port_->hearer_ = this;
    return port_->wire_->hear_reports();
  }
  bool is_broken() const override { return port_->is_broken(); }
  Duration now() const override { return port_->wire_->now(); }

  std::deque<Received> inbox;
  std::condition_variable arrived;

 private:
  const std::shared_ptr<Multiplexer> port_;
  const std::uint32_t number_;
};

std::unique_ptr<Transport> Multiplexer::open_channel() {
  constexpr std::uint32_t kNumbers = 256;
  const std::lock_guard lock(mutex_);
  if (channels_.size() == kNumbers)
    throw Error("too many readers of the fabric at once", Error::Cause::unavailable);
  // In turn, so that a late reply to a closed channel reaches no other.
  while (channels_.contains(last_number_ = (last_number_ + 1) % kNumbers)) continue;
  auto channel = std::make_unique<Channel>(shared_from_this(), last_number_);
  channels_[last_number_] = channel.get();
  return channel;
}

void Multiplexer::sort(Transport::Received received) {
  // A storm must not fill the memory. The sweep that it brings on finds the rest.
  constexpr std::size_t kMostReports = 4096;
  Channel* channel = nullptr;
  if (!is_request(received.mad) || received.timed_out) {
    const std::uint32_t id = transaction_id(received.mad);
    set_transaction_id(received.mad, id % kTransactionIds);
    if (Channel** owner = value_at(channels_, id / kTransactionIds)) channel = *owner;
  } else if (is_report(received.mad) && hearer_ && hearer_->inbox.size() < kMostReports) {
    channel = hearer_;
  }
  if (!channel) return;
  channel->inbox.push_back(received);
  channel->arrived.notify_one();
}

}  // namespace fabscope::infiniband
