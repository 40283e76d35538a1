#pragma once

#include "api/status.h"

namespace fabscope::api {

// What `setup` and `invite` give.
struct Invitation {
  std::string server;
  std::string token;
  Time expires;
  TextOrNull hosts;  // null if it is for any host that has not joined
  std::string command;
};
DESCRIBE(Invitation, (), (server, token, expires, hosts, command))

// The host makes its own token, so a lost answer costs nothing: it asks again with the same digest.
struct JoinRequest {
  std::string host;
  std::string digest;  // the token's SHA-256, in hexadecimal
};
DESCRIBE(JoinRequest, (), (host, digest))

WORDS(CredentialState, active, revoked)
struct Credential {
  std::string host;
  CredentialState state{};
  Time joined;
  std::string address;
  std::optional<Time> revoked;
  TextOrNull revoked_by;
  std::optional<Time> reported;  // when its host last did
};
DESCRIBE(Credential, (), (host, state, joined, address, revoked, revoked_by, reported))

// Which token a request bears. `none` is for a server that needs none.
WORDS(TokenRole, none, admin, read, agent, jobs, host, join)

struct SubnetSweep {
  std::string source;
  bool stale = false;
  bool blind = false;
  EventWay events{};
  bool is_of_ethernet = false;
  std::vector<std::string> failures;  // the first few, of Ethernet switches
};
DESCRIBE(SubnetSweep, (), (source, stale, blind, events, is_of_ethernet, failures))

struct DiskRoom {
  Count free_bytes = 0;
  Count total_bytes = 0;
  Count history_bytes = 0;
};
DESCRIBE(DiskRoom, (), (free_bytes, total_bytes, history_bytes))

// What a server tells any of its clients about itself.
struct Checkup {
  std::string version;
  TokenRole role{};
  TextOrNull host;               // whose credential was sent
  std::optional<Time> reported;  // when that host last did
  bool silent = false;           // and that is too long ago
  bool reads_host = false;       // the server's own probes do, since it runs there
  Names unheard_hosts;           // that have joined and do not report; a host is not told of these
  Time started;
  std::optional<Time> certificate_expires;
  bool keeps_history = false;
  std::optional<DiskRoom> disk;
  std::vector<SubnetSweep> sweeps;
  std::vector<ServerProblem> problems;
};
DESCRIBE(Checkup, (),
         (version, role, host, reported, silent, reads_host, unheard_hosts, started, certificate_expires,
          keeps_history, disk, sweeps, problems))

// From the best to the worst.
WORDS(CheckState, ok, skipped, warning, failed)
WORDS(CheckTopic, devices, permissions, drivers, service, clock, server, certificate, token, reports,
      subscription, disk)
struct Check {
  CheckTopic topic{};
  CheckState state{};
  std::string text;
  TextOrNull mend;
};
DESCRIBE(Check, (), (topic, state, text, mend))

struct Diagnosis {
  Verdict verdict{};
  std::vector<Check> checks;
};
DESCRIBE(Diagnosis, (), (verdict, checks))

}  // namespace fabscope::api
