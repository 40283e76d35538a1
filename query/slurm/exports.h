#pragma once

#include "query/parameters.h"

namespace fabscope::query::slurm {

Json topology(const Parameters& asked);
Json drain(const Parameters& asked);

}  // namespace fabscope::query::slurm
