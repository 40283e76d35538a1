#include "api/request.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <span>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace fabscope::api {

void add_parameters(std::string_view body, Request& request) {
  namespace json = boost::json;
  constexpr std::size_t kLargest = 1 << 20;
  constexpr const char* kFlat = "the body's values must be strings, or lists of them";
  if (body.size() > kLargest)
    throw Error("the body is larger than the limit of 1 MiB", Error::Cause::too_large);
  if (trim(body).empty()) return;
  json::error_code wrong;
  json::parse_options options;
  options.allow_invalid_utf8 = true;
  const json::value document = json::parse(body, wrong, {}, options);
  if (wrong == json::error::too_deep) throw Error(kFlat);
  if (!document.is_object()) throw Error("the body is not a JSON object");
  for (const auto& [name, value] : document.get_object()) {
    if (value.is_null()) continue;
    std::string& text = request.parameters[name];
    const json::array* list = value.if_array();
    for (const json::value& item : list ? std::span(list->data(), list->size()) : std::span(&value, 1)) {
      if (item.is_structured()) throw Error(kFlat);
      text += (text.empty() ? "" : ",") + (item.is_string()   ? std::string(item.get_string())
                                           : item.is_double() ? format_number(item.get_double())
                                                              : json::serialize(item));
    }
  }
}

std::string parameters_as_body(const Request& request) {
  boost::json::object body;
  for (const auto& [name, value] : request.parameters) body[name] = value;
  return boost::json::serialize(body);
}

}  // namespace fabscope::api
