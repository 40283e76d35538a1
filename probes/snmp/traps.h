#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/time.h"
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

// When to read the switches that have sent traps, by their addresses.
class TrapSchedule {
 public:
  // Takes note of new senders, and gives all that are due.
  std::set<std::string> take(const std::set<std::string>& senders, Instant now);
  // After they were asked, whether or not they answered.
  void rest(const std::set<std::string>& asked, Instant begun, Instant now);

 private:
  struct Turn {
    bool is_pending = false;
    std::optional<Instant> again;
    Instant rests_until;
  };

  std::map<std::string, Turn> turns_;
};

}  // namespace fabscope::snmp
