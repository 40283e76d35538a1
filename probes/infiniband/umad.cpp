#include <endian.h>
#include <fmt/core.h>
#include <infiniband/umad.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "probes/infiniband/transport.h"

namespace fabscope::infiniband {
namespace {

Error cannot_open(const LocalPort& port, int error) {
  if (error == EACCES || error == EPERM) {
    return Error(
        fmt::format("no permission on the umad device of {} (/dev/infiniband/umad*): run as root, or give "
                    "this user read and write access to it",
                    port.name()),
        Error::Cause::unavailable);
  }
  return Error(
      fmt::format("cannot open the umad device of {} (/dev/infiniband/umad*): {}; is ib_umad loaded?",
                  port.name(), std::generic_category().message(error)),
      Error::Cause::unavailable);
}

class OpenPort {
 public:
  explicit OpenPort(const LocalPort& port) : port_(port) {
    errno = 0;
    descriptor_ = umad_open_port(port.adapter.c_str(), port.number);
    // It returns EIO for any failure to open the device, and leaves the cause in errno.
    if (descriptor_ < 0) throw cannot_open(port, descriptor_ == -EIO && errno != 0 ? errno : -descriptor_);
  }
  OpenPort(const OpenPort&) = delete;
  OpenPort& operator=(const OpenPort&) = delete;
  // The kernel would free the agents on closing, but ibsim does not, and has only 64.
  ~OpenPort() {
    for (const int id : agents_) umad_unregister(descriptor_, id);
    umad_close_port(descriptor_);
  }

  struct Agent {
    int descriptor;
    int id;
  };
  Agent add_agent(MadClass mad_class) {
    const int id = umad_register(descriptor_, static_cast<int>(mad_class), 1, 0, nullptr);
    if (id < 0) throw cannot_open(port_, errno);
    agents_.push_back(id);
    return {descriptor_, id};
  }

 private:
  LocalPort port_;
  int descriptor_ = -1;
  std::vector<int> agents_;
};

class UmadTransport final : public Transport {
 public:
  UmadTransport(const LocalPort& for_smps, const LocalPort& for_counters)
      : port_(for_smps),
        twin_(for_counters.name() != for_smps.name() ? std::make_unique<OpenPort>(for_counters) : nullptr),
        smps_(port_.add_agent(MadClass::directed_smp)),
        counters_((twin_ ? *twin_ : port_).add_agent(MadClass::performance)),
        buffer_(umad_size() + sizeof(Mad)) {}  // the header's size is only settled once a port is open

  bool send(const Mad& request, const Address& address, Duration timeout) override {
    std::memset(buffer_.data(), 0, umad_size());
    umad_set_addr(buffer_.data(), address.lid, static_cast<int>(address.qp), address.service_level,
                  static_cast<int>(address.q_key));
    std::memcpy(umad_get_mad(buffer_.data()), request.data(), request.size());
    const OpenPort::Agent& agent = class_of(request) == MadClass::performance ? counters_ : smps_;
    return umad_send(agent.descriptor, agent.id, buffer_.data(), sizeof(Mad),
                     static_cast<int>(timeout.count()), 0) == 0;
  }

  std::optional<Received> receive(Duration wait) override {
    const int milliseconds = std::max(1, static_cast<int>(wait.count()));
    std::array<pollfd, 2> both{{{smps_.descriptor, POLLIN}, {counters_.descriptor, POLLIN}}};
    if (twin_ && poll(both.data(), both.size(), milliseconds) <= 0) return std::nullopt;
    const int descriptor = both[0].revents == 0 && both[1].revents != 0 ? both[1].fd : both[0].fd;
    int length = sizeof(Mad);
    const int result = umad_recv(descriptor, buffer_.data(), &length, milliseconds);
    if (result < 0) {
      if (result != -ETIMEDOUT) std::this_thread::sleep_for(Duration{1});  // a dead device fails at once
      return std::nullopt;
    }
    Received received{.timed_out = umad_status(buffer_.data()) != 0};
    std::memcpy(received.mad.data(), umad_get_mad(buffer_.data()), received.mad.size());
    return received;
  }

  Duration now() const override {
    return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now().time_since_epoch());
  }

 private:
  OpenPort port_;
  std::unique_ptr<OpenPort> twin_;
  OpenPort::Agent smps_;
  OpenPort::Agent counters_;
  std::vector<std::uint8_t> buffer_;
};

class UmadPorts final : public LocalPorts {
 public:
  std::vector<LocalPort> list() override {
    constexpr std::uint32_t kSmDisabled = 0x400;
    std::vector<LocalPort> ports;
    const std::unique_ptr<umad_device_node, decltype(&umad_free_ca_device_list)> adapters(
        umad_get_ca_device_list(), umad_free_ca_device_list);
    for (const umad_device_node* node = adapters.get(); node; node = node->next) {
      umad_ca_t adapter{};
      if (umad_get_ca(node->ca_name, &adapter) < 0) continue;
      for (const umad_port_t* port : adapter.ports) {
        if (!port) continue;
        ports.push_back({.adapter = node->ca_name,
                         .number = port->portnum,
                         .guid = be64toh(port->port_guid),
                         .is_infiniband = std::strcmp(port->link_layer, "InfiniBand") == 0 ||
                                          std::strcmp(port->link_layer, "IB") == 0,
                         .sm_disabled = (be32toh(port->capmask) & kSmDisabled) != 0});
      }
      umad_release_ca(&adapter);
    }
    std::ranges::sort(ports, [](const LocalPort& a, const LocalPort& b) { return a.name() < b.name(); });
    return ports;
  }

  std::unique_ptr<Transport> open(const LocalPort& for_smps, const LocalPort& for_counters) override {
    return std::make_unique<UmadTransport>(for_smps, for_counters);
  }
};

}  // namespace

std::unique_ptr<LocalPorts> umad_ports() { return std::make_unique<UmadPorts>(); }

}  // namespace fabscope::infiniband
