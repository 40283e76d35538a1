#include "probes/rdma/probe.h"

namespace fabscope::rdma {

Snapshot read(const Host&) { return {}; }

}  // namespace fabscope::rdma
