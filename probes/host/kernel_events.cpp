#include "probes/host/kernel_events.h"

#include <fmt/core.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "probes/host/adapters.h"
#include "probes/host/attributes.h"
#include "probes/host/interfaces.h"
#include "probes/host/pci.h"

namespace fabscope {
namespace {

int netlink_socket(int protocol) {
  return socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol);
}

bool join_group(const Descriptor& socket, std::uint32_t group) {
  const sockaddr_nl address{.nl_family = AF_NETLINK, .nl_groups = group};
  return bind(socket.number, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

// Zeros where the bytes end too soon.
template <class Header>
Header header_at(std::string_view bytes, std::size_t offset = 0) {
  Header header{};
  if (bytes.size() >= offset + sizeof header) std::memcpy(&header, bytes.data() + offset, sizeof header);
  return header;
}

// Of a message about a link.
std::string interface_named_in(std::string_view message) {
  for (std::size_t at = NLMSG_SPACE(sizeof(ifinfomsg));;) {
    const auto attribute = header_at<rtattr>(message, at);
    if (attribute.rta_len < sizeof attribute) return "";
    const std::string_view value = message.substr(at, attribute.rta_len).substr(sizeof attribute);
    if (attribute.rta_type == IFLA_IFNAME) return std::string(value.substr(0, value.find('\0')));
    at += RTA_ALIGN(attribute.rta_len);
  }
}

// Its carrier follows the port, but only while it is switched on. Empty if there is none.
std::string running_ipoib(const Sysroot& root, const std::string& adapter, const std::string& port) {
  for (const std::string& name : root.list(fmt::format("{}/{}/device/net", kRdmaDevices, adapter))) {
    const auto number = [&](const char* file) { return read_number(root, interface_folder(name) + file); };
    if (number("/type") == ARPHRD_INFINIBAND && (number("/flags").value_or(0) & IFF_UP) != 0 &&
        parse_number(port) == number("/dev_port").value_or(0) + 1)
      return name;
  }
  return "";
}

}  // namespace

KernelEvents::KernelEvents(Host host)
    : host_(std::move(host)),
      ready_(epoll_create1(EPOLL_CLOEXEC)),
      wake_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)),
      links_(netlink_socket(NETLINK_ROUTE)),
      devices_(netlink_socket(NETLINK_KOBJECT_UEVENT)) {
  constexpr std::uint32_t kFromTheKernel = 1;  // udev repeats them to group 2
  if (!watch(wake_.number) || !join_group(links_, RTMGRP_LINK) || !watch(links_.number))
    refusal_ = "the kernel refuses a netlink socket; the service may lack AF_NETLINK";
  // Some sandboxes have no uevents, and links are heard all the same.
  if (join_group(devices_, kFromTheKernel)) watch(devices_.number);
}

bool KernelEvents::watch(int descriptor) const {
  epoll_event event{.events = EPOLLIN, .data = {.fd = descriptor}};
  return epoll_ctl(ready_.number, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

bool KernelEvents::follow(const Snapshot& snapshot) {
  const std::lock_guard lock(mutex_);
  if (!refusal_.empty()) return false;
  bool any = false;
  bool all = true;
  for (const Device& device : snapshot.devices) {
    if (device.kind != Kind::adapter || device.host != host_.name) continue;  // a neighbour
    for (const Port& port : device.ports) {
      any = true;
      if (port.fabric == Fabric::infiniband) continue;
      // No event tells of a PCIe link that slows down, and an EFA port has no interface.
      const bool is_interface = port.fabric == Fabric::ethernet && !parse_number(port.port.str());
      if (is_interface) interfaces_.insert(port.port);
      all &= is_interface;
    }
    if (contains(device.ports, Fabric::infiniband, &Port::fabric)) all &= follow_infiniband(device);
  }
  return any && all;
}

bool KernelEvents::follow_infiniband(const Device& adapter) {
  const std::string name = adapter.name.str().substr(host_.name.size() + 1);
  bool has_interfaces = true;
  bool is_new = false;
  for (const Port& port : adapter.ports) {
    if (port.fabric != Fabric::infiniband) continue;
    const std::string ipoib = running_ipoib(*host_.root, name, port.port);
    has_interfaces &= !ipoib.empty();
    is_new |= !ipoib.empty() && interfaces_.insert(ipoib).second;
  }
  // An open adapter keeps its drivers from being unloaded, so that is the last resort.
  if (has_interfaces) {
    adapters_.erase(name);
  } else if (!adapters_.contains(name)) {
    std::unique_ptr<VerbsEvents> events = VerbsEvents::open(name);
    if (!events || !watch(events->descriptor())) return false;
    adapters_[name] = std::move(events);
    is_new = true;
  }
  if (is_new) eventfd_write(wake_.number, 1);  // it may have changed since it was read
  return true;
}

void KernelEvents::listen(const Listener& listener) {
  if (is_taken_.exchange(true)) return;
  const std::stop_callback wake(listener.stop, [&] { eventfd_write(wake_.number, 1); });
  for (std::unique_lock lock(mutex_); refusal_.empty();) {
    epoll_event event{};
    lock.unlock();
    const int count = epoll_wait(ready_.number, &event, 1, -1);
    const int error = errno;
    lock.lock();
    if (listener.stop.stop_requested()) return;
    if (count < 0 && error != EINTR) refusal_ = fmt::format("epoll_wait: {}", std::strerror(error));
    if (count > 0 && is_news(event.data.fd)) listener.sweep_soon();
    if (listener.stop.stop_requested()) return;  // its wake may have been taken just now
  }
  throw Error(refusal_, Error::Cause::unavailable);
}

bool KernelEvents::is_news(int descriptor) {
  if (eventfd_t count = 0; descriptor == wake_.number) return eventfd_read(descriptor, &count) == 0;
  if (descriptor == links_.number || descriptor == devices_.number) {
    std::array<char, 8192> bytes;  // a longer message is cut, and its name comes early
    const ssize_t size = recv(descriptor, bytes.data(), bytes.size(), 0);
    if (size < 0) return errno == ENOBUFS;  // some were lost, and only a reading can tell what they said
    const std::string_view datagram(bytes.data(), static_cast<std::size_t>(size));
    return descriptor == links_.number ? is_link_news(datagram) : is_device_news(datagram);
  }
  for (auto adapter = adapters_.begin(); adapter != adapters_.end(); ++adapter) {
    if (adapter->second->descriptor() != descriptor) continue;
    const VerbsEvents::Event event = adapter->second->take();
    if (event == VerbsEvents::Event::adapter_lost) adapters_.erase(adapter);
    return event != VerbsEvents::Event::other;
  }
  return false;
}

// The kernel sends each notification in a datagram of its own.
bool KernelEvents::is_link_news(std::string_view datagram) const {
  const auto type = header_at<nlmsghdr>(datagram).nlmsg_type;
  // A bridge tells of its ports' spanning tree under its own family.
  if ((type != RTM_NEWLINK && type != RTM_DELLINK) ||
      header_at<ifinfomsg>(datagram, NLMSG_HDRLEN).ifi_family != AF_UNSPEC)
    return false;
  const std::string name = interface_named_in(datagram);
  return interfaces_.contains(name) || (host_.interfaces.empty() ? is_physical_interface(*host_.root, name)
                                                                 : contains(host_.interfaces, name));
}

// "add@/devices/PATH", and then KEY=VALUE, each ended by a zero byte.
bool KernelEvents::is_device_news(std::string_view datagram) const {
  const auto is_of = [&](const char* subsystem) {
    return datagram.find(fmt::format("{0}SUBSYSTEM={1}{0}", '\0', subsystem)) != std::string_view::npos;
  };
  if (!is_of("pci") && !is_of("infiniband")) return false;
  // Virtual functions come and go with containers and guests.
  const std::string_view first = datagram.substr(0, datagram.find('\0'));
  const std::string_view path = first.substr(first.find('@') + 1);
  return !is_virtual_function(*host_.root, fmt::format("/sys{}", path.substr(0, path.find("/infiniband/"))));
}

}  // namespace fabscope
