
#include "base/error.h"
#include "base/ranges.h"
#include "query/admin/records.h"
#include "query/parameters.h"
#include "query/traffic/pcc.h"
#include "src/cli/commands/commands.h"
#include "src/cli/terminal.h"

namespace fabscope {

// With a file it is about PCC records, and otherwise about the fabric's counters.
int congestion(const Options& options, const query::Route& route) {
  if (options.files.empty()) return run_route(options, route);
  api::Request asked = request_for(route, options);
  const auto device = asked.parameters.extract("device");
  if (!device || options.files.size() > 1)
    throw Error("--from takes one file of PCC event records, and --device NAME says which adapter made them");
  query::check_parameters({.path = "congestion --from", .parameters = {"limit"}}, asked);
  const render::Rendering rendering = table_or_json<api::PccSummary>(options);
  const query::Context none;
  const std::size_t usual = rendering.format == render::Format::table ? 10 : 1000;
  const std::size_t flows = query::Parameters(none, asked).limit(options.all ? SIZE_MAX : usual);

  const bool annotates = options.has_history();
  Options history = options;
  history.files.clear();
  // A wrong name must fail before a long file is read.
  const auto adapter =
      annotates ? ask(history, {{"devices", device.mapped()}}).as<api::DeviceDetail>() : api::DeviceDetail{};
  api::PccSummary summary = query::sum_up_pcc(options.files.front(), device.mapped(), flows);
  if (annotates) {
    const std::vector<Annotation> notes = query::pcc_annotations(summary, adapter);
    submit(history, query::request_to_annotate(notes));
    summary.annotated = mapped(notes, &Annotation::link);
  }
  print(api::Answer::of(std::move(summary)), rendering, options.all);
  return 0;
}

}  // namespace fabscope
