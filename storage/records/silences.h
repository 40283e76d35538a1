#pragma once

#include <vector>

#include "health/alerts/silence.h"
#include "storage/store.h"

namespace fabscope::storage {

// Those that end after `time`, newest first.
std::vector<Silence> silences_ending_after(const History& history, Time time);
// Throws Error if there is none.
Silence the_silence(const History& history, std::int64_t id);

// Returns its id.
std::int64_t add_silence(const Store& store, const Silence& silence);
// Unless it lasts as long already.
void extend_silence(const Store& store, std::int64_t id, Time ends);
// Harmless to repeat.
void end_silence(const Store& store, std::int64_t id, Time now, const std::string& user);

}  // namespace fabscope::storage
