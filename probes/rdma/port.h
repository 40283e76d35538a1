#pragma once

#include <string>

#include "graph/snapshot.h"
#include "probes/host/sysroot.h"

namespace fabscope::rdma {

// State and rate of a port of the RDMA device in `folder`. One on Ethernet is named for its interface.
Port read_port(const Sysroot& root, const std::string& folder, const std::string& number);

// What an InfiniBand port that is down is doing to get a link, such as "Polling". Empty if it is not trying.
std::string_view link_attempt(const Port& port);

}  // namespace fabscope::rdma
