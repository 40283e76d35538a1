#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "health/engine.h"
#include "health/silence.h"
#include "query/questions.h"

// What people put into the history, or take out of it, and the reports that a server keeps there.

namespace fabscope::query {

std::vector<Route> silence_routes();
std::vector<Route> kept_report_routes();

// The id of a silence or a report. Throws Error.
std::int64_t read_id(const char* noun, const std::string& text);

// A form is a route that changes something: it describes the parameters and renders the result, and has
// no `answer`.
const Route& silence_form();
const Route& forget_form();

// These throw Error for a request that is malformed, or names what does not exist.
Silence read_silence(const Context& context, const Question& question);
Gone read_gone(const Context& context, const Question& question);

Json forgotten_json(const Gone& thing, const Changes& changes);

}  // namespace fabscope::query
