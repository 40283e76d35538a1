#include "src/client.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <array>
#include <memory>
#include <nlohmann/json.hpp>

#include "graph/error.h"
#include "graph/text.h"
#include "src/terminal.h"
#include "web/http.h"

namespace fabscope {
namespace {

constexpr long kConnectSeconds = 10;
constexpr std::chrono::seconds kAnswerTime{120};

std::string escape(CURL* curl, const std::string& text) {
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(curl, text.data(), static_cast<int>(text.size())), curl_free);
  return escaped.get();
}

std::size_t append(char* data, std::size_t size, std::size_t count, void* body) {
  static_cast<std::string*>(body)->append(data, size * count);
  return size * count;
}

int should_abort(void* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<const std::stop_token*>(stop)->stop_requested() ? 1 : 0;
}

std::optional<Time> date_of(CURL* curl) {
  curl_header* date = nullptr;
  if (curl_easy_header(curl, "Date", 0, CURLH_HEADER, -1, &date) != CURLHE_OK) return std::nullopt;
  const std::time_t seconds = curl_getdate(date->value, nullptr);
  return seconds > 0 ? std::optional(Time(std::chrono::seconds{seconds})) : std::nullopt;
}

std::string without_last_slash(const std::string& url) {
  return url.substr(0, url.find_last_not_of('/') + 1);
}

}  // namespace

std::string authority_of(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return std::string(text ? text : "");
  };
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      (part(CURLUPART_SCHEME) != "http" && part(CURLUPART_SCHEME) != "https"))
    throw Error(in_quotes(url) + " is not a URL that starts with http:// or https://");
  return printable(part(CURLUPART_HOST) + ":" + part(CURLUPART_PORT));
}

Client::Client(const Options& options)
    : Client(without_last_slash(options.server), without_last_slash(options.server),
             read_token(options.token_file), options.ca_file) {}

Client::Client(std::string url, std::string name, std::string token, std::string ca_file)
    : url_(std::move(url)),
      name_(std::move(name)),
      token_(std::move(token)),
      ca_file_(std::move(ca_file)),
      curl_(curl_easy_init(), curl_easy_cleanup) {
  if (!curl_) throw Error("could not start the HTTP client");
}

std::string Client::target_of(const query::Question& question) const {
  CURL* curl = curl_.get();
  std::string url = "/api/v1";
  for (const std::string& segment : question.path) url += "/" + escape(curl, segment);
  char separator = '?';
  for (const auto& [name, value] : question.parameters) {
    url += fmt::format("{}{}={}", std::exchange(separator, '&'), name, escape(curl, value));
  }
  return url;
}

Client::Answer Client::request(const std::string& target, const std::string* body, Duration limit,
                               const std::stop_token& stop) {
  return perform({target, body, {"Content-Type: application/json", "Content-Encoding: gzip"}}, limit, stop);
}

Client::Answer Client::post_json(const std::string& body, Duration limit, const std::stop_token& stop) {
  return perform({.body = &body}, limit, stop);
}

Client::Answer Client::post(const std::string& body, std::vector<const char*> headers, Duration limit,
                            const std::stop_token& stop) {
  return perform({.body = &body, .headers = std::move(headers)}, limit, stop);
}

Client::Answer Client::perform(const Call& call, Duration limit, const std::stop_token& stop) {
  const std::string* body = call.body;
  CURL* curl = curl_.get();
  curl_easy_reset(curl);  // keeps the connection
  Answer answer;
  std::array<char, CURL_ERROR_SIZE> cause{};
  curl_easy_setopt(curl, CURLOPT_URL, (url_ + call.target).c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call.method);
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(limit.count()));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer.body);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, should_abort);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &stop);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause.data());
  if (!ca_file_.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file_.c_str());
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  if (!token_.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token_.c_str());
  }
  curl_slist* list = nullptr;
  for (const char* header : call.headers) list = curl_slist_append(list, header);
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(list, curl_slist_free_all);
  if (body) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body->size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body->data());
    if (!body->empty()) curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  }

  const CURLcode code = curl_easy_perform(curl);
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer.status);
  if (code == CURLE_OK) answer.date = date_of(curl);
  curl_easy_reset(curl);  // it points at this call's variables
  if (code == CURLE_OK) return answer;
  const bool our_mistake = code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL ||
                           code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
  throw Error(fmt::format("{}{}", cause[0] != '\0' ? cause.data() : curl_easy_strerror(code),
                          code == CURLE_PEER_FAILED_VERIFICATION ? "; see --ca-file" : ""),
              our_mistake ? Error::Cause::bad_input : Error::Cause::unavailable)
      .in(name_);
}

std::string Client::explain(const Answer& answer) const {
  query::Json problem = query::Json::parse(answer.body, nullptr, /*allow_exceptions=*/false);
  std::string cause = fmt::format("answered {}, and not as a fabscope server does", answer.status);
  if (problem.is_object() && problem["detail"].is_string()) cause = problem["detail"].get<std::string>();
  if (answer.status == 401)
    cause = token_.empty() ? "needs a token: give --token-file" : "the token is wrong";
  return name_ + ": " + cause;
}

query::Json Client::document_of(const Answer& answer) const {
  query::Json document = query::Json::parse(answer.body, nullptr, /*allow_exceptions=*/false);
  if (answer.status != 200 || !document.is_object()) throw Error(explain(answer));
  return document;
}

query::Json Client::ask(const query::Question& question, bool post) {
  const std::string body = question.upload ? web::gzip(*question.upload) : "";
  return document_of(request(target_of(question), post || question.upload ? &body : nullptr, kAnswerTime));
}

query::Json Client::submit(const query::Question& question, const char* method) {
  if (question.upload) return ask(question);
  const std::string body =
      (question.parameters.empty() ? query::Json::object() : query::Json(question.parameters))
          .dump(-1, ' ', false, query::Json::error_handler_t::replace);
  return document_of(
      perform({.target = target_of({question.path}), .body = &body, .method = method}, kAnswerTime));
}

}  // namespace fabscope
