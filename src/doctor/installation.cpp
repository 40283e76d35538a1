#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "base/error.h"
#include "base/ranges.h"
#include "src/access/certificates.h"
#include "src/access/unit_options.h"
#include "src/cli/terminal.h"
#include "src/client.h"
#include "src/doctor/examination.h"
#include "src/server/checkup.h"
#include "src/server/keyring.h"

namespace fabscope::doctor_checks {
namespace {

void check_unit(Examination& exam, const char* name, const std::optional<UnitState>& unit) {
  if (!unit) return;
  if (unit->activity != "active") {
    exam.fail(Topic::service, fmt::format("{} is {}.", name, unit->activity),
              fmt::format("Read journalctl -u {0}, and then run systemctl restart {0}", name));
  } else if (!unit->is_enabled) {
    exam.warn(Topic::service, fmt::format("{} is running, but will not start after a reboot.", name),
              fmt::format("Run systemctl enable {}", name));
  } else {
    exam.ok(Topic::service, fmt::format("{} is running, and starts after a reboot.", name));
  }
}

void check_privacy(Examination& exam, const std::string& path) {
  if (struct stat file{}; stat(path.c_str(), &file) == 0 && (file.st_mode & S_IROTH) != 0)
    exam.warn(Topic::permissions, fmt::format("Every user can read {}.", path),
              "Run chmod o-rwx " + shell_word(path));
}

void check_secrets(Examination& exam, const Options& server) {
  const std::size_t before = exam.checks.size();
  std::set<std::string> paths{server.tls_key,         server.token_file,       server.read_token_file,
                              server.jobs_token_file, server.agent_token_file, server.join_key_file};
  for (const snmp::Group& group : exam.config.snmp.groups) {
    for (const std::string& path : {group.community_file, group.auth_file, group.privacy_file}) {
      // What names no file may be the secret itself, and is not shown.
      if (path.empty() || may_exist(path)) {
        paths.insert(path);
      } else {
        exam.fail(Topic::permissions, fmt::format("A secret's file under [{}] is missing.", group.name),
                  "Write the secret into a file, and give that file's whole path.");
      }
    }
  }
  for (const std::string& path : paths) {
    if (path.empty()) continue;
    if (!may_exist(path)) {
      exam.fail(Topic::permissions, fmt::format("{} is missing.", path),
                "Run fabscope setup, which makes what is missing.");
    } else if (exam.server_account && !exam.server_account->may(R_OK, path)) {
      exam.fail(
          Topic::permissions, fmt::format("The user {} cannot read {}.", exam.server_account->name, path),
          fmt::format("Run chgrp {0} {1} && chmod 640 {1}", exam.server_account->name, shell_word(path)));
    }
    check_privacy(exam, path);
  }
  check_privacy(exam, exam.folder.authority_key());
  if (exam.checks.size() > before || server.token_file.empty() || !exam.server_account) return;
  exam.ok(Topic::permissions, fmt::format("The user {} can read the server's secrets, and others cannot.",
                                          exam.server_account->name));
}

// As the server would at its next start.
void check_tokens(Examination& exam, const Options& server) {
  constexpr std::size_t kShortest = 16;
  if (!exam.server_account || contains(exam.checks, api::CheckState::failed, &api::Check::state)) return;
  const char* mend = "Write a new token into that file, such as the output of openssl rand -hex 32.";
  try {
    const Secrets secrets = Keyring(secret_files_of(server), {}).secrets();
    for (const auto& [token, path] : {std::pair(secrets.admin_token, server.token_file),
                                      std::pair(secrets.read_token, server.read_token_file),
                                      std::pair(secrets.jobs_token, server.jobs_token_file),
                                      std::pair(secrets.agent_token, server.agent_token_file)}) {
      if (!token.empty() && token.size() < kShortest)
        exam.warn(Topic::token, fmt::format("The token in {} is short enough to be guessed.", path), mend);
    }
  } catch (const Error& error) {
    const bool is_the_authority =
        !server.ca_file.empty() && std::string_view(error.what()).starts_with(server.ca_file);
    exam.fail(is_the_authority ? Topic::certificate : Topic::token, error.what(),
              is_the_authority ? "Copy it back from a host that has joined." : mend);
  }
}

void check_certificate(Examination& exam, const Options& server) {
  if (server.tls_certificate.empty()) return;
  const char* renew = "Run fabscope setup --renew, or replace a certificate of your own.";
  try {
    const Certificate certificate = read_certificate(server.tls_certificate);
    judge_expiry(exam, certificate.expires);
    if (access(server.tls_key.c_str(), R_OK) == 0 && !is_key_of(server.tls_certificate, server.tls_key))
      exam.fail(Topic::certificate,
                fmt::format("{} is not the key of {}.", server.tls_key, server.tls_certificate), renew);
    if (may_exist(server.ca_file) && !is_trusted_by(server.tls_certificate, server.ca_file)) {
      exam.fail(
          Topic::certificate,
          fmt::format("The hosts trust {}, which did not sign {}.", server.ca_file, server.tls_certificate),
          "Put the earlier certificate back. Or run fabscope setup, restart the server, and have every host "
          "join again.");
    }
    if (server.url.empty()) return;
    if (const std::string host = without_brackets(host_in_url(server.url)); !certificate.covers(host)) {
      exam.fail(Topic::certificate,
                fmt::format("The certificate is for {}, but the hosts are told to reach {}.",
                            joined(certificate.names), host),
                "Run fabscope setup --name " + shell_word(host));
    }
  } catch (const Error& error) {
    exam.fail(Topic::certificate, error.what(), renew);
  }
}

void check_history(Examination& exam) {
  if (exam.db.empty()) return;
  const std::string home = std::filesystem::absolute(exam.db).parent_path();
  if (!may_exist(home) && exam.server_unit) return;  // systemd makes it
  if (const auto room = room_for(exam.db); room && may_exist(exam.db)) {
    judge_room(exam, *room);
  } else if (!exam.options.db.empty()) {
    exam.warn(Topic::disk, fmt::format("There is no history {}.", exam.db),
              "Correct --db, or start the server, which makes it.");
  }
  if (!exam.server_account) return;
  for (const std::string& path : {home, exam.db}) {
    if ((path != home && !may_exist(path)) || exam.server_account->may(R_OK | W_OK, path)) continue;
    return exam.fail(Topic::disk,
                     fmt::format("The user {} cannot write {}.", exam.server_account->name, path),
                     fmt::format("Run mkdir -p {1} && chown {0} {2}, unless the disk is mounted read-only.",
                                 exam.server_account->name, shell_word(home), shell_word(path)));
  }
}

}  // namespace

void check_installation(Examination& exam) {
  Options server;
  try {
    const bool has_own = exam.is_server && may_exist(exam.folder.config());
    exam.config =
        load_config(exam.options.config.empty() && has_own ? exam.folder.config() : exam.options.config);
    server = exam.folder.with_server_file(server_unit_options(exam.folder));
  } catch (const Error& error) {
    exam.fail(Topic::service, error.what(), "Correct that file, with which the server does not start.");
  }
  if (exam.is_agent) {
    check_unit(exam, kAgentUnit, exam.agent_unit);
    check_privacy(exam, exam.folder.agent_token());
  }
  if (!exam.is_server) return;
  check_unit(exam, kServerUnit, exam.server_unit);
  if (!exam.server_account)
    exam.skip(Topic::permissions, "Only root can tell what the server's user may do.", "Run this with sudo.");
  check_secrets(exam, server);
  check_tokens(exam, server);
  check_certificate(exam, server);
  check_history(exam);
}

}  // namespace fabscope::doctor_checks
