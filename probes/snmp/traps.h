#pragma once

#include <set>
#include <string>

#include "probes/host/descriptor.h"

namespace fabscope::snmp {

// A trap is only a reason to ask its sender, so what it says is neither read nor believed, and it needs no
// credential.
class TrapSocket {
 public:
  // "ADDRESS" or "ADDRESS:PORT". Throws Error.
  explicit TrapSocket(const std::string& listen);

  // The addresses of those that have sent something. Waits a moment for the first.
  std::set<std::string> senders() const;

 private:
  Descriptor socket_{-1};
};

}  // namespace fabscope::snmp
