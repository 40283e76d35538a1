#include "probes/ethernet/counters.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/ranges.h"
#include "probes/host/attributes.h"
#include "probes/host/interfaces.h"

namespace fabscope::ethernet {
namespace {

// A request's header, and room for the array that the kernel writes after it.
template <class Header>
class Request {
 public:
  Request(std::uint32_t command, std::size_t room)
      : words_((sizeof(Header) + room) / sizeof(std::uint64_t) + 1) {
    header().cmd = command;
  }

  Header& header() { return *reinterpret_cast<Header*>(words_.data()); }

  // Returns 0, or errno.
  int send(const std::string& interface) {
    ifreq request{};
    interface.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_data = reinterpret_cast<char*>(words_.data());
    const int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (handle < 0) return errno;
    const int error = ioctl(handle, SIOCETHTOOL, &request) == 0 ? 0 : errno;
    close(handle);
    return error;
  }

 private:
  std::vector<std::uint64_t> words_;
};

// The wanted lines of `ethtool -S` for an interface of this machine: none where the driver keeps none,
// and nothing if reading failed.
std::optional<Statistics> read_ethtool(const std::string& interface,
                                       const std::vector<std::string_view>& wanted) {
  Request<ethtool_sset_info> sizes(ETHTOOL_GSSET_INFO, sizeof(std::uint32_t));
  sizes.header().sset_mask = 1U << ETH_SS_STATS;
  const int error = sizes.send(interface);
  if (error != 0 && error != EOPNOTSUPP) return std::nullopt;
  const std::size_t count = error == 0 && sizes.header().sset_mask != 0 ? sizes.header().data[0] : 0;
  if (count == 0) return Statistics{};

  // The kernel writes as many as there are by then, and someone may be adding queues.
  constexpr std::size_t kSpare = 16384;
  Request<ethtool_gstrings> names(ETHTOOL_GSTRINGS, (count + kSpare) * ETH_GSTRING_LEN);
  names.header().string_set = ETH_SS_STATS;
  Request<ethtool_stats> values(ETHTOOL_GSTATS, (count + kSpare) * sizeof(std::uint64_t));
  if (names.send(interface) != 0 || values.send(interface) != 0 || names.header().len != count ||
      values.header().n_stats != count)
    return std::nullopt;

  Statistics statistics;
  for (std::size_t i = 0; i < count; ++i) {
    const char* start = reinterpret_cast<const char*>(names.header().data) + i * ETH_GSTRING_LEN;
    const std::string_view name(start, strnlen(start, ETH_GSTRING_LEN));
    if (contains(wanted, name)) statistics.emplace(name, values.header().data[i]);
  }
  return statistics;
}

constexpr std::string_view kDownEvents = "link_down_events_phy";

struct Origin {
  Counter counter;
  std::vector<std::string_view> statistics;  // the first that the driver has
  const char* file = nullptr;
  std::string_view plus;  // which bnxt counts apart
};

// The port's own totals include RDMA traffic, which the kernel's never see. Bits that FEC corrected are
// left out: every sound link of 50 Gb/s a lane has them.
const std::vector<Origin> kOrigins{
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

std::optional<std::uint64_t> count_downs(const Sysroot& root, const std::string& folder) {
  if (root.resolve(folder + "/carrier_down_count")) return read_number(root, folder + "/carrier_down_count");
  // Before Linux 4.16. One flap is two changes.
  const auto changes = read_number(root, folder + "/carrier_changes");
  return changes ? std::optional(*changes / 2) : std::nullopt;
}

}  // namespace

void set_counters(const Sysroot& root, const Statistics& statistics, Port& port) {
  for (const Origin& origin : kOrigins) {
    const auto is_kept = [&](std::string_view name) { return statistics.contains(name); };
    std::optional<std::uint64_t> value;
    if (const std::string_view* name = first_where(origin.statistics, is_kept)) {
      value = *value_at(statistics, *name);
      if (const auto* more = value_at(statistics, origin.plus)) *value += *more;
    } else if (origin.file) {
      value = read_number(root, interface_folder(port.port) + "/statistics/" + origin.file);
    }
    if (value && *value != UINT64_MAX) port.counters.set(origin.counter, {*value});
  }
  // The kernel misses a down that is over before the driver asks the port.
  if (const auto* downs = value_at(statistics, kDownEvents)) port.counters.set(Counter::link_downs, {*downs});
}

void read_counters(const Host& host, Port& port) {
  if (const auto downs = count_downs(*host.root, interface_folder(port.port)))
    port.counters.set(Counter::link_downs, {*downs});
  const bool is_up = port.state == PortState::up;
  if (!is_up && !host.live) return;
  std::vector<std::string_view> wanted{kDownEvents};
  for (const Origin& origin : kOrigins) {
    append(wanted, origin.statistics);
    if (!origin.plus.empty()) wanted.push_back(origin.plus);
  }
  // After a failure the kernel's totals are no stand-in: the way back would look like a rise.
  const auto statistics = host.live ? read_ethtool(port.port, wanted) : Statistics{};
  if (statistics) set_counters(*host.root, *statistics, port);
  if (!statistics || !is_up) port.counters = port.counters.only(statistics ? bit_of(Counter::link_downs) : 0);
  port.counters_unread = is_up && port.counters.empty();
}

}  // namespace fabscope::ethernet
