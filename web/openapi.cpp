#include "web/openapi.h"

#include <nlohmann/json.hpp>

namespace fabscope::web {
namespace {

using query::Json;

Json parameter(std::string_view name, const char* place, std::string_view description) {
  return {{"name", name},
          {"in", place},
          {"required", place == std::string_view("path")},
          {"description", description},
          {"schema", {{"type", name == "limit" ? "integer" : "string"}}}};
}

Json content(const char* type) { return {{type, {{"schema", {{"type", "object"}}}}}}; }

Json operation(std::string_view path, std::string_view summary, const std::vector<std::string_view>& names) {
  Json parameters = Json::array();
  if (path.find("{id}") != std::string_view::npos) {
    parameters.push_back(
        parameter("id", "path", query::describe_parameter(path.starts_with("links") ? "link" : "device")));
  }
  for (const std::string_view name : names)
    parameters.push_back(parameter(name, "query", query::describe_parameter(name)));
  Json responses;
  responses["200"] = {{"description", summary}, {"content", content("application/json")}};
  responses["default"] = {{"description", "What is wrong, in detail"},
                          {"content", content("application/problem+json")}};
  return {{"summary", summary}, {"parameters", std::move(parameters)}, {"responses", std::move(responses)}};
}

}  // namespace

Json openapi() {
  Json paths;
  for (const query::Route& route : query::routes()) {
    paths["/api/v1/" + std::string(route.path)]["get"] =
        operation(route.path, route.summary, route.parameters);
  }
  Json& post = paths["/api/v1/snapshots"]["post"] =
      operation("snapshots", "Apply a snapshot or a dump, plain or gzipped", {"source"});
  post["requestBody"] = {{"required", true}, {"content", content("application/json")}};
  paths["/api/v1/links/{id}/accept"]["post"] =
      operation("links/{id}", "Take a link's present rate as normal", {});
  paths["/api/v1/openapi.json"]["get"] = operation("", "This description", {});
  paths["/healthz"]["get"] = operation("", "The server is running", {});
  paths["/readyz"]["get"] = operation("", "The first sweep is in", {});

  Json document{{"openapi", "3.0.3"}, {"info", {{"title", "fabscope"}, {"version", FABSCOPE_VERSION}}}};
  document["paths"] = std::move(paths);
  document["components"]["securitySchemes"]["token"] = {{"type", "http"}, {"scheme", "bearer"}};
  document["security"] = Json::array({Json::object(), Json::object({{"token", Json::array()}})});
  return document;
}

}  // namespace fabscope::web
