#pragma once

#include "api/diff.h"
#include "query/routes.h"

namespace fabscope::query {

// The answer of the route `diff`. `of_files` is for views that were read from two files, and not from a
// history.
api::Diff compare_views(const View& before, const View& after, bool of_files);

}  // namespace fabscope::query
