#pragma once

#include "health/view.h"
#include "probes/formats/tables/tables.h"

namespace fabscope {

// Gives the tables and partitions of those files that fit this fabric, and warns of the others. Where no
// file has tables that fit, or none has partitions, `live` is asked for them.
TableReader reader_of(std::vector<SavedTables> files, const View& view, TableReader live);

}  // namespace fabscope
