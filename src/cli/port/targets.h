#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/action.h"
#include "health/view.h"

// From what an operator names to the ports that this machine has just read.

namespace fabscope {

struct Reached {
  const Source* source = nullptr;
  const Device* device = nullptr;
  const Port* port = nullptr;
  std::shared_ptr<const Snapshot> snapshot;  // which has those two

  PortRef ref() const { return {device->id, port->port}; }
  Target target() const { return {port->fabric, ref()}; }
  std::string device_name() const { return device->name.empty() ? device->id : device->name; }
  std::string name() const { return device_name() + "/" + port->port; }
};

// Each thing is a port, a link, a device or a host; `all` is every InfiniBand port. With no verb they are to
// be shown. Throws Error for what is unknown, or cannot have this done to it.
std::vector<Reached> ports_named(const View& view, const std::vector<std::string>& things, bool all,
                                 std::optional<Verb> verb);

inline bool takes_link_down(Verb verb) { return verb == Verb::disable || verb == Verb::bounce; }

}  // namespace fabscope
