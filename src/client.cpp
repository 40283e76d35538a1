#include "src/client.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <array>
#include <memory>
#include <nlohmann/json.hpp>

#include "graph/error.h"

namespace fabscope {
namespace {

constexpr long kConnectSeconds = 10;
constexpr long kAnswerSeconds = 120;

std::string escape(CURL* curl, const std::string& text) {
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(curl, text.data(), static_cast<int>(text.size())), curl_free);
  return escaped.get();
}

std::string url_of(CURL* curl, const std::string& server, const query::Question& question) {
  std::string url = server.substr(0, server.find_last_not_of('/') + 1) + "/api/v1";
  for (const std::string& segment : question.path) url += "/" + escape(curl, segment);
  char separator = '?';
  for (const auto& [name, value] : question.parameters) {
    url += fmt::format("{}{}={}", std::exchange(separator, '&'), name, escape(curl, value));
  }
  return url;
}

std::size_t append(char* data, std::size_t size, std::size_t count, void* body) {
  static_cast<std::string*>(body)->append(data, size * count);
  return size * count;
}

}  // namespace

query::Json ask_server(const std::string& url, const std::string& token, const query::Question& question,
                       bool post) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = handle.get();
  if (!curl) throw Error("could not start the HTTP client");
  std::string body;
  std::array<char, CURL_ERROR_SIZE> cause{};
  curl_easy_setopt(curl, CURLOPT_URL, url_of(curl, url, question).c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, kAnswerSeconds);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause.data());
  if (post) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, "");
  if (!token.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token.c_str());
  }
  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
    throw Error(cause[0] != '\0' ? cause.data() : curl_easy_strerror(code), Error::Cause::unavailable)
        .in(url);
  }

  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  query::Json answer = query::Json::parse(body, nullptr, /*allow_exceptions=*/false);
  if (status == 200 && answer.is_object()) return answer;
  if (status == 401)
    throw Error(token.empty() ? "needs a token: give --token-file" : "the token is wrong").in(url);
  if (answer.is_object() && answer["detail"].is_string())
    throw Error(answer["detail"].get<std::string>()).in(url);
  throw Error(fmt::format("answered {}, and not as a fabscope server does", status)).in(url);
}

}  // namespace fabscope
