#include "probes/rdma/port.h"

#include <fmt/core.h>
#include <net/if_arp.h>

#include <map>

#include "base/ranges.h"
#include "probes/formats/dumps/lines.h"
#include "probes/host/attributes.h"
#include "probes/host/interfaces.h"
#include "probes/infiniband/readings.h"

namespace fabscope::rdma {
namespace {

constexpr const char* kAttempt = "phys_state";

// 4 of "4: ACTIVE", and 0 if there is none.
std::uint64_t read_code(const Sysroot& root, const std::string& path) {
  const std::string line = read_line(root, path);
  return dumps::Fields(line).number().value_or(0);
}

Port with_state(const Sysroot& root, const std::string& folder, Port port) {
  constexpr std::uint64_t kDown = 1;
  constexpr std::uint64_t kLinkUp = 5;
  constexpr std::uint64_t kLastState = 5;
  std::uint64_t logical = read_code(root, folder + "/state");
  if (logical > kLastState) logical = 0;
  // The two files are read at two moments, and some drivers put anything in the second.
  const std::uint64_t physical = logical > kDown ? 0 : read_code(root, folder + "/phys_state");
  const bool has_no_signal = physical != 0 && physical < kLinkUp;
  port.state = infiniband::port_state(logical == 0 && has_no_signal ? kDown : logical, physical);
  port.expected = logical == 0 && physical == kLinkUp;
  static const std::map<std::uint64_t, const char*> kAttempts{
      {2, "Polling"}, {4, "Training"}, {6, "LinkErrorRecovery"}};
  if (port.fabric == Fabric::infiniband && port.state == PortState::down && kAttempts.contains(physical))
    port.details.push_back({kAttempt, kAttempts.at(physical)});
  return port;
}

// "400 Gb/sec (4X NDR)", or "10 Gb/sec (4X)" from a kernel or driver that does not name the speed.
void set_infiniband_rate(Port& port, const std::string& line) {
  constexpr std::uint64_t kMaxLanes = 12;
  dumps::Fields lanes(std::string_view(line).substr(line.find('(') + 1));
  const std::uint64_t width = lanes.number().value_or(0);
  if (width == 0 || width > kMaxLanes || !lanes.take("X")) return;
  port.rate.width = static_cast<int>(width);
  port.speed = lanes.rest().substr(0, lanes.rest().find(')'));
  port.rate.lane_gbps = infiniband_lane_gbps(port.speed);
  const double lane = leading_number(line).value_or(0) / static_cast<double>(width);
  if (port.rate.lane_gbps || lane <= 0) return;
  // The number is of signalling up to FDR, and of data from EDR on.
  static const std::map<double, const char*> kBySignalling{
      {2.5, "SDR"}, {5, "DDR"}, {10, "QDR"}, {14, "FDR"}};
  port.rate.lane_gbps = kBySignalling.contains(lane) ? infiniband_lane_gbps(kBySignalling.at(lane)) : lane;
  if (port.speed.empty()) port.speed = infiniband_speed_name(*port.rate.lane_gbps);
}

// The table of GIDs is empty while the port is down, and may name a bond, so it comes last.
std::string interface_of(const Sysroot& root, const std::string& folder, const std::string& number) {
  std::vector<std::string> names = root.list(folder + "/device/net");
  std::erase_if(names, [&](const std::string& name) {
    return is_representor(root, name) ||
           read_number(root, interface_folder(name) + "/type") == ARPHRD_INFINIBAND;
  });
  if (names.size() == 1 && root.list(folder + "/ports").size() == 1) return names[0];
  for (const std::string& name : names) {
    const auto index = read_number(root, interface_folder(name) + "/dev_port");
    if (index && std::to_string(*index + 1) == number) return name;
  }
  return read_line(root, fmt::format("{}/ports/{}/gid_attrs/ndevs/0", folder, number));
}

Port read_ethernet_port(const Sysroot& root, const std::string& folder, const std::string& name) {
  // The interface knows best, and the probe `ethernet` must not be contradicted.
  Port port = read_interface(root, name);
  if (port.state == PortState::unknown) {
    port = with_state(root, folder, port);
    if (port.state == PortState::disabled) port.state = PortState::down;  // how drivers say "no carrier"
  }
  if (!has_signal(port.state) || port.rate.gbps()) return port;
  const double gbps = leading_number(read_line(root, folder + "/rate")).value_or(0);
  if (gbps > 0) set_ethernet_rate(port, gbps);
  return port;
}

}  // namespace

Port read_port(const Sysroot& root, const std::string& folder, const std::string& number) {
  constexpr std::uint64_t kIwarpNode = 4;
  const std::string own = fmt::format("{}/ports/{}", folder, number);
  const std::string layer = read_line(root, own + "/link_layer");
  if (layer == "Unknown" || layer == "Unspecified") {
    // EFA, whose driver always gives the same state and rate.
    return {.fabric = Fabric::ethernet, .port = number, .expected = true, .details = {{"transport", "EFA"}}};
  }
  if (layer != "InfiniBand") {
    const std::string name = interface_of(root, folder, number);
    if (layer == "Ethernet" || !name.empty()) {
      Port port = read_ethernet_port(root, own, name.empty() ? number : name);
      port.details.push_back(
          {"transport", read_code(root, folder + "/node_type") == kIwarpNode ? "iWARP" : "RoCE"});
      return port;
    }
  }
  Port port = with_state(root, own, {.port = number});
  if (has_signal(port.state)) set_infiniband_rate(port, read_line(root, own + "/rate"));
  port.lid = unicast_lid(parse_number(read_line(root, own + "/lid")));
  return port;
}

std::string_view link_attempt(const Port& port) {
  const Detail* attempt = first_with(port.details, kAttempt, &Detail::name);
  return attempt ? std::string_view(attempt->value) : "";
}

}  // namespace fabscope::rdma
