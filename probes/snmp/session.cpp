#include "probes/snmp/session.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstring>
#include <mutex>
#include <set>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"

// The library's headers must come in this order.
// clang-format off
#include <net-snmp/net-snmp-config.h>
#include <net-snmp/net-snmp-includes.h>
#include <net-snmp/library/large_fd_set.h>
// clang-format on

namespace fabscope::snmp {
namespace {

// The library keeps SNMPv3's users and clocks in lists of its own, by engine id.
struct Library {
  std::mutex mutex;
  std::set<std::string> engines_in_use;
};

Library& library() {
  static Library shared;
  return shared;
}

std::span<oid> auth_protocol(const Group& group) {
  std::size_t length = 0;
  oid* protocol = sc_get_auth_oid(usm_lookup_auth_type(upper(group.auth).c_str()), &length);
  if (!protocol) throw Error("this build of Net-SNMP has no " + group.auth);
  return {protocol, length};
}

std::span<oid> privacy_protocol(const Group& group) {
  std::size_t length = 0;
  oid* protocol = sc_get_priv_oid(usm_lookup_priv_type(upper(group.privacy).c_str()), &length);
  if (!protocol) throw Error("this build of Net-SNMP has no " + group.privacy);
  return {protocol, length};
}

std::string key_of(const Group& group, const std::string& password, const char* setting) {
  if (password.empty()) return "";
  std::array<u_char, USM_AUTH_KU_LEN> key{};
  std::size_t length = key.size();
  const std::span<oid> protocol = auth_protocol(group);
  if (generate_Ku(protocol.data(), protocol.size(), reinterpret_cast<const u_char*>(password.data()),
                  password.size(), key.data(), &length) != SNMPERR_SUCCESS)
    throw Error(
        fmt::format("the password in {} must have at least {} characters", setting, USM_LENGTH_P_MIN));
  return {reinterpret_cast<const char*>(key.data()), length};
}

std::optional<Value> value_of(const netsnmp_variable_list& variable) {
  switch (variable.type) {
    case ASN_INTEGER: return std::int64_t{*variable.val.integer};
    case ASN_COUNTER:
    case ASN_GAUGE:
    case ASN_TIMETICKS: return std::uint64_t{static_cast<std::uint32_t>(*variable.val.integer)};
    case ASN_COUNTER64:
      return std::uint64_t{variable.val.counter64->high} << 32 |
             static_cast<std::uint32_t>(variable.val.counter64->low);
    case ASN_OCTET_STR:
      return std::string(reinterpret_cast<const char*>(variable.val.string), variable.val_len);
    case ASN_OBJECT_ID: return joined(std::span(variable.val.objid, variable.val_len / sizeof(oid)), ".");
    default: return std::nullopt;
  }
}

Reply reply_of(const netsnmp_pdu& pdu) {
  if (pdu.errstat == SNMP_ERR_AUTHORIZATIONERROR)
    return {Reply::Outcome::refused,
            {},
            "knows this credential, and lets it read nothing at this level of security"};
  if (pdu.errstat != SNMP_ERR_NOERROR) {
    return {
        pdu.errstat == SNMP_ERR_TOOBIG ? Reply::Outcome::too_big : Reply::Outcome::error,
        {},
        fmt::format("answers with the error {}", in_quotes(snmp_errstring(static_cast<int>(pdu.errstat))))};
  }
  Reply reply;
  for (const netsnmp_variable_list* variable = pdu.variables; variable; variable = variable->next_variable) {
    Binding& binding = reply.bindings.emplace_back(
        Binding{Oid(variable->name_length, 0), value_of(*variable), variable->type == SNMP_ENDOFMIBVIEW});
    std::copy_n(variable->name, variable->name_length, binding.name.begin());
  }
  return reply;
}

std::string refusal_in(netsnmp_pdu& report) {
  switch (const int type = snmpv3_get_report_type(&report)) {
    case SNMPERR_UNKNOWN_USER_NAME: return "does not know this user";
    case SNMPERR_AUTHENTICATION_FAILURE: return "refuses the password in auth_file, or the protocol in auth";
    case SNMPERR_DECRYPTION_ERR: return "refuses the password in privacy_file, or the protocol in privacy";
    case SNMPERR_UNSUPPORTED_SEC_LEVEL: return "has no privacy for this user";
    default: return fmt::format("refuses the request with {}", in_quotes(snmp_api_errstring(type)));
  }
}

void start_library() {
  static std::once_flag once;
  std::call_once(once, [] {
    // It must not take a community from someone's snmp.conf, write files, or print.
    for (const int flag : {NETSNMP_DS_LIB_DONT_READ_CONFIGS, NETSNMP_DS_LIB_DONT_PERSIST_STATE,
                           NETSNMP_DS_LIB_DISABLE_PERSISTENT_LOAD, NETSNMP_DS_LIB_DISABLE_PERSISTENT_SAVE,
                           NETSNMP_DS_LIB_DONT_LOAD_HOST_FILES})
      netsnmp_ds_set_boolean(NETSNMP_DS_LIBRARY_ID, flag, 1);
    netsnmp_register_loghandler(NETSNMP_LOGHANDLER_NONE, LOG_DEBUG);
    netsnmp_ds_set_string(NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_APPTYPE, "fabscope");
    // These are the parts of init_snmp that a client needs. The whole also loads MIBs and makes folders.
    netsnmp_session unused{};
    snmp_sess_init(&unused);
    netsnmp_container_init_list();
    init_callbacks();
    init_snmpv3("fabscope");
    snmp_call_callbacks(SNMP_CALLBACK_LIBRARY, SNMP_CALLBACK_POST_PREMIB_READ_CONFIG, nullptr);
    snmp_call_callbacks(SNMP_CALLBACK_LIBRARY, SNMP_CALLBACK_POST_READ_CONFIG, nullptr);
  });
}

}  // namespace

Credential::Credential(Group group, Secrets secrets)
    : group_(std::move(group)), secrets_(std::move(secrets)) {
  start_library();
  const std::lock_guard lock(library().mutex);
  auth_key_ = key_of(group_, secrets_.auth, "auth_file");
  privacy_key_ = key_of(group_, secrets_.privacy, "privacy_file");
  if (!privacy_key_.empty()) privacy_protocol(group_);
}

// The library's mutex is held in all of these.
struct Session::State {
  void* handle = nullptr;
  netsnmp_session* session = nullptr;
  std::optional<Request> waiting;
  std::optional<Reply> reply;
  std::string engine;  // once this session has the use of it
  bool is_asking_for_engine = false;
  bool has_answered = false;
  bool has_heard_garbage = false;

  static int on_event(int event, netsnmp_session*, int, netsnmp_pdu* pdu, void* own) {
    static_cast<State*>(own)->take(event, pdu);
    return 1;
  }

  void take(int event, netsnmp_pdu* pdu) {
    if (event == NETSNMP_CALLBACK_OP_TIMED_OUT || event == NETSNMP_CALLBACK_OP_SEND_FAILED)
      reply = {Reply::Outcome::silence, {}, why_silent()};
    if (event != NETSNMP_CALLBACK_OP_RECEIVED_MESSAGE) return;
    has_heard_garbage = false;
    if (std::exchange(is_asking_for_engine, false)) {
      if (session->securityEngineIDLen == 0)
        reply = {Reply::Outcome::refused, {}, "gives no SNMPv3 engine id"};
    } else if (pdu->command == SNMP_MSG_REPORT) {
      reply = {Reply::Outcome::refused, {}, refusal_in(*pdu)};
    } else {
      has_answered = true;
      reply = reply_of(*pdu);
    }
  }

  std::string why_silent() const {
    if (has_heard_garbage) return "sends replies that cannot be decoded";
    if (has_answered) return "has stopped answering";
    if (session->version != SNMP_VERSION_3) return "does not answer, or does not take this community";
    return engine.empty() ? "does not answer"
                          : "gives its engine id and nothing more: its agent has stalled, or privacy_file, "
                            "privacy or context is wrong";
  }

  void transmit(netsnmp_pdu* pdu) {
    if (snmp_sess_async_send(handle, pdu, on_event, this) != 0) return;
    snmp_free_pdu(pdu);
    reply = {Reply::Outcome::silence,
             {},
             fmt::format("cannot be sent to: {}", session->s_errno != 0
                                                      ? std::strerror(session->s_errno)
                                                      : snmp_api_errstring(session->s_snmp_errno))};
  }

  // Left to itself, the library would block until the switch answers this.
  void ask_for_engine() {
    netsnmp_pdu* pdu = snmp_pdu_create(SNMP_MSG_GET);
    pdu->version = SNMP_VERSION_3;
    pdu->securityName = strdup("");
    pdu->securityLevel = SNMP_SEC_LEVEL_NOAUTH;
    pdu->securityModel = SNMP_SEC_MODEL_USM;
    session->flags |= SNMP_FLAGS_DONT_PROBE;
    is_asking_for_engine = true;
    transmit(pdu);
  }

  // Switches that were cloned from one image have one engine id and different clocks, so they take turns.
  bool claim_engine() {
    std::string id(reinterpret_cast<const char*>(session->securityEngineID), session->securityEngineIDLen);
    if (!library().engines_in_use.insert(id).second) return false;
    engine = std::move(id);
    if (usm_create_user_from_session(session) != SNMPERR_SUCCESS)
      reply = {Reply::Outcome::refused, {}, "gives an engine id for which no key can be made"};
    return true;
  }

  // A switch that restarts may count its boots from 1 again, and would then seem to replay old messages.
  void release_engine() {
    if (engine.empty()) return;
    if (usmUser* user = usm_get_user(session->securityEngineID, engine.size(), session->securityName);
        user && user->engineIDLen == engine.size()) {
      usm_remove_user(user);
      user->next = user->prev = nullptr;
      usm_free_user(user);
    }
    set_enginetime(session->securityEngineID, engine.size(), 0, 0, /*authenticated=*/1);
    library().engines_in_use.erase(engine);
  }

  std::optional<Reply> move_on() {
    if (waiting && !reply && !is_asking_for_engine) {
      if (session->version == SNMP_VERSION_3 && session->securityEngineIDLen == 0) {
        ask_for_engine();
      } else if ((session->version != SNMP_VERSION_3 || !engine.empty() || claim_engine()) && !reply) {
        netsnmp_pdu* pdu = snmp_pdu_create(SNMP_MSG_GETBULK);
        pdu->non_repeaters = 0;
        pdu->max_repetitions = waiting->repetitions;
        for (const Oid& name : waiting->after)
          snmp_add_null_var(pdu, std::vector<oid>(name.begin(), name.end()).data(), name.size());
        waiting.reset();
        transmit(pdu);
      }
    }
    return std::exchange(reply, std::nullopt);
  }
};

Session::Session(const Endpoint& endpoint, const Credential& credential, const Pace& pace)
    : state_(std::make_unique<State>()) {
  const std::lock_guard lock(library().mutex);
  std::string peer = endpoint.host.find(':') == std::string::npos
                         ? fmt::format("udp:{}:{}", endpoint.host, endpoint.port)
                         : fmt::format("udp6:[{}]:{}", endpoint.host, endpoint.port);
  // The library copies these, but does not take them as constants.
  std::string community = credential.secrets_.community;
  std::string user = credential.group_.user;
  std::string context = credential.group_.context;
  netsnmp_session wanted{};
  snmp_sess_init(&wanted);
  wanted.peername = peer.data();
  wanted.timeout = std::chrono::microseconds(pace.timeout).count();
  wanted.retries = pace.retries;
  wanted.version = user.empty() ? SNMP_VERSION_2c : SNMP_VERSION_3;
  wanted.community = reinterpret_cast<u_char*>(community.data());
  wanted.community_len = community.size();
  if (!user.empty()) {
    wanted.securityModel = SNMP_SEC_MODEL_USM;
    wanted.securityName = user.data();
    wanted.securityNameLen = user.size();
    wanted.contextName = context.data();
    wanted.contextNameLen = context.size();
    wanted.securityLevel =
        credential.privacy_key_.empty() ? SNMP_SEC_LEVEL_AUTHNOPRIV : SNMP_SEC_LEVEL_AUTHPRIV;
    wanted.securityAuthProto = auth_protocol(credential.group_).data();
    wanted.securityAuthProtoLen = auth_protocol(credential.group_).size();
    wanted.securityAuthKeyLen = credential.auth_key_.size();
    std::ranges::copy(credential.auth_key_, wanted.securityAuthKey);
  }
  if (!credential.privacy_key_.empty()) {
    wanted.securityPrivProto = privacy_protocol(credential.group_).data();
    wanted.securityPrivProtoLen = privacy_protocol(credential.group_).size();
    wanted.securityPrivKeyLen = credential.privacy_key_.size();
    std::ranges::copy(credential.privacy_key_, wanted.securityPrivKey);
  }
  state_->handle = snmp_sess_open(&wanted);
  if (!state_->handle)
    throw Error(wanted.s_errno != 0 ? std::strerror(wanted.s_errno)
                                    : snmp_api_errstring(wanted.s_snmp_errno));
  state_->session = snmp_sess_session(state_->handle);
  fcntl(descriptor(), F_SETFL, O_NONBLOCK);
  fcntl(descriptor(), F_SETFD, FD_CLOEXEC);
}

Session::~Session() {
  const std::lock_guard lock(library().mutex);
  state_->release_engine();
  snmp_sess_close(state_->handle);
}

int Session::descriptor() const { return snmp_sess_transport(state_->handle)->sock; }

bool Session::is_waiting_its_turn() const { return state_->waiting && !state_->is_asking_for_engine; }

void Session::send(Request request) {
  const std::lock_guard lock(library().mutex);
  state_->waiting = std::move(request);
  state_->reply = state_->move_on();  // a failure is given at the next tick
}

std::optional<Reply> Session::receive() {
  const std::lock_guard lock(library().mutex);
  netsnmp_large_fd_set readable;
  netsnmp_large_fd_set_init(&readable, descriptor() + 1);
  NETSNMP_LARGE_FD_ZERO(&readable);
  NETSNMP_LARGE_FD_SET(descriptor(), &readable);
  if (snmp_sess_read2(state_->handle, &readable) != 0) state_->has_heard_garbage = true;
  netsnmp_large_fd_set_cleanup(&readable);
  return state_->move_on();
}

std::optional<Reply> Session::tick() {
  const std::lock_guard lock(library().mutex);
  snmp_sess_timeout(state_->handle);
  return state_->move_on();
}

}  // namespace fabscope::snmp
