#pragma once

#include <string>

#include "query/questions.h"

namespace fabscope {

// Puts a question to a running server, by GET or else POST. Throws Error with the server's own words.
query::Json ask_server(const std::string& url, const std::string& token, const query::Question& question,
                       bool post = false);

}  // namespace fabscope
