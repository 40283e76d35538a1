#include <filesystem>
#include <functional>
#include <iostream>
#include <nlohmann/json.hpp>

#include "graph/error.h"
#include "query/kept/kept.h"
#include "src/client.h"
#include "src/commands/commands.h"
#include "src/ledger.h"
#include "src/terminal.h"
#include "storage/silences.h"

namespace fabscope {
namespace {

using query::Json;

// Makes a change through the server or in the database, and prints its result.
int change(const Options& options, const query::Route& form, const std::function<Json(Client&)>& remote,
           const std::function<Json(Ledger&)>& local) {
  // A bad format must fail before the change, not after.
  const query::Rendering* rendering = form.rendering(options.format.empty() ? "table" : options.format);
  Json result;
  if (!options.server.empty()) {
    Client client(options);
    result = remote(client);
  } else if (options.db.empty()) {
    throw Error(std::string(form.command) + " needs --db FILE or --server URL, to remember it in");
  } else if (!std::filesystem::exists(options.db)) {
    throw Error("no such database").in(options.db);
  } else {
    Ledger ledger(load_config(options.config), options.db, storage::Writer::brief);
    result = local(ledger);
  }
  if (rendering) {
    rendering->write(result, {.colour = wants_colour()}, std::cout);
  } else {
    std::cout << result << '\n';
  }
  return 0;
}

Json silence_answer(const Ledger& ledger, std::int64_t id) {
  return query::answer(ledger.context(wall_clock()), {{"silences", std::to_string(id)}});
}

int end_silence(const Options& options) {
  const std::int64_t id = query::read_id("silence", options.thing);
  return change(
      options, query::silence_form(),
      [&](Client& client) {
        return client.remove({{"silences", std::to_string(id)}});
      },
      [&](Ledger& ledger) {
        storage::end_silence(ledger.store(), id, wall_clock());
        return silence_answer(ledger, id);
      });
}

}  // namespace

int silence(const Options& options) {
  query::Question question{{"silences"}};
  for (const auto& [name, value] : options.parameters) {
    if (value.empty()) continue;
    // Times are read here, in the user's own zone, and not in the server's.
    const bool is_time = name == "starts" || name == "until";
    question.parameters[name] = is_time ? format_time(parse_when(value, wall_clock())) : value;
  }
  if (options.all) question.parameters["all"] = "true";
  if (!options.thing.empty()) {
    if (!question.parameters.empty()) throw Error("--end takes no scope, reason or expiry");
    return end_silence(options);
  }
  return change(
      options, query::silence_form(), [&](Client& client) { return client.submit(question); },
      [&](Ledger& ledger) {
        const Silence wanted = query::read_silence(ledger.context(wall_clock()), question);
        return silence_answer(ledger, storage::add_silence(ledger.store(), wanted));
      });
}

int forget(const Options& options) {
  const query::Question question{{"forget"}, {{"thing", options.thing}}};
  return change(
      options, query::forget_form(), [&](Client& client) { return client.submit(question); },
      [&](Ledger& ledger) {
        const Gone thing = query::read_gone(ledger.context(wall_clock()), question);
        return query::forgotten_json(thing, ledger.forget(thing, wall_clock()));
      });
}

}  // namespace fabscope
