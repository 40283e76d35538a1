#pragma once

#include "probes/infiniband/pipeline.h"
#include "probes/infiniband/survey.h"

namespace fabscope::infiniband {

// Puts a reply to PortInfo into the node, whose managing port must have been read. Calls `then` once the
// port's speed is settled, which may take another query: with `answered`, or with why that failed.
void take_port_info(Pipeline& smps, Node& node, std::uint8_t number, const Mad& reply, std::uint64_t m_key,
                    const std::function<void(Outcome)>& then);

// Whether a reply to PortInfo says what the node has for that port.
bool is_as_known(const Mad& reply, const Node& node, std::size_t number);

}  // namespace fabscope::infiniband
