#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "probes/infiniband/mad.h"

namespace fabscope::infiniband {

// One way into a subnet, for SMPs and for counter queries.
class Transport {
 public:
  struct Received {
    Mad mad;
    bool timed_out = false;  // then `mad` is the request, handed back
  };

  virtual ~Transport() = default;
  // Returns whether it was sent. If so, its reply or its timeout comes through `receive`.
  virtual bool send(const Mad& request, const Address& address, Duration timeout) = 0;
  virtual std::optional<Received> receive(Duration wait) = 0;
  // A steady clock.
  virtual Duration now() const = 0;
};

struct LocalPort {
  std::string adapter;  // "mlx5_0"
  int number = 0;
  std::uint64_t guid = 0;
  bool is_infiniband = true;  // else Ethernet, which takes no SMPs
  bool sm_disabled = false;

  std::string name() const { return adapter + "/" + std::to_string(number); }
  bool operator==(const LocalPort&) const = default;
};

// This machine's adapters.
class LocalPorts {
 public:
  virtual ~LocalPorts() = default;
  virtual std::vector<LocalPort> list() = 0;
  // The two are one port, except on a multi-plane adapter. Throws Error.
  virtual std::unique_ptr<Transport> open(const LocalPort& for_smps, const LocalPort& for_counters) = 0;
};

// The real ones, through libibumad.
std::unique_ptr<LocalPorts> umad_ports();

}  // namespace fabscope::infiniband
