#pragma once

#include "api/show.h"
#include "render/printer.h"

// The raw values of ports, side by side.

namespace fabscope::render {

void write_readings(const std::vector<api::Reading>& readings, Printer& out);
void write_modules(const std::vector<api::FittedModule>& modules, Printer& out);

}  // namespace fabscope::render
