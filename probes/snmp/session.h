#pragma once

#include <memory>
#include <optional>
#include <string>

#include "probes/snmp/addresses.h"
#include "probes/snmp/options.h"
#include "probes/snmp/walker.h"

// All that touches Net-SNMP. It sends only GETBULK, and the empty GET that asks for an engine's id.

namespace fabscope::snmp {

struct Secrets {
  std::string community;
  std::string auth;
  std::string privacy;

  bool operator==(const Secrets&) const = default;
};

// A key takes a megabyte of hashing, so it is made once for all of a group's switches.
class Credential {
 public:
  // Throws Error, which has no secret in it.
  Credential(Group group, Secrets secrets);

  const Secrets& secrets() const { return secrets_; }

 private:
  friend class Session;

  Group group_;
  Secrets secrets_;
  std::string auth_key_;
  std::string privacy_key_;
};

// With one switch, one request at a time. Nothing here blocks, and each thread may have sessions of its own.
class Session {
 public:
  // The endpoint's host must be an address. Throws Error.
  Session(const Endpoint& endpoint, const Credential& credential, const Pace& pace);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  void send(Request request);
  // Call `receive` when this is readable, and `tick` several times a second. Each gives the reply if it is
  // there.
  int descriptor() const;
  std::optional<Reply> receive();
  std::optional<Reply> tick();
  // For another session with the same SNMPv3 engine id to end.
  bool is_waiting_its_turn() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fabscope::snmp
