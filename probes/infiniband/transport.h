#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/time.h"
#include "probes/infiniband/mad.h"

namespace fabscope::infiniband {

// One way into a subnet, for one thread.
class Transport {
 public:
  struct Received {
    Mad mad;
    bool timed_out = false;  // then `mad` is the request, handed back
    Address from;
  };

  virtual ~Transport() = default;
  // Returns whether it was sent. A reply to it that comes within the timeout comes through `receive`. Its
  // transaction id must be below kTransactionIds.
  virtual bool send(const Mad& request, const Address& address, Duration timeout) = 0;
  virtual std::optional<Received> receive(Duration wait) = 0;
  // From now on the SA's Reports come here too. Returns false if another program on this port has them.
  virtual bool hear_reports() = 0;
  // As after a reload of the driver. Open the port again.
  virtual bool is_broken() const { return false; }
  // A steady clock.
  virtual Duration now() const = 0;
};

inline constexpr std::uint32_t kTransactionIds = 1 << 24;

struct LocalPort {
  std::string adapter;  // "mlx5_0"
  int number = 0;
  std::uint64_t guid = 0;
  bool is_infiniband = true;  // else Ethernet, which takes no SMPs
  bool sm_disabled = false;
  bool is_virtual = false;          // a function of SR-IOV, which shares another's cable
  bool manages_nvswitches = false;  // so it leads to no cluster's fabric

  std::string name() const { return adapter + "/" + std::to_string(number); }
  bool operator==(const LocalPort&) const = default;
};

// What `open` throws for a port that has no queue pair for SMPs.
struct NoSmi : Error {
  using Error::Error;
};

// This machine's adapters. Any thread may call it.
class LocalPorts {
 public:
  virtual ~LocalPorts() = default;
  virtual std::vector<LocalPort> list() = 0;
  // As of the last `list`.
  virtual PartitionTable partitions(const LocalPort& port) = 0;
  // The two are one port, except on a multi-plane adapter. Throws Error.
  virtual std::unique_ptr<Transport> open(const LocalPort& for_smps, const LocalPort& for_counters) = 0;
};

// The real ones, through libibumad.
std::unique_ptr<LocalPorts> umad_ports();

}  // namespace fabscope::infiniband
