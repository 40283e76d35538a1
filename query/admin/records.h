#pragma once

#include "health/engine.h"
#include "query/routes.h"

// What a command did or found on another machine, in the form in which a server or a database takes it.

namespace fabscope::query {

api::Request request_to_record(const Action& action);
api::Request request_to_annotate(const std::vector<Annotation>& annotations);

}  // namespace fabscope::query
