#pragma once

#include <string>
#include <vector>

#include "api/pcc.h"
#include "api/show.h"
#include "health/engine.h"
#include "query/routes.h"

namespace fabscope::query {

// Sums up a file of PCC event records, and lists so many of the worst flows. Throws Error.
api::PccSummary sum_up_pcc(const std::string& path, const std::string& device, std::size_t flows);
// What that says of the network links of a device, as the route devices/ID gives it. Throws Error if it has
// none.
std::vector<Annotation> pcc_annotations(const api::PccSummary& summary, const api::DeviceDetail& device);

}  // namespace fabscope::query
