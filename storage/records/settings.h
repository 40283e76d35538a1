#pragma once

#include <map>
#include <string>

#include "storage/store.h"

// The retention and the thresholds that someone has stated for this history. Failures are Error.
namespace fabscope::storage {

using Settings = std::map<std::string, std::string>;  // "history.keep", and its value in TOML

Settings load_settings(const History& history);
// Replaces them all, and records the event.
void save_settings(const Store& store, const Settings& settings, const Event& event);

}  // namespace fabscope::storage
