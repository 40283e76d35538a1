#pragma once

#include "storage/store.h"

namespace fabscope::storage {

// For a change that makes no step of the engine.
void add_event(const Store& store, const Event& event);

// For this folder's writers.
void write_event(Handle& db, const Event& event);

}  // namespace fabscope::storage
