#include "base/error.h"
#include "src/cli/commands/commands.h"
#include "src/cli/terminal.h"
#include "src/client.h"
#include "src/monitor.h"
#include "src/server/writer.h"
#include "src/sources.h"

namespace fabscope {
namespace {

std::vector<std::string> sweep_into(Writer& writer, const Options& options) {
  const Sources sources(options, load_config(options.config));
  std::vector<Input> inputs = sources.sweep({.suspects = suspect_ports(writer.view())});
  require_hardware(inputs);
  std::vector<std::string> swept = sources_with_hardware(inputs);
  if (swept.empty()) throw Error("a sweep needs a probe");
  writer.apply(writer.admit(std::move(inputs)), /*to_all_watches=*/true);
  writer.tidy();
  require_sight(writer.view(), swept);
  return swept;
}

}  // namespace

api::Answer submit(const Options& options, const api::Request& request) {
  if (!options.server.empty()) return Client(options).ask(request);
  if (!query::route_of(request).may_begin) require_database(options.db);
  Writer writer(load_config(options.config), options.db, storage::WriterKind::brief);
  query::Editor editor = writer.editor();
  editor.sweep = [&](bool) { return api::Swept{sweep_into(writer, options)}; };
  query::Context context = writer.context(wall_clock());
  context.user = own_user();
  context.editor = &editor;
  return query::answer(context, request);
}

int accept(const Options& options, const query::Route& route) {
  const query::Route& show = *query::find_route("GET", {"show"});
  render::choose(show.handler.renderings, options.format);  // a bad format must fail before the change
  submit(options, request_for(route, options));
  Options shown = options;
  shown.parameters["thing"] = options.thing;
  return run_route(shown, show);
}

int silence(const Options& options, const query::Route& route) {
  Options asked = options;
  if (options.all) asked.parameters["all"] = "true";
  if (options.thing.empty()) return run_route(asked, route);
  if (!request_for(route, asked).parameters.empty()) throw Error("--end takes no scope, reason or expiry");
  return run_route(options, *query::find_route("DELETE", {"silences", "ID"}));
}

}  // namespace fabscope
