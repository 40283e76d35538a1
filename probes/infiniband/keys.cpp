#include "probes/infiniband/keys.h"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"

namespace fabscope::infiniband {
namespace {

// By a port's GUID and a number: on a switch, that of the port through which a cable leaves.
using GuidTable = std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t>;

// One of OpenSM's cache files. A line is "GUID KEY", or in `neighbors` "GUID:PORT GUID:PORT".
class GuidFile {
 public:
  explicit GuidFile(std::string path) : path_(std::move(path)) {}

  // Returns whether it has changed. No error quotes a line, which may hold a key.
  bool refresh(bool may_be_absent = false) {
    constexpr std::uintmax_t kLargest = 64 << 20;
    std::error_code error;
    const auto written = std::filesystem::last_write_time(path_, error);
    if (path_.empty() || (error ? may_be_absent : written == written_)) return false;
    const std::uintmax_t size = std::filesystem::file_size(path_, error);
    std::ifstream file;
    if (!error) file.open(path_);
    if (!file.is_open()) throw Error(fmt::format("cannot read {}, which the keys need", path_));
    if (size > kLargest) throw Error(fmt::format("{} is larger than 64 MiB", path_));
    GuidTable read;
    std::size_t number = 0;
    for (std::string text; std::getline(file, text);) {
      ++number;
      const std::string line = lower(trim(std::string_view(text).substr(0, text.find('#'))));
      if (line.empty()) continue;
      const std::size_t gap = std::min(line.find_first_of(" \t"), line.size());
      const auto from = parse_end(std::string_view(line).substr(0, gap));
      const auto to = parse_end(trim(std::string_view(line).substr(gap)));
      if (!from || !to)
        throw Error(
            fmt::format("{}: line {} is not a port's GUID and a number, each as 0x...", path_, number));
      read[*from] = to->first;
    }
    table = std::move(read);
    written_ = written;
    return true;
  }

  GuidTable table;

 private:
  static std::optional<GuidTable::key_type> parse_end(std::string_view text) {
    const std::size_t colon = text.find(':');
    const auto value = parse_number(text.substr(0, colon));
    const auto port =
        colon == std::string_view::npos ? std::uint64_t{0} : parse_number(text.substr(colon + 1));
    return value && port ? std::optional(std::pair(*value, *port)) : std::nullopt;
  }

  std::string path_;
  std::optional<std::filesystem::file_time_type> written_;
};

// A request names a route or a LID, and a key belongs to a GUID. Replies show which is which. A node that
// answers nothing without its key is found in the manager's list of neighbours, as OpenSM does it.
class KeyRing {
 public:
  explicit KeyRing(Keys keys) : keys_(std::move(keys)) {}

  void refresh() {
    const std::lock_guard lock(mutex_);
    for (GuidFile* file : {&m_keys_, &pm_keys_, &vs_keys_}) file->refresh();
    if (neighbours_.refresh(/*may_be_absent=*/true)) met_.clear();
  }

  void stamp(Mad& request, const Address& address, std::uint64_t own) {
    const std::lock_guard lock(mutex_);
    const MadClass mad_class = class_of(request);
    const std::uint64_t* at_lid = value_at(lids_, std::pair(own, address.lid));
    const std::uint64_t guid = mad_class == MadClass::directed_smp ? follow(route_of(request), own)
                               : at_lid                            ? *at_lid
                                                                   : 0;
    const auto use = [&](const GuidFile& file, std::uint64_t otherwise) {
      const std::uint64_t* listed = value_at(file.table, GuidTable::key_type(guid, 0));
      if (listed || otherwise != 0) set_key(request, listed ? *listed : otherwise);
    };
    switch (mad_class) {
      case MadClass::directed_smp:
      case MadClass::routed_smp: return use(m_keys_, 0);
      case MadClass::performance: return use(pm_keys_, keys_.pm_key);
      case MadClass::vendor: return use(vs_keys_, keys_.vs_key);
      case MadClass::administration: return;
    }
  }

  void learn(const Mad& reply, std::uint64_t own) {
    if (class_of(reply) != MadClass::directed_smp || status_of(reply) != MadStatus::ok) return;
    const std::lock_guard lock(mutex_);
    const Route route = route_of(reply);
    if (attribute_of(reply) == Attribute::node_info && !route.empty()) {
      if (const std::uint64_t near = follow(route.substr(0, route.size() - 1), own))
        met_[{near, route.back()}] = decode_node_info(reply).port_guid;
    } else if (attribute_of(reply) == Attribute::port_info) {
      const std::uint16_t lid = decode_port_info(reply).lid;
      const std::uint64_t guid = follow(route, own);
      if (is_unicast(lid) && guid != 0) lids_[{own, lid}] = guid;
    }
  }

 private:
  // 0 if it is not known.
  std::uint64_t follow(const Route& route, std::uint64_t guid) const {
    for (const std::uint8_t port : route) {
      const GuidTable::key_type cable(guid, port);
      const std::uint64_t* far = value_at(met_, cable);
      if (!far) far = value_at(neighbours_.table, cable);
      if (!far) return 0;
      guid = *far;
    }
    return guid;
  }

  const Keys keys_;
  std::mutex mutex_;
  GuidFile m_keys_{keys_.guid2mkey};
  GuidFile pm_keys_{keys_.guid2pmkey};
  GuidFile vs_keys_{keys_.guid2vskey};
  GuidFile neighbours_{keys_.guid2mkey.empty()
                           ? ""
                           : std::filesystem::path(keys_.guid2mkey).replace_filename("neighbors").string()};
  GuidTable met_;
  std::map<std::pair<std::uint64_t, std::uint16_t>, std::uint64_t> lids_;  // by our own port, so by subnet
};

class KeyedTransport final : public Transport {
 public:
  KeyedTransport(std::unique_ptr<Transport> wire, std::shared_ptr<KeyRing> ring, std::uint64_t own)
      : wire_(std::move(wire)), ring_(std::move(ring)), own_(own) {}

  bool send(const Mad& request, const Address& address, Duration timeout) override {
    Mad mad = request;
    ring_->stamp(mad, address, own_);
    return wire_->send(mad, address, timeout);
  }
  std::optional<Received> receive(Duration wait) override {
    const std::optional<Received> received = wire_->receive(wait);
    if (received && !received->timed_out) ring_->learn(received->mad, own_);
    return received;
  }
  bool hear_reports() override { return wire_->hear_reports(); }
  bool is_broken() const override { return wire_->is_broken(); }
  Duration now() const override { return wire_->now(); }

 private:
  const std::unique_ptr<Transport> wire_;
  const std::shared_ptr<KeyRing> ring_;
  const std::uint64_t own_;
};

class KeyedPorts final : public LocalPorts {
 public:
  KeyedPorts(std::shared_ptr<LocalPorts> ports, Keys keys)
      : ports_(std::move(ports)), ring_(std::make_shared<KeyRing>(std::move(keys))) {}

  std::vector<LocalPort> list() override { return ports_->list(); }
  PartitionTable partitions(const LocalPort& port) override { return ports_->partitions(port); }
  std::unique_ptr<Transport> open(const LocalPort& for_smps, const LocalPort& for_counters) override {
    ring_->refresh();
    return std::make_unique<KeyedTransport>(ports_->open(for_smps, for_counters), ring_, for_smps.guid);
  }

 private:
  const std::shared_ptr<LocalPorts> ports_;
  const std::shared_ptr<KeyRing> ring_;
};

}  // namespace

std::shared_ptr<LocalPorts> with_keys(std::shared_ptr<LocalPorts> ports, Keys keys) {
  if (keys == Keys{}) return ports;
  return std::make_shared<KeyedPorts>(std::move(ports), std::move(keys));
}

}  // namespace fabscope::infiniband
