#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "graph/error.h"
#include "probes/files/content.h"
#include "src/client.h"
#include "src/commands/commands.h"
#include "src/ledger.h"
#include "src/remote/reader.h"
#include "src/sources.h"
#include "src/terminal.h"

namespace fabscope {

query::Json ask(const Options& options, const query::Question& question) {
  if (Sources::any_named(options) && !(options.db.empty() && options.server.empty())) {
    throw Error(
        "give either --db, --server, or --from and --probe; to add readings to a database, use scan --db");
  }
  if (!options.server.empty()) return Client(options).ask(question);
  const Config config = load_config(options.config);
  if (!options.db.empty()) {
    const storage::History history(options.db);
    const auto remote = remote_reader(config.remote);
    return query::answer(
        {history.latest(), &history, wall_clock(), config.thresholds, {}, remote ? &*remote : nullptr},
        question);
  }

  // Here --host is a filter. If it is one name, that is also whose files these are.
  Options reading = options;
  const auto filter = question.parameters.find("host");
  if (filter != question.parameters.end() && filter->second.find_first_of(" /@,[]") == std::string::npos &&
      !(options.sysroot.empty() && options.files.empty()))
    reading.host = filter->second;
  const Sources sources(reading, config);
  Ledger ledger(config, "");
  ledger.apply(sources.read_files());
  ledger.apply(sources.sweep(Progress().control()));
  const query::Route* route = query::find_route(question.path);
  if (route && route->of_rates && !sources.probes().empty()) {
    const Duration apart = duration_option("--watch", options.watch.empty() ? "2s" : options.watch);
    std::this_thread::sleep_for(apart);
    ledger.apply(sources.sweep(Progress().control(), apart));
  }
  return query::answer(ledger.context({}), question);
}

// Times are read here, in the user's own zone, and not in the server's.
query::Question question_for(std::string_view route, const Options& options) {
  query::Question question;
  std::istringstream segments{std::string(route)};
  for (std::string segment; std::getline(segments, segment, '/');)
    question.path.push_back(segment == "{id}" ? options.thing : segment);
  for (const auto& [name, value] : options.parameters) {
    if (value.empty()) continue;
    const bool is_time =
        name == "at" || name == "since" || name == "until" || name == "starts" || name == "time";
    question.parameters[name] = is_time ? format_time(parse_when(value, wall_clock())) : value;
  }
  return question;
}

void print_answer(const query::Json& answer, const query::Rendering* rendering, bool all) {
  if (rendering) {
    rendering->write(answer, {.colour = wants_colour(), .all = all}, std::cout);
  } else {
    std::cout << answer << '\n';
  }
}

query::Question topology_question(const Options& options, const query::Style& style) {
  query::Question question = question_for("topology", options);
  if (style.format == query::Format::table && !style.all && !question.parameters.contains("status")) {
    question.parameters["only"] = "problems";
  }
  return question;
}

int exit_status(const query::Json& topology) {
  const query::Json& verdict = topology.at("verdict");
  return verdict == "ok" ? 0 : verdict == "warning" ? 1 : verdict == "critical" ? 2 : kExitError;
}

int status(const Options& options) {
  const query::Style style = style_of(options);
  const query::Question question = topology_question(options, style);
  const query::Json answer = ask(options, question);
  if (answer.at("time").is_null()) throw Error("no verdict: no snapshot has been applied yet");
  const int status = exit_status(answer);
  if (status == kExitError) throw Error("no verdict: no link is known, or none fits the filters");
  query::render_topology(answer, style, std::cout);
  return status;
}

int show(const Options& options) {
  const query::Style style = style_of(options);
  query::Question question = question_for("show", options);
  question.parameters["thing"] = options.thing;
  query::render_thing(ask(options, question), style, std::cout);
  return 0;
}

int events(const Options& options) {
  const query::Style style = style_of(options);
  query::Question question = question_for("events", options);
  if (style.format == query::Format::table) question.parameters.try_emplace("limit", "50");
  query::render_events(ask(options, question), style, std::cout);
  return 0;
}

int ask_route(const Options& options, const query::Route& route, const query::Route* item) {
  const query::Route& asked = item && !options.thing.empty() ? *item : route;
  const query::Rendering* rendering =
      options.format.empty() ? &asked.renderings.front() : asked.rendering(options.format);
  query::Question question = question_for(asked.path, options);
  if (!options.upload.empty())
    question.upload = parse_file(options.upload, [](std::string text) { return text; });
  // Two files are a before and an after, whatever their sources are called.
  Options reading = options;
  if (asked.compares_files && options.files.size() == 2 && options.source.empty()) {
    reading.source = "compared";
    reading.files_in_turn = true;
  }
  const query::Json answer = ask(reading, question);
  print_answer(answer, rendering, options.all);
  return asked.judges ? exit_status(answer) : 0;
}

}  // namespace fabscope
