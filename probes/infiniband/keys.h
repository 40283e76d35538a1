#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "probes/infiniband/transport.h"

namespace fabscope::infiniband {

// The files are the subnet manager's, with a port's GUID and its key on each line.
struct Keys {
  std::uint64_t pm_key = 0;
  std::uint64_t vs_key = 0;
  std::string guid2mkey;
  std::string guid2pmkey;
  std::string guid2vskey;

  bool operator==(const Keys&) const = default;
};

// The same ports, which put into each request the key of the port that it goes to. An SMP to a port that is
// not listed keeps the M_Key that it has. `open` reads the files if they have changed, and throws Error for a
// bad one.
std::shared_ptr<LocalPorts> with_keys(std::shared_ptr<LocalPorts> ports, Keys keys);

}  // namespace fabscope::infiniband
