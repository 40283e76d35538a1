#pragma once

#include "probes/host/host.h"

namespace fabscope::rdma {

Snapshot read(const Host& host);

}  // namespace fabscope::rdma
