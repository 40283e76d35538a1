#include "src/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <iostream>
#include <optional>
#include <sstream>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "probes/demo/demo.h"
#include "query/routes.h"
#include "src/cli/commands/commands.h"
#include "src/cli/default_server.h"
#include "src/cli/manual.h"
#include "src/cli/port/targets.h"
#include "src/cli/terminal.h"

namespace fabscope {
namespace {

constexpr const char* kServerHelp =
    "A running fabscope serve; by default FABSCOPE_SERVER, or the one on this machine";

struct RouteCommand {
  std::string_view name;
  int (*run)(const Options&, const query::Route&) = run_route;
  Fallback fallback = Fallback::ask_for_one;
};

RouteCommand command_of(const query::Route& route) {
  static const std::vector<RouteCommand> kSpecial{{"accept", accept},
                                                  {"congestion", congestion},
                                                  {"silence", silence},
                                                  {"triage", triage},
                                                  {"verify", run_route, Fallback::sample},
                                                  {"path", run_route, Fallback::sample},
                                                  {"subnets", run_route, Fallback::sample},
                                                  {"domains", run_route, Fallback::sample},
                                                  {"inventory", run_route, Fallback::sample},
                                                  {"impact", run_route, Fallback::sample},
                                                  {"export slurm", run_route, Fallback::sample}};
  const RouteCommand* special = first_with(kSpecial, route.command, &RouteCommand::name);
  return special ? *special : RouteCommand{route.command};
}

// An empty value, as from an unset shell variable, must not pass for "not given".
std::string require_text(const std::string& value) { return value.empty() ? "needs a value" : ""; }

std::string require_host_name(const std::string& value) {
  const bool valid =
      value.size() <= 253 && value.find_first_of(" /@,[]") == std::string::npos && printable(value) == value;
  return valid ? "" : in_quotes(value) + " is not the name of one host";
}

// What follows an unknown flag, as in --token SECRET, is not for a log.
std::string without_values(const std::string& message) {
  const std::size_t list = message.find("not expected: ");
  if (list == std::string::npos || message.find(" --", list) == std::string::npos) return message;
  std::string flags;
  std::istringstream words(message.substr(list));
  for (std::string word; words >> word;) {
    if (word.starts_with("--")) flags += " " + word.substr(0, word.find('='));
  }
  return message.substr(0, list) + "not expected:" + flags;
}

Outline outline(const CLI::App& command) {
  Outline result{command.get_name(), command.get_description(), command.get_footer()};
  for (const CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr()) continue;
    const bool is_operand = option->get_positional();
    const bool has_value = !is_operand && option->get_items_expected_max() != 0;
    const std::string type = has_value ? option->get_type_name() : "";
    result.options.push_back({is_operand ? option->get_name(true) : "--" + option->get_lnames().front(),
                              type.substr(0, type.find(':')), option->get_description(),
                              option->get_required()});
  }
  for (const CLI::App* inner : command.get_subcommands({})) result.commands.push_back(outline(*inner));
  return result;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "fabscope " FABSCOPE_VERSION);
    app_.footer(
        "scan and status exit 0 if nothing is wrong, 1 for degraded or unknown links, 2 for failed or\n"
        "flapping ones. Every command exits 3 on an error.");

    add("scan", "Sweep the fabric once, or read dumps, and judge every link", scan);
    add_sources();
    option("--watch", options_.watch, "DURATION", "Sample twice, this far apart, to see errors rise");
    option("--db", options_.db, "FILE", "Keep the history here, and judge against it");
    flag("--cables", options_.cables, "Read every cable's modules, not only the suspects'; slow");
    add_format("table, json, csv, dot, graphml or snapshot");
    add_all();

    add("capture", "Save all that the probes read here in one archive, which --from replays", take_capture);
    option("archive,-o,--output,--to", options_.thing, "FILE",
           "Its name, or - for standard output; fabscope-capture-TIME.tar.gz by default");
    flag("--anonymize", options_.anonymize, "Replace names, GUIDs, serial numbers and addresses");
    flag("--force", options_.force, "Replace a file of that name");
    add_sources();
    option("--watch", options_.watch, "DURATION", "Sample twice, this far apart, to see errors rise");
    flag("--cables", options_.cables, "Read every cable's modules, not only the suspects'; slow");

    add_setup_commands();

    add("serve", "Sweep for ever, keep the history, and answer over HTTP", serve);
    add_sources();
    add_service("30s");

    add("agent", "Send this host's readings to a server, for ever", agent, Fallback::decide_later);
    option("--server", options_.server, "URL", kServerHelp);
    add_credentials();
    option("--interval", options_.interval, "DURATION", "Between readings; 10s by default");
    flag("--once", options_.once, "Send one reading and exit");
    CLI::Option* state = option("--state", options_.folder, "FOLDER",
                                "Where this host keeps its own credential, as join leaves it")
                             ->excludes("--token-file");
    option("--join-token-file", options_.join_token_file, "FILE",
           "Holds a join token, with which the agent joins if it has to")
        ->needs(state);
    add_probes(/*with_host=*/true);
    command_->get_option("--host")->envname("FABSCOPE_HOST");

    add("demo", "Serve a simulated cluster with a day of history and live faults", demo);
    command_->add_option("--adapters", options_.adapters, "The cluster's size; 160 by default")
        ->check(CLI::Range(DemoCluster::kFewestAdapters, DemoCluster::kMostAdapters));
    command_
        ->add_option("--gpu-hosts", options_.gpu_hosts,
                     "How many of its hosts show their GPUs; 20 by default")
        ->check(CLI::Range(0, DemoCluster::kMostAdapters));
    option("--fabric", options_.fabric, "FABRIC", "Its network: infiniband, as by default, or ethernet")
        ->check(CLI::IsMember({"infiniband", "ethernet"}).description(""));
    command_->add_option("--seed", options_.seed, "Chooses the cables that go bad");
    add_config();
    add_service("5s");

    add("status", "Show the verdicts, now or at a past time", status, Fallback::sample);
    add_query({"at", "status", "fabric", "host", "device"}, "table, json, csv, dot or graphml");
    add_all();

    add("events", "List what changed", events);
    add_query({"since", "until", "kind", "status", "fabric", "host", "device", "link", "limit", "cursor"},
              "table, json or csv");

    for (const query::Route& route : query::routes()) {
      if (!route.command.empty()) add_route(route);
    }

    add("watch run", "Sweep and take the watches' samples here, with no server", run_watches);
    option("--db", options_.db, "FILE", "The history that has the watches")->required();
    option("--for", options_.duration, "DURATION", "Stop after this long; by default at a signal");
    option("--interval", options_.interval, "DURATION", "Between sweeps; 30s by default");
    add_probes(/*with_host=*/true);

    add_port_commands();

    add("backup", "Copy a database, even while a server writes to it", backup);
    option("--db", options_.db, "FILE", "The history")->required();
    option("copy,--to", options_.thing, "FILE", "The name of the copy")->required();
    flag("--force", options_.force, "Replace a file of that name");
    add_format("table or json");

    add("rewind", "Bring back a history that a wrong clock has led into the future",
        [](const Options& options) { return rewind(options); });
    option("--db", options_.db, "FILE", "The history; no server may have it open")->required();
    add_yes();
    add_format("table or json");

    add("manual", "Print the manual page, for man -l -", [this](const Options&) {
      write_man_page(outline(app_), std::cout);
      return 0;
    });
    add("completion", "Print the completion script for bash", [this](const Options&) {
      write_bash_completion(outline(app_), std::cout);
      return 0;
    });
  }

  Outline describe() const { return outline(app_); }

  int run(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      if (std::any_of(argv, argv + argc,
                      [](std::string_view word) { return word.substr(0, word.find('=')) == "--m-key"; })) {
        throw Error(
            "--m-key is not taken, because other users can see it in the process list; set m_key or "
            "guid2mkey under [infiniband] in the file that --config names");
      }
      throw Error(without_values(error.what()) + "; see --help");
    }
    if (status_) return *status_;
    std::cerr << app_.help();
    return kExitError;
  }

 private:
  using Command = std::function<int(const Options&)>;

  // A name of two words, such as "export slurm", is a command within a command.
  void add(const std::string& name, const std::string& description, const Command& function,
           Fallback fallback = Fallback::ask_for_one) {
    CLI::App* parent = app_.require_subcommand(0, 1);
    const std::size_t space = name.find(' ');
    if (space != std::string::npos) {
      CLI::App*& group = groups_[name.substr(0, space)];
      if (!group) group = app_.add_subcommand(name.substr(0, space), "One of:")->require_subcommand(0, 1);
      parent = group->description(group->get_description() + name.substr(space));
    }
    command_ = parent->add_subcommand(name.substr(space + 1), description);
    command_->callback([=, this, command = command_] {
      append(options_.files, options_.operand_files);
      if (command->get_option_no_throw("--server"))
        find_server(options_, name, command->get_option_no_throw("--from") != nullptr, fallback);
      status_ = function(options_);
    });
  }

  void add_parameters(const query::Route& route) {
    if (route.path.find("{id}") != std::string_view::npos)
      option("id", options_.thing, "", route.describe("id"))->required();
    for (const std::string_view parameter : route.parameters) {
      const std::string name(parameter);
      const bool by_place = contains(route.operands, parameter);
      std::string dashed = "--" + name;
      std::ranges::replace(dashed, '_', '-');
      option(by_place ? name : dashed, options_.parameters[name], by_place ? "" : "TEXT",
             route.describe(name))
          ->required(by_place);
    }
  }

  void add_setup_commands() {
    const auto add_folder = [&] {
      option("--dir", options_.folder, "FOLDER", "Where the settings are; /etc/fabscope by default");
    };
    const auto add_invitation = [&] {
      add_folder();
      option("--for", options_.duration, "DURATION", "How long the join token works; 24h by default");
      add_format("table, json or token");
    };
    const auto add_no_start = [&] {
      flag("--no-start", options_.no_start, "Leave the systemd service alone");
    };

    add("setup", "Make the server's certificate, tokens and settings, and print the command for the hosts",
        setup);
    option("--name", options_.names, "NAMES",
           "The names or addresses by which hosts reach the server, with commas; the first is printed, and "
           "is its host name by "
           "default");
    option("--listen", options_.listen, "ADDRESS", ":9780 by default");
    flag("--renew", options_.renew, "Make a new certificate, even if the old one is still good");
    flag("--force", options_.force, "Turn on TLS even though agents use plain HTTP");
    add_no_start();
    add_invitation();

    add("invite", "Print the command for the hosts, with a new join token", invite);
    option("--hosts", options_.hosts, "LIST",
           "It is for these hosts alone, and may replace their credentials");
    flag("--revoke-earlier", options_.revoke_earlier, "Make all earlier join tokens useless");
    add_invitation();

    add("join", "Get this host a credential of its own, and start its agent", join);
    option("server", options_.server, "URL", "The server")->required();
    CLI::Option* token = option("--join-token", options_.join_token, "TOKEN", "As setup or invite prints it");
    option("--join-token-file", options_.join_token_file, "FILE", "Holds that token; - is standard input")
        ->excludes(token);
    add_host();
    flag("--force", options_.force, "Replace a shared agents' token");
    add_no_start();
    add_folder();

    add("doctor", "Check this machine and its server, and say how to mend each fault", doctor,
        Fallback::decide_later);
    add_folder();
    option("--server", options_.server, "URL", kServerHelp);
    add_credentials();
    option("--db", options_.db, "FILE", "The history of a server on this machine");
    option("--sysroot", options_.sysroot, "PATH", "Check a copy of a host's /sys and /dev");
    add_host();
    add_config();
    add_format("table or json");
  }

  void add_host() {
    option("--host", options_.host, "NAME", "The host's name; this machine's by default")
        ->check(require_host_name);
  }

  void add_port_commands() {
    const auto add_port = [&](std::optional<Verb> verb, const char* summary, const char* things) {
      const auto run = [verb](const Options& options) { return port(options, verb); };
      add("port " + std::string(verb ? name_of(*verb) : "show"), summary, run, Fallback::do_without);
      option("port", options_.things, "", things)->required(verb != Verb::clear);
      add_probes(/*with_host=*/true);
      add_name_map();
      add_format("table or json");
      if (!verb) return;
      add_yes();
      option("--reason", options_.reason, "TEXT", "Why, for the event");
      add_history();
      if (takes_link_down(*verb))
        flag("--force", options_.force, "Even if it cuts off a host, or this machine's way to the port");
      if (verb >= Verb::control) option("--counter", options_.counter, "NUMBER", "0, as by default, or 1");
    };
    constexpr const char* kOne = "A port, such as leaf0001/21";
    constexpr const char* kSeveral = "Ports such as leaf0001/21, links' ids, devices or hosts";
    add_port(std::nullopt, "Read ports now: their raw state, counters and modules", kSeveral);
    add_port(Verb::disable, "Switch an InfiniBand or Xe Link port off", kOne);
    add_port(Verb::enable, "Switch it on again", kOne);
    add_port(Verb::bounce, "Switch it off and on, so that its link trains again", kOne);
    add_port(Verb::beacon, "Make an Xe Link port's light blink", kSeveral);
    flag("--off", options_.off, "Stop it blinking");
    add_port(Verb::clear, "Zero InfiniBand counters, or NVLink error counters", kSeveral);
    flag("--all", options_.all, "Every InfiniBand port that is up");
    add_port(Verb::control, "Set what an NVLink utilisation counter counts, and zero it", kSeveral);
    option("--units", options_.units, "UNITS", "bytes, as by default; packets or cycles");
    option("--packets", options_.packets, "KINDS",
           "all, as by default; or some of nop, read, write, ratom, nratom, flush, respdata, respnodata");
    flag("--keep", options_.keep_count, "Do not zero it");
    add_port(Verb::freeze, "Stop an NVLink utilisation counter", kSeveral);
    add_port(Verb::unfreeze, "Let it count again", kSeveral);
    add_port(Verb::reset, "Zero it", kSeveral);
  }

  void add_route(const query::Route& route) {
    const std::string list(route.path.substr(0, route.path.find('/')));
    const auto with_its_command = [&](const query::Route* other) {
      return other && other != &route && other->command == route.command ? other : nullptr;
    };
    if (with_its_command(query::find_route("GET", {list}))) return;
    const query::Route* item = with_its_command(query::find_route("GET", {list, "ID"}));
    const RouteCommand command = command_of(route);
    const auto run = [&route, item, command](const Options& options) {
      return command.run(options, item && !options.thing.empty() ? *item : route);
    };
    add(std::string(command.name), std::string(route.summary), run, command.fallback);
    if (item) option("id", options_.thing, "", item->summary);
    command.run == silence ? add_silence_flags(route) : add_parameters(route);
    route.is_mutation() ? add_mutation_flags(route) : add_question_flags(route);
  }

  void add_question_flags(const query::Route& route) {
    if (route.of_rates)
      option("--watch", options_.watch, "DURATION",
             "With no history, sample twice this far apart; 2s by default");
    if (route.compares_files) option("files", options_.operand_files, "FILE", "The same as --from, for each");
    if (!route.upload.empty())
      option("--" + std::string(route.upload), options_.upload, "FILE", route.describe(route.upload));
    add_format(render::formats_of(route.handler.renderings));
    flag("--all", options_.all, "Leave nothing out of a table");
    add_history();
    add_sources();
  }

  void add_mutation_flags(const query::Route& route) {
    add_history();
    add_config();
    add_format("table or json");
    if (route.path == "sweep") add_probes(/*with_host=*/true);
  }

  void add_silence_flags(const query::Route& route) {
    for (const std::string_view parameter : route.parameters) {
      const std::string name(parameter);
      const bool is_list = name == "hosts" || name == "devices" || name == "links";
      const std::string singular = is_list ? ",--" + name.substr(0, name.size() - 1) : "";
      if (name != "all")
        option((name == "incident" ? "id,--" : "--") + name + singular, options_.parameters[name], "TEXT",
               route.describe(name));
    }
    flag("--all", options_.all, "Every incident");
    option("--end", options_.thing, "ID", "End this silence now; fabscope silences lists them");
  }

  template <class T>
  CLI::Option* option(const std::string& name, T& value, const char* type, std::string_view description) {
    return command_->add_option(name, value, std::string(description))->type_name(type)->check(require_text);
  }
  // One value each time that it is given.
  void repeated(const char* name, std::vector<std::string>& values, const char* type,
                const char* description) {
    option(name, values, type, description)->allow_extra_args(false);
  }
  void flag(const char* name, bool& value, const char* description) {
    command_->add_flag(name, value, description);
  }

  void add_config() {
    if (!command_->get_option_no_throw("--config"))
      option("--config", options_.config, "FILE", "Thresholds and other settings, in TOML");
  }
  void add_all() { flag("--all", options_.all, "List every link in the table, healthy ones too"); }
  void add_yes() { flag("--yes", options_.yes, "Do it; otherwise only say what it would do"); }
  void add_name_map() {
    option("--node-name-map", options_.name_map, "FILE", "Names for GUIDs, as infiniband-diags take them");
  }
  void add_format(std::string_view formats) { option("--format", options_.format, "FORMAT", formats); }

  void add_probes(bool with_host) {
    repeated("--probe", options_.probes, "NAME",
             "infiniband, snmp, nvml, level-zero, amdgpu, pcie, rdma, ethernet, kernel-log, or none; by "
             "default each that finds hardware");
    option("--sysroot", options_.sysroot, "PATH", "Read a copy of a host's /sys: a folder or a tar archive");
    if (with_host) add_host();
    repeated("--interface", options_.interfaces, "NAME",
             "Read this Ethernet interface only, physical or not");
    option("--source", options_.source, "NAME", "File these readings under this name, to keep subnets apart");
    repeated("--ib-port", options_.ports, "NAME", "Sweep from this local port only, such as mlx5_0/1");
    add_config();
  }

  // In a question, --host is a filter.
  void add_sources() {
    add_probes(/*with_host=*/command_->get_option_no_throw("--host") == nullptr);
    flag("--local", options_.local, "Read this host alone, and send nothing into the fabric");
    option("--from", options_.files, "FILE", "A dump, commands' output or a snapshot; - is standard input");
    add_name_map();
    option("--time", options_.time, "TIME", "When the readings were taken, in place of a file's own time");
  }

  void add_service(const std::string& interval) {
    option("--listen", options_.listen, "ADDRESS",
           "127.0.0.1:9780 by default; any but loopback needs a token");
    option("--db", options_.db, "FILE", "Keep the history here, and not only in memory");
    option("--interval", options_.interval, "DURATION", "Between sweeps; " + interval + " by default");
    option("--token-file", options_.token_file, "FILE", "Holds the token that clients must send");
    option("--agent-token-file", options_.agent_token_file, "FILE",
           "Holds a token that all hosts share, which can only post snapshots, record jobs and ask fit");
    option("--read-token-file", options_.read_token_file, "FILE",
           "Holds a token that can only ask, for Prometheus and browsers");
    CLI::Option* certificate = option("--tls-cert", options_.tls_certificate, "FILE",
                                      "Speak HTTPS, with this certificate chain in PEM");
    certificate->needs(
        option("--tls-key", options_.tls_key, "FILE", "The certificate's private key")->needs(certificate));
    option("--allow-host", options_.allowed_hosts, "NAME", "The name of a proxy in front of this server");
    repeated("--alertmanager", options_.alertmanagers, "URL",
             "Send alerts to this Alertmanager; name each of a cluster");
    repeated("--webhook", options_.webhooks, "URL", "Post each alert and its end here, as JSON");
    option("--remote-write", options_.remote_write, "URL",
           "Send the ports' counters here, by Prometheus remote write");
    option("--remote-read", options_.remote_read, "URL",
           "Read plots back from this query API, or off; that same server's by default");
    option("--report-every", options_.report_every, "DURATION",
           "Between the reports that are kept, or off; 24h by default");
  }

  void add_credentials() {
    option("--token-file", options_.token_file, "FILE", "Holds the token to send to the server");
    option("--ca-file", options_.ca_file, "FILE",
           "The certificates to trust, in PEM; the system's by default");
  }

  void add_history() {
    option("--db", options_.db, "FILE", "The history, as scan or serve keeps it");
    option("--server", options_.server, "URL", kServerHelp)->excludes("--db");
    add_credentials();
  }

  void add_query(std::initializer_list<const char*> parameters, const char* formats) {
    for (const std::string name : parameters)
      option("--" + name, options_.parameters[name], "TEXT", query::describe_parameter(name));
    add_format(formats);
    add_history();
    add_sources();
  }

  Options options_;
  CLI::App app_{"Maps a cluster's links, and says which are degraded, failed or flapping.", "fabscope"};
  CLI::App* command_ = nullptr;  // the one being declared
  std::optional<int> status_;    // of the command that ran
  std::map<std::string, CLI::App*> groups_;
};

}  // namespace

Outline command_outline() { return CommandLine().describe(); }

int run_command_line(int argc, const char* const* argv) { return CommandLine().run(argc, argv); }

}  // namespace fabscope
