#pragma once

#include "probes/infiniband/pipeline.h"
#include "probes/infiniband/survey.h"

namespace fabscope::infiniband {

inline constexpr const char* kLostDatagrams = "lost_datagrams";

// Nothing if few datagrams were lost. It names the cable that the routes of the lost SMPs share.
std::optional<Failure> describe_losses(const Pipelines& pipelines, const Survey& survey, int subnet,
                                       const Node& origin, const std::string& own_port);

}  // namespace fabscope::infiniband
