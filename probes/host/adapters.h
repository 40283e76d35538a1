#pragma once

#include <map>
#include <optional>
#include <string>

#include "probes/host/host.h"

namespace fabscope {

inline constexpr const char* kRdmaDevices = "/sys/class/infiniband";

// Gives an adapter the same id, name and model in `pcie`, `rdma` and `ethernet`.
class Adapters {
 public:
  explicit Adapters(const Host& host);

  // Without ports. `name` is used if it has no RDMA device, and is its id if it has no address.
  Device describe(const std::optional<std::string>& address, const std::string& name) const;
  // The adapter of an RDMA device, whichever others share its address.
  Device describe_rdma(const std::optional<std::string>& address, const std::string& name) const;

  bool has_rdma(const std::string& address) const { return rdma_devices_.contains(address); }
  bool any_has_rdma() const { return !rdma_devices_.empty(); }
  // Whether a function of the same PCI model has an RDMA device.
  bool like_has_rdma(const std::string& address) const;

 private:
  Device plain(const std::optional<std::string>& address, const std::string& name) const;

  const Host& host_;
  std::map<std::string, std::string> rdma_devices_;  // by PCI address
};

}  // namespace fabscope
