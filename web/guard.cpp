#include "web/guard.h"

#include <algorithm>

#include "graph/text.h"
#include "web/page.h"

namespace fabscope::web {
namespace {

std::string without_port(const std::string& authority) {
  const std::size_t colon = authority.rfind(':');
  return colon == std::string::npos || authority.ends_with(']') ? authority : authority.substr(0, colon);
}

bool is_loopback(const std::string& host) {
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

// Takes the same time wherever the first difference is.
bool same_secret(std::string_view given, std::string_view secret) {
  unsigned difference = given.size() == secret.size() ? 0 : 1;
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

bool bears(std::string_view authorization, const std::string& token) {
  constexpr std::string_view kScheme = "bearer ";
  return !token.empty() && lower(authorization).starts_with(kScheme) &&
         same_secret(trim(authorization.substr(kScheme.size())), token);
}

bool is_other_host(const Access& access, const std::string& authority) {
  return std::any_of(access.other_hosts.begin(), access.other_hosts.end(),
                     [&](const std::string& name) { return lower(name) == without_port(authority); });
}

bool is_from_another_site(const Access& access, const Request& request) {
  const std::string origin = lower(request.header("origin"));
  if (!origin.empty()) {
    const std::size_t scheme_end = origin.find("://");
    const std::string authority = scheme_end == std::string::npos ? origin : origin.substr(scheme_end + 3);
    if (authority != lower(request.header("host")) && !is_other_host(access, authority)) return true;
  }
  // Following a link from a ticket shows the answer to the user, not to the page that had the link.
  const bool followed_link = request.method == "GET" && request.header("sec-fetch-dest") == "document";
  const std::string site = request.header("sec-fetch-site");
  return (site == "cross-site" || site == "same-site") && !followed_link;
}

}  // namespace

std::optional<Response> refuse(const Access& access, const Request& request) {
  // Another site can point its own name at 127.0.0.1, and is then the same origin to the browser.
  const std::string host = lower(request.header("host"));
  if (access.loopback && !host.empty() && !is_loopback(without_port(host)) && !is_other_host(access, host)) {
    return problem(
        403, "this server is not known as " + in_quotes(host) + "; behind a proxy, give it --allow-host");
  }
  if (is_from_another_site(access, request))
    return problem(403, "requests from a page of another site are refused");

  const std::string path = request.target.substr(0, request.target.find('?'));
  // The page must load before it can ask for the token.
  const bool is_public = path == "/healthz" || path == "/readyz" || page_file(path);
  // A stranger's body would take the room of agents' snapshots.
  const bool has_body = !request.header("transfer-encoding").empty() ||
                        request.header("content-length").find_first_not_of('0') != std::string::npos;
  if (is_public && !has_body) return std::nullopt;
  const std::string authorization = request.header("authorization");
  const bool posts_snapshot = request.method == "POST" && path == "/api/v1/snapshots";
  if (bears(authorization, access.token)) return std::nullopt;
  if (bears(authorization, access.agent_token)) {
    return posts_snapshot
               ? std::nullopt
               : std::optional(problem(403, "an agent's token can post snapshots and do nothing else"));
  }
  if (access.token.empty() && (access.agent_token.empty() || !posts_snapshot)) return std::nullopt;
  Response response = problem(401, authorization.empty() ? "a token is needed, as Authorization: Bearer TOKEN"
                                                         : "the token is wrong");
  response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

}  // namespace fabscope::web
