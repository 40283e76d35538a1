#include "web/api.h"

#include <boost/url/parse.hpp>
#include <nlohmann/json.hpp>
#include <sstream>

#include "graph/error.h"
#include "graph/text.h"
#include "query/kept/kept.h"
#include "query/lookup.h"
#include "web/openapi.h"
#include "web/page.h"

namespace fabscope::web {
namespace {

using query::Json;
using query::Question;
using Path = std::vector<std::string>;

unsigned status_for(Error::Cause cause) {
  switch (cause) {
    case Error::Cause::bad_input: return 400;
    case Error::Cause::not_found: return 404;
    case Error::Cause::conflict: return 409;
    case Error::Cause::too_large: return 413;
    case Error::Cause::unavailable: return 503;
  }
  return 500;
}

Response json_response(const Json& body) { return {.body = body.dump() + '\n'}; }

Response wrong_method(const std::string& allowed) {
  Response response = problem(405, "this route takes " + allowed);
  response.headers["Allow"] = allowed;
  return response;
}

Question parse_target(const std::string& target) {
  // People type host lists as they are, and a strict URL has no brackets.
  std::string escaped;
  for (const char c : target) escaped += c == '[' ? "%5B" : c == ']' ? "%5D" : std::string(1, c);
  const auto url = boost::urls::parse_origin_form(escaped);
  if (!url) throw Error(in_quotes(target) + " is not a valid URL");
  Question question;
  for (const auto& segment : url->segments()) {
    if (!segment.empty()) question.path.emplace_back(segment);
  }
  for (const auto& parameter : url->params()) {
    if (parameter.key.empty()) continue;
    // status=failed&status=flapping is status=failed,flapping.
    const auto [found, added] = question.parameters.try_emplace(parameter.key, parameter.value);
    if (!added) found->second += "," + parameter.value;
  }
  return question;
}

Response post_snapshot(const Backend& backend, Question& question, std::string body) {
  const std::string source = question.parameters["source"];
  const std::string watch = question.parameters["watch"];
  if (question.parameters.size() > 2)
    throw Error("posting a snapshot takes no parameter but source and watch");
  const Posted posted = backend.post_snapshot(std::move(body), source, watch);
  Json result{{"source", posted.source}, {"time", format_time(posted.time)}, {"applied", posted.applied}};
  for (const Order& order : posted.orders)
    result["watches"].push_back(
        {{"id", order.watch}, {"every_s", seconds(order.every)}, {"devices", order.devices}});
  return json_response(result);
}

Response accept(const Backend& backend, const std::string& link) {
  const std::string id = query::the_link(backend.context().view, link).id;
  backend.accept(id);
  return json_response(query::answer(backend.context(), {{"links", id}}));
}

// A change takes its parameters from the URL, or from a JSON object in the body.
void add_form_body(const std::string& body, Question& question) {
  constexpr std::size_t kLargest = 1 << 20;
  if (body.size() > kLargest)
    throw Error("the body is larger than the limit of 1 MiB", Error::Cause::too_large);
  if (trim(body).empty()) return;
  const auto is_flat = [](int depth, nlohmann::json::parse_event_t, const nlohmann::json&) {
    if (depth > 2) throw Error("the body's values must be strings, or lists of them");
    return true;
  };
  const auto form = nlohmann::json::parse(body, is_flat, /*allow_exceptions=*/false);
  if (!form.is_object()) throw Error("the body is not a JSON object");
  for (const auto& [name, value] : form.items()) {
    if (value.is_null()) continue;
    std::string& text = question.parameters[name];
    for (const auto& item : value) {  // a plain value is its own only item
      if (value.is_object() || item.is_structured())
        throw Error("the body's values must be strings, or lists of them");
      text += (text.empty() ? "" : ",") + (item.is_string() ? item.get<std::string>() : item.dump());
    }
  }
}

Response silence_response(const Backend& backend, std::int64_t id) {
  return json_response(query::answer(backend.context(), {{"silences", std::to_string(id)}}));
}

Response add_silence(const Backend& backend, Question& question, const std::string& body) {
  add_form_body(body, question);
  return silence_response(backend, backend.add_silence(query::read_silence(backend.context(), question)));
}

Response end_silence(const Backend& backend, const std::string& name) {
  const std::int64_t id = query::read_id("silence", name);
  backend.end_silence(id);
  return silence_response(backend, id);
}

Response forget(const Backend& backend, Question& question, const std::string& body) {
  add_form_body(body, question);
  const Gone thing = query::read_gone(backend.context(), question);
  return json_response(query::forgotten_json(thing, backend.forget(thing)));
}

// Nothing if the path has no form, or the request is a question.
std::optional<Response> submit(const Backend& backend, Request& request, Question& question) {
  const bool answers = query::find_route(question.path) != nullptr;
  std::string allowed = answers ? "GET, HEAD" : "";
  const std::vector<const query::Route*> forms = query::find_forms(question.path);
  if (forms.empty() || (answers && (request.method == "GET" || request.method == "HEAD")))
    return std::nullopt;
  for (const query::Route* form : forms) {
    allowed.append(allowed.empty() ? "" : ", ").append(form->method);
    if (form->method != request.method) continue;
    if (form->upload.empty()) {
      add_form_body(request.body, question);
    } else {
      question.upload = std::move(request.body);
    }
    return json_response(query::submit(*form, backend.context(), question, backend.editor));
  }
  return wrong_method(allowed);
}

const char* media_type(std::string_view format) {
  if (format == "html") return "text/html; charset=utf-8";
  if (format == "csv") return "text/csv; charset=utf-8";
  return format == "markdown" ? "text/markdown; charset=utf-8" : "text/plain; charset=utf-8";
}

Response answer(const Backend& backend, const query::Route* route, Question question) {
  const auto format = question.parameters.extract("format");
  const query::Rendering* rendering = route && format ? route->rendering(format.mapped()) : nullptr;
  const Json result = query::answer(backend.context(), question);
  if (!rendering) return json_response(result);
  std::ostringstream text;
  rendering->write(result, {}, text);
  return {.content_type = media_type(rendering->format),
          .body = std::move(text).str(),
          .headers = {{"Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'"}}};
}

// It needs no token, so it names no file.
Response readiness(const Backend& backend) {
  for (const query::ServerProblem& trouble : backend.context().problems) {
    if (trouble.code == query::ServerProblem::Code::storage)
      return problem(503, "the database cannot be written; problems in /api/v1/summary says why");
  }
  return backend.ready() ? json_response({{"status", "ok"}}) : problem(503, "the first sweep is not in yet");
}

Response route(const Backend& backend, Request& request) {
  Question question = parse_target(request.target);
  Path& path = question.path;
  const bool get = request.method == "GET" || request.method == "HEAD";
  const bool post = request.method == "POST";
  if (!path.empty() || !request.header("accept").starts_with("application/json")) {
    if (auto file = page_file(request.target.substr(0, request.target.find('?'))))
      return get ? std::move(*file) : wrong_method("GET, HEAD");
  }
  if (path.empty() || path == Path{"healthz"} || path == Path{"readyz"}) {
    if (!get) return wrong_method("GET, HEAD");
    if (path.empty())
      return json_response(
          {{"name", "fabscope"}, {"summary", "/api/v1/summary"}, {"openapi", "/api/v1/openapi.json"}});
    return path.front() == "readyz" ? readiness(backend) : json_response({{"status", "ok"}});
  }
  if (path == Path{"metrics"}) {
    if (!get) return wrong_method("GET, HEAD");
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .body = metrics(backend.context(), question, backend.vitals())};
  }
  if (path.size() < 3 || path[0] != "api" || path[1] != "v1")
    return problem(404, "no such route; see /api/v1/openapi.json");

  path.erase(path.begin(), path.begin() + 2);
  if (path.size() == 3 && path[0] == "links" && path[2] == "accept")
    return post ? accept(backend, path[1]) : wrong_method("POST");
  if (path == Path{"snapshots"} && !get) {
    return post ? post_snapshot(backend, question, std::move(request.body)) : wrong_method("GET, HEAD, POST");
  }
  if (path == Path{"forget"}) return post ? forget(backend, question, request.body) : wrong_method("POST");
  if (path == Path{"silences"} && !get)
    return post ? add_silence(backend, question, request.body) : wrong_method("GET, HEAD, POST");
  if (path.size() == 2 && path[0] == "silences" && !get)
    return request.method == "DELETE" ? end_silence(backend, path[1]) : wrong_method("GET, HEAD, DELETE");
  if (path == Path{"openapi.json"}) return get ? json_response(openapi()) : wrong_method("GET, HEAD");
  if (auto response = submit(backend, request, question)) return std::move(*response);
  const query::Route* found = query::find_route(path);
  if (found && !get) {
    if (found->upload.empty()) return wrong_method("GET, HEAD");
    if (!post) return wrong_method("GET, HEAD, POST");
    question.upload = std::move(request.body);
  }
  return answer(backend, found, std::move(question));
}

}  // namespace

Response respond(const Backend& backend, Request request) {
  try {
    Response response = route(backend, request);
    compress_for(request, response);
    return response;
  } catch (const Error& error) {
    return problem(status_for(error.cause()), error.what());
  } catch (const std::exception& error) {
    return problem(500, error.what());
  }
}

}  // namespace fabscope::web
