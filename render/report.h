#pragma once

#include "api/document.h"
#include "api/report.h"

namespace fabscope::render {

// As the page shows it, and as it is saved.
api::Document document_of(const api::Report& report);

}  // namespace fabscope::render
