#include "probes/ethernet/counters.h"

#include <algorithm>

#include "probes/host/attributes.h"
#include "probes/host/interfaces.h"

namespace fabscope::ethernet {
namespace {

constexpr std::string_view kDownEvents = "link_down_events_phy";

struct Origin {
  Counter counter;
  std::vector<std::string_view> statistics;  // the first that the driver has
  const char* file = nullptr;
  std::string_view plus;  // which bnxt counts apart
};

// The port's own totals include RDMA traffic, which the kernel's never see. Bits that FEC corrected are
// left out: every sound link of 50 Gb/s a lane has them.
const std::vector<Origin>& origins() {
  static const std::vector<Origin> kOrigins{
      {Counter::rcv_errors,
       {"rx_crc_errors_phy", "rx_fcs_err_frames", "rx_crc_errors.nic", "port.rx_crc_errors"},
       "rx_crc_errors"},
      {Counter::symbol_errors, {"rx_pcs_symbol_err_phy", "rx_symbol_err_phy", "rx_pcs_symbol_err"}},
      {Counter::xmit_discards, {"tx_discards_phy"}},
      {Counter::rx_pauses,
       {"rx_pause_ctrl_phy", "link_xoff_rx.nic", "port.link_xoff_rx", "rx_pause_frames"},
       nullptr,
       "rx_pfc_frames"},
      {Counter::tx_pauses,
       {"tx_pause_ctrl_phy", "link_xoff_tx.nic", "port.link_xoff_tx", "tx_pause_frames"},
       nullptr,
       "tx_pfc_frames"},
      {Counter::rx_discards, {"rx_discards_phy"}},
      {Counter::tx_bytes, {"tx_bytes_phy", "tx_bytes.nic", "port.tx_bytes"}, "tx_bytes"},
      {Counter::rx_bytes, {"rx_bytes_phy", "rx_bytes.nic", "port.rx_bytes"}, "rx_bytes"},
      {Counter::tx_packets, {"tx_packets_phy"}, "tx_packets"},
      {Counter::rx_packets, {"rx_packets_phy"}, "rx_packets"},
  };
  return kOrigins;
}

std::optional<std::uint64_t> count_downs(const Sysroot& root, const std::string& folder) {
  if (root.resolve(folder + "/carrier_down_count")) return read_number(root, folder + "/carrier_down_count");
  // Before Linux 4.16. One flap is two changes.
  const auto changes = read_number(root, folder + "/carrier_changes");
  return changes ? std::optional(*changes / 2) : std::nullopt;
}

}  // namespace

void set_counters(const Sysroot& root, const Statistics& statistics, Port& port) {
  for (const Origin& origin : origins()) {
    const auto name = std::ranges::find_if(origin.statistics,
                                           [&](std::string_view one) { return statistics.contains(one); });
    std::optional<std::uint64_t> value;
    if (name != origin.statistics.end()) {
      value = statistics.find(*name)->second;
      if (const auto more = statistics.find(origin.plus); more != statistics.end()) *value += more->second;
    } else if (origin.file) {
      value = read_number(root, interface_folder(port.port) + "/statistics/" + origin.file);
    }
    if (value && *value != UINT64_MAX) port.counters.set(origin.counter, {*value});
  }
  // The kernel misses a down that is over before the driver asks the port.
  if (const auto downs = statistics.find(kDownEvents); downs != statistics.end())
    port.counters.set(Counter::link_downs, {downs->second});
}

void read_counters(const Host& host, Port& port) {
  if (const auto downs = count_downs(*host.root, interface_folder(port.port)))
    port.counters.set(Counter::link_downs, {*downs});
  const bool is_up = port.state == PortState::up;
  if (!is_up && !host.live) return;
  std::vector<std::string_view> wanted{kDownEvents};
  for (const Origin& origin : origins()) {
    wanted.insert(wanted.end(), origin.statistics.begin(), origin.statistics.end());
    if (!origin.plus.empty()) wanted.push_back(origin.plus);
  }
  // After a failure the kernel's totals are no stand-in: the way back would look like a rise.
  const auto statistics = host.live ? read_ethtool(port.port, wanted) : Statistics{};
  if (statistics) set_counters(*host.root, *statistics, port);
  if (!statistics || !is_up) port.counters = port.counters.only(statistics ? bit_of(Counter::link_downs) : 0);
  port.counters_unread = is_up && port.counters.empty();
}

}  // namespace fabscope::ethernet
