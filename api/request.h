#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fabscope::api {

// What is asked of a route, whether it came from the command line or over HTTP.
struct Request {
  std::vector<std::string> path;  // {"links", ID, "history"}
  std::map<std::string, std::string> parameters;
  std::optional<std::string> upload;  // a file that comes with it, plain or gzipped
  std::string method = "GET";
};

// A mutation takes its parameters from the URL, or from a JSON object in the body. Throws Error.
void add_parameters(std::string_view body, Request& request);

// The body that add_parameters() reads. The text goes as typed, so that the server checks what was typed.
std::string parameters_as_body(const Request& request);

}  // namespace fabscope::api
