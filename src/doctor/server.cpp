#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/timex.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "graph/host_list.h"
#include "src/access/unit_options.h"
#include "src/cli/default_server.h"
#include "src/cli/terminal.h"
#include "src/client.h"
#include "src/doctor/examination.h"
#include "src/host_probes.h"
#include "src/server/hint.h"

namespace fabscope::doctor_checks {
namespace {

constexpr Duration kPatience = std::chrono::seconds{15};

std::string join_again(const std::string& host) {
  return fmt::format("On the server, run fabscope invite --hosts {}, and then run here what that prints.",
                     host);
}

Options as_the_agent(const Examination& exam) {
  Options agent = agent_unit_options(exam.folder);
  if (agent.ca_file.empty() && may_exist(exam.folder.authority())) agent.ca_file = exam.folder.authority();
  // Its credential goes to no other server than its own.
  if (agent.server.empty()) agent.server = exam.options.server;
  if (!exam.options.host.empty()) agent.host = exam.options.host;
  return agent;
}

// What this user's commands ask with.
Options as_a_command(const Examination& exam) {
  Options client = exam.options;
  client.db.clear();
  client.sysroot.clear();
  if (!exam.options.folder.empty() && may_exist(exam.folder.client_file())) {
    const ClientSettings file = exam.folder.client_settings();
    const bool is_its_server = client.server.empty() || without_last_slash(client.server) == file.server;
    if (client.server.empty()) client.server = file.server;
    if (is_its_server && client.token_file.empty()) client.token_file = file.token_file;
    if (client.ca_file.empty()) client.ca_file = file.ca_file;
  } else {
    find_server(client, "doctor", false, Fallback::do_without);
  }
  // A server that was set up by hand has no client.toml.
  const Options flags = exam.is_server ? server_unit_options(exam.folder) : Options{};
  if (exam.options.server.empty() && client.token_file.empty() && !flags.token_file.empty())
    return {.server = local_url_of(flags), .token_file = flags.token_file, .ca_file = flags.tls_certificate};
  return client;
}

void judge_clock(Examination& exam, Time servers, Time asked) {
  if (exam.has(Topic::clock)) return;
  const Time answered = wall_clock();
  if (servers > asked - kToleratedSkew && servers < answered + kToleratedSkew)
    return exam.ok(Topic::clock, "This machine's clock agrees with the server's.");
  exam.warn(Topic::clock,
            fmt::format("This machine's clock is {} {} the server's.",
                        format_duration(std::chrono::abs(answered - servers)),
                        answered > servers ? "ahead of" : "behind"),
            "Run chrony or systemd-timesyncd on both. If it is the server's that is wrong, restart the "
            "server afterwards.");
}

void check_time_service(Examination& exam) {
  if (timex state{}; adjtimex(&state) >= 0 && (state.status & STA_UNSYNC) == 0)
    return exam.ok(Topic::clock, "A time service keeps this machine's clock right.");
  exam.skip(Topic::clock, "No time service vouches for this machine's clock.",
            "Run chrony or systemd-timesyncd, unless a hypervisor sets the clock.");
}

void explain_silence(Examination& exam, const Options& client, Client::TlsFault fault, const Error& error) {
  const auto fail = [&](const std::string& mend) { exam.fail(Topic::certificate, error.what(), mend); };
  switch (fault) {
    case Client::TlsFault::none:
      return exam.fail(
          Topic::server, error.what(),
          "Check that the server is running, that its URL is right, and that no firewall or proxy "
          "is in the way.");
    case Client::TlsFault::ca_file:
      return fail("Copy ca.pem from the server, or from a host that has joined it.");
    case Client::TlsFault::issuer:
      fail("Give the server's present ca.pem with --ca-file. A host must join again.");
      break;
    case Client::TlsFault::name:
      fail(fmt::format("Use a name that it has. Or add this one, on the server: fabscope setup --name {}",
                       without_brackets(host_in_url(client.server))));
      break;
    case Client::TlsFault::time:
      fail("Unless this machine's clock is wrong, run on the server: fabscope setup --renew");
      break;
  }
  try {
    const Time asked = wall_clock();
    if (const auto date = Client::unverified(client.server).request("/healthz", nullptr, kPatience).date)
      judge_clock(exam, *date, asked);
  } catch (const Error&) {
    // Then only the certificate's fault is known.
  }
}

void judge_token(Examination& exam, const api::Checkup& checkup, const Options& client, bool is_the_agents) {
  using enum api::TokenRole;
  const std::string& its_host = checkup.host;
  if (checkup.role == none) {
    exam.ok(Topic::token, "The server needs no token from this user.");
  } else if (is_the_agents && (checkup.role == read || checkup.role == jobs)) {
    exam.fail(
        Topic::token,
        fmt::format("{} holds the {} token, which cannot report.", client.token_file, name_of(checkup.role)),
        "On the server, run fabscope invite, and then run here what that prints, with --force.");
  } else if (checkup.role != host) {
    exam.ok(Topic::token,
            fmt::format("The server takes {} as its {} token.", client.token_file, name_of(checkup.role)));
  } else if (const std::string own = lower(host_name(client)); is_the_agents && own != its_host) {
    exam.fail(Topic::token,
              fmt::format("This host is called {}, but its credential is that of {}.", own, its_host),
              join_again(own));
  } else {
    exam.ok(Topic::token, fmt::format("The server takes the credential of {}.", its_host));
  }
  if (checkup.role != host) return;
  if (checkup.reads_host)
    return exam.ok(Topic::reports, "The server runs on this host, and reads its links itself.");
  if (checkup.reported && !checkup.silent)
    return exam.ok(Topic::reports, "The server hears from this host's agent.");
  exam.add(Topic::reports, checkup.reported ? api::CheckState::failed : api::CheckState::warning,
           checkup.reported
               ? "The server has not heard from this host since " + format_second(*checkup.reported) + "."
               : "The server has had no report from this host.",
           fmt::format("Start or restart the agent, and read its log, as with journalctl -u {}", kAgentUnit));
}

void judge_switches(Examination& exam, const api::SubnetSweep& sweep) {
  const auto state = sweep.stale || sweep.blind ? api::CheckState::failed : api::CheckState::warning;
  const char* mend =
      "Check that switch's SNMP and LLDP, and [snmp] in the settings. The manual's reference/snmp.md says "
      "what it needs.";
  if (sweep.stale)
    exam.fail(Topic::subscription, fmt::format("The sweep {} has fallen silent.", sweep.source),
              "Read the log of the program that runs it.");
  for (const std::string& failure : sweep.failures)
    exam.add(Topic::devices, state, fmt::format("In the sweep {}, {}.", sweep.source, failure), mend);
  if (sweep.blind && sweep.failures.empty())
    exam.fail(Topic::devices, fmt::format("The sweep {} reaches no switch.", sweep.source), mend);
  if (sweep.stale || sweep.blind) return;
  if (sweep.events == EventWay::subscription) {
    exam.ok(Topic::subscription, fmt::format("The sweep {} hears its switches' traps.", sweep.source));
  } else {
    exam.skip(
        Topic::subscription,
        fmt::format("The sweep {} has heard no trap, so it finds changes when it next runs.", sweep.source),
        "Set trap_listen under [snmp], and have the switches send their traps there.");
  }
}

void judge_sweeps(Examination& exam, const api::Checkup& checkup) {
  if (checkup.sweeps.empty() && exam.is_server && exam.has_infiniband) {
    exam.warn(Topic::subscription, "This machine has InfiniBand ports, but the server sweeps no subnet.",
              "Restart it, once its user can open the umad devices, and give it no --probe none.");
  } else if (checkup.sweeps.empty()) {
    exam.skip(Topic::subscription, "The server sweeps no InfiniBand subnet.");
  }
  for (const api::SubnetSweep& sweep : checkup.sweeps) {
    if (sweep.is_of_ethernet) {
      judge_switches(exam, sweep);
    } else if (sweep.stale || sweep.blind) {
      exam.fail(
          Topic::subscription,
          fmt::format("The sweep {} {}.", sweep.source, sweep.stale ? "has fallen silent" : "sees nothing"),
          "Check its port with ibstat; fabscope incidents says more.");
    } else if (sweep.events == EventWay::subscription || sweep.events == EventWay::log) {
      exam.ok(Topic::subscription,
              fmt::format("The sweep {} hears of changes at once, by {}.", sweep.source,
                          sweep.events == EventWay::log ? "OpenSM's log" : "the SA's traps"));
    } else if (exam.is_server && exam.config.infiniband.events != infiniband::Options{}.events) {
      exam.skip(Topic::subscription,
                fmt::format("The settings say events = \"{}\".", exam.config.infiniband.events));
    } else {
      exam.warn(Topic::subscription,
                fmt::format("The sweep {} has no subscription to traps, and finds changes {}.", sweep.source,
                            sweep.events == EventWay::polling ? "by polling" : "only when it next runs"),
                "Check that a subnet manager runs (fabscope subnets), and that no other program on that port "
                "takes its "
                "traps. Or set opensm_log under [infiniband].");
    }
  }
}

void judge_server(Examination& exam, const api::Checkup& checkup) {
  if (checkup.certificate_expires) judge_expiry(exam, *checkup.certificate_expires);
  judge_sweeps(exam, checkup);
  if (!checkup.unheard_hosts.empty()) {
    exam.warn(Topic::reports,
              fmt::format("These hosts have joined, but do not report: {}",
                          compress_host_list(checkup.unheard_hosts)),
              "Run fabscope doctor on them. If one is gone for good, revoke its credential.");
  }
  for (const std::string& file : {exam.folder.server_file(), exam.folder.config()}) {
    struct stat found {};
    if (exam.is_server && stat(file.c_str(), &found) == 0 &&
        Time(std::chrono::seconds{found.st_mtime}) > checkup.started)
      exam.warn(Topic::service, fmt::format("{} has changed since the server started.", file),
                "Restart the server.");
  }
  if (!checkup.keeps_history) {
    exam.warn(Topic::disk, "The server keeps its history and the hosts' credentials in memory only.",
              "Start it with --db FILE.");
  } else if (checkup.disk && !exam.has(Topic::disk)) {
    judge_room(exam, *checkup.disk);
  }
  for (const api::ServerProblem& problem : checkup.problems) {
    if (problem.code == api::ProblemCode::certificate) continue;  // it is judged above
    const bool is_storage =
        problem.code == api::ProblemCode::storage || problem.code == api::ProblemCode::upkeep;
    exam.add(is_storage                                ? Topic::disk
             : problem.code == api::ProblemCode::clock ? Topic::clock
                                                       : Topic::server,
             problem.code == api::ProblemCode::storage ? api::CheckState::failed : api::CheckState::warning,
             "The server says: " + problem.text, "Mend that on the server, whose log says more.");
  }
}

void ask_server(Examination& exam, const Options& client, bool is_the_agents) {
  if (!client.token_file.empty() && may_exist(client.token_file) &&
      access(client.token_file.c_str(), R_OK) != 0) {
    exam.skip(Topic::token, fmt::format("This user cannot read {}.", client.token_file),
              "Run this with sudo.");
    Options bare = client;
    bare.token_file.clear();
    return ask_server(exam, bare, is_the_agents);
  }
  std::optional<Client> connection;
  try {
    connection.emplace(client);
  } catch (const Error& error) {
    return exam.fail(Topic::token, error.what(),
                     "Give a file that holds a token. A host gets its own with fabscope join.");
  }
  Client::Answer answer;
  const Time asked = wall_clock();
  try {
    answer = connection->request("/api/v1/checkup", nullptr, kPatience);
  } catch (const Error& error) {
    return explain_silence(exam, client, connection->tls_fault(), error);
  }
  if (answer.date) judge_clock(exam, *answer.date, asked);
  if (answer.status == 401) {
    exam.ok(Topic::server, fmt::format("{} answers.", connection->name()));
    if (client.token_file.empty() && exam.has(Topic::token)) return;
    return exam.fail(Topic::token, connection->explain(answer),
                     is_the_agents ? join_again(host_name(client))
                                   : "Copy the server's read.token, and give it with --token-file.");
  }
  try {
    if (answer.status != 200) throw Error(connection->explain(answer));
    const auto checkup = from_json<api::Checkup>(answer.body);
    exam.ok(Topic::server, fmt::format("{} answers.", connection->name()));
    if (checkup.version != FABSCOPE_VERSION)
      exam.ok(Topic::server,
              fmt::format("It is fabscope {}, and this is {}.", checkup.version, FABSCOPE_VERSION));
    judge_token(exam, checkup, client, is_the_agents);
    judge_server(exam, checkup);
  } catch (const Error& error) {
    exam.fail(Topic::server, error.what(),
              "Correct the server's URL. If it runs an earlier release, upgrade it.");
  }
}

}  // namespace

void check_server(Examination& exam) {
  const Options agent = exam.is_agent ? as_the_agent(exam) : Options{};
  if (!agent.server.empty()) ask_server(exam, agent, true);
  try {
    const Options client = as_a_command(exam);
    const bool is_covered =
        client.server == agent.server && (client.token_file.empty() || client.token_file == agent.token_file);
    if (!client.server.empty() && !is_covered) ask_server(exam, client, false);
    if (client.server.empty() && agent.server.empty()) {
      exam.add(Topic::server,
               exam.is_server || exam.is_agent ? api::CheckState::failed : api::CheckState::warning,
               "No server is named, and none listens on this machine.",
               "Run fabscope setup on the management node, and on each host what that prints. Or give "
               "--server URL.");
    }
  } catch (const Error& error) {
    exam.fail(Topic::server, error.what(), "Correct that file, which tells commands whom to ask.");
  }
  check_time_service(exam);
}

}  // namespace fabscope::doctor_checks
