#include "web/guard.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "web/api.h"
#include "web/page.h"
#include "web/peer.h"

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
  return contains(access.other_hosts, without_port(authority), lower);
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

enum class Purpose : std::uint8_t { question, node_question, snapshot, job_record, change };

Purpose purpose_of(const Request& request) {
  std::vector<std::string> path;
  const bool reads = request.method == "GET" || request.method == "HEAD";
  try {
    path = parse_target(request.target).path;
  } catch (const Error&) {
    // It will be refused for that, if it gets so far.
  }
  if (path.size() < 3 || path[0] != "api" || path[1] != "v1")
    return reads ? Purpose::question : Purpose::change;
  path.erase(path.begin(), path.begin() + 2);
  if (reads) return path[0] == "fit" || path[0] == "jobs" ? Purpose::node_question : Purpose::question;
  if (request.method != "POST") return Purpose::change;
  if (path[0] == "snapshots" && (path.size() == 1 || (path.size() == 2 && path[1] == "batch")))
    return Purpose::snapshot;
  if (path[0] == "jobs" && (path.size() == 1 || (path.size() == 3 && path[2] == "stop")))
    return Purpose::job_record;
  // A plan to compare with comes as a body, and changes nothing.
  const query::Route* route = query::find_route("GET", path);
  return route && !route->upload.empty() ? Purpose::question : Purpose::change;
}

// What comes through a proxy is from anyone, whoever runs the proxy.
bool is_from_the_owner(const Request& request) {
  if (!request.header("x-forwarded-for").empty() || !request.header("forwarded").empty()) return false;
  const std::optional<unsigned> user = request.local_user();
  return user == 0U || user == geteuid();
}

Response needs_token(const Request& request) {
  Response response = problem(401, request.header("authorization").empty()
                                       ? "a token is needed, as Authorization: Bearer TOKEN"
                                       : "the token is wrong");
  response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

// As RFC 6750 has it, so that a client can tell that another token would do.
Response needs_other_token(std::string_view detail) {
  Response response = problem(403, detail);
  response.headers["WWW-Authenticate"] = R"(Bearer error="insufficient_scope")";
  return response;
}

std::optional<Response> refuse_by_role(const Access& access, const Request& request) {
  const std::string authorization = request.header("authorization");
  if (bears(authorization, access.token)) return std::nullopt;
  const Purpose purpose = purpose_of(request);
  const bool asks = purpose == Purpose::question || purpose == Purpose::node_question;
  if (bears(authorization, access.agent_token)) {
    if (purpose != Purpose::question && purpose != Purpose::change) return std::nullopt;
    return needs_other_token(
        "an agent's token can post snapshots, record jobs and ask fit, and do nothing else");
  }
  if (bears(authorization, access.read_token))
    return asks ? std::nullopt : std::optional(needs_other_token("the read token can change nothing"));
  if (!access.token.empty() || (purpose == Purpose::snapshot && !access.agent_token.empty()))
    return needs_token(request);
  if ((asks && access.read_token.empty()) || is_from_the_owner(request)) return std::nullopt;
  if (asks) return needs_token(request);
  return needs_other_token(
      "without a token, changes are taken only from root or the server's own user, on its own machine");
}

}  // namespace

Caller caller_of(const Access& access, const Request& request) {
  if (request.method == "GET" || request.method == "HEAD") return {};
  const std::string authorization = request.header("authorization");
  const bool is_agent = bears(authorization, access.agent_token);
  const std::string stated = printable(request.header("fabscope-user").substr(0, 64));
  if (is_agent || bears(authorization, access.token)) {
    const std::string bearer = fmt::format("{} token from {}", is_agent ? "agent" : "admin", request.address);
    return {stated.empty() ? bearer : fmt::format("{} ({})", stated, bearer), is_agent};
  }
  const std::optional<unsigned> user =
      purpose_of(request) != Purpose::question ? request.local_user() : std::nullopt;
  const std::string known = user ? user_name(*user) : request.address;
  return {stated.empty() || stated == known ? known : fmt::format("{} (as {})", stated, known)};
}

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
  return is_public && !has_body ? std::nullopt : refuse_by_role(access, request);
}

}  // namespace fabscope::web
