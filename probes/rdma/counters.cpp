#include "probes/rdma/counters.h"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "base/text.h"
#include "probes/host/attributes.h"
#include "probes/infiniband/readings.h"

namespace fabscope::rdma {
namespace {

struct Standard {
  Counter counter;
  const char* file;
};

constexpr std::array<Standard, 17> kStandard{{
    {Counter::symbol_errors, "symbol_error"},
    {Counter::link_recoveries, "link_error_recovery"},
    {Counter::link_downs, "link_downed"},
    {Counter::rcv_errors, "port_rcv_errors"},
    {Counter::rcv_remote_errors, "port_rcv_remote_physical_errors"},
    {Counter::rcv_relay_errors, "port_rcv_switch_relay_errors"},
    {Counter::xmit_discards, "port_xmit_discards"},
    {Counter::xmit_constraint_errors, "port_xmit_constraint_errors"},
    {Counter::rcv_constraint_errors, "port_rcv_constraint_errors"},
    {Counter::link_integrity_errors, "local_link_integrity_errors"},
    {Counter::buffer_overruns, "excessive_buffer_overrun_errors"},
    {Counter::vl15_dropped, "VL15_dropped"},
    {Counter::xmit_wait, "port_xmit_wait"},
    {Counter::tx_bytes, "port_xmit_data"},
    {Counter::rx_bytes, "port_rcv_data"},
    {Counter::tx_packets, "port_xmit_packets"},
    {Counter::rx_packets, "port_rcv_packets"},
}};

// A folder of counters. Which ones it has depends on driver, kernel and firmware.
class Folder {
 public:
  Folder(const Sysroot& root, std::string path, Memory& memory, std::vector<std::string>& unread)
      : root_(root), path_(std::move(path)), files_(root.list(path_)), memory_(memory), unread_(unread) {}

  std::optional<std::uint64_t> read(const std::string& file) {
    constexpr std::uint64_t kImplausible = std::uint64_t{1} << 62;  // all ones, or nearly
    if (!has(file)) return std::nullopt;
    const auto bytes = memory_.read_sparingly(root_, path_ + "/" + file);
    if (!bytes) unread_.push_back(file);
    const auto value = parse_number(first_line(bytes.value_or("")));
    return value < kImplausible ? value : std::nullopt;
  }

  // Of those that it has. Part of a sum would look like a clear.
  void add_up(Counters& counters, Counter counter, std::initializer_list<const char*> files) {
    std::optional<std::uint64_t> sum;
    for (const char* file : files) {
      if (!has(file)) continue;
      const auto value = read(file);
      if (!value) return;
      sum = sum.value_or(0) + *value;
    }
    if (sum && !counters.get(counter)) counters.set(counter, {*sum});
  }

 private:
  bool has(const std::string& file) const { return std::binary_search(files_.begin(), files_.end(), file); }

  const Sysroot& root_;
  std::string path_;
  std::vector<std::string> files_;
  Memory& memory_;
  std::vector<std::string>& unread_;
};

}  // namespace

PortCounters read_counters(const Sysroot& root, const std::string& folder, Memory& memory) {
  PortCounters result;
  Counters& counters = result.counters;
  Folder narrow(root, folder + "/counters", memory, result.unread);
  Folder wide(root, folder + "/counters_ext", memory, result.unread);
  for (const auto& [counter, file] : kStandard) {
    if (const auto count =
            infiniband::combine_counter(counter, narrow.read(file), wide.read(std::string(file) + "_64")))
      counters.set(counter, *count);
  }

  // The names are those of mlx5, bnxt_re, irdma and EFA, in that order.
  Folder own(root, folder + "/hw_counters", memory, result.unread);
  own.add_up(counters, Counter::transport_errors,
             {"local_ack_timeout_err",
              "packet_seq_err",
              "out_of_sequence",
              "implied_nak_seq_err",
              "roce_adp_retrans",
              "req_transport_retries_exceeded",
              "rx_icrc_encapsulated",
              "to_retransmits",
              "seq_err_naks_rcvd",
              "max_retry_exceeded",
              "oos_drop_count",
              "rx_roce_errors",
              "rx_roce_discards",
              "tx_roce_errors",
              "ip4InDiscards",
              "ip6InDiscards",
              "tcpRetransSegs",
              "rx_drops",
              "retrans_pkts",
              "retrans_timeout_events",
              "unresponsive_remote_events",
              "impaired_remote_conn_events"});
  own.add_up(counters, Counter::cnp_packets,
             {"np_cnp_sent", "rp_cnp_handled", "rp_cnp_ignored", "tx_cnp_pkts", "rx_cnp_pkts", "cnpSent",
              "cnpHandled", "cnpIgnored"});
  own.add_up(counters, Counter::tx_bytes, {"tx_bytes"});
  own.add_up(counters, Counter::rx_bytes, {"rx_bytes"});
  own.add_up(counters, Counter::tx_packets, {"tx_pkts"});
  own.add_up(counters, Counter::rx_packets, {"rx_pkts"});
  return result;
}

}  // namespace fabscope::rdma
