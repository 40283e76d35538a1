
#include <filesystem>

#include "api/admin.h"
#include "base/error.h"
#include "src/cli/commands/commands.h"
#include "src/cli/terminal.h"
#include "src/server/writer.h"

namespace fabscope {

int rewind(const Options& options) {
  const render::Rendering rendering =
      render::choose(render::renderings_of<api::Rewind, render::Format::table>(), options.format);
  if (!std::filesystem::exists(options.db)) throw Error("no such database").in(options.db);
  const Time now = wall_clock();
  const Time newest = storage::History(options.db).latest().time;
  const bool is_ahead = newest > now;
  // On a clock that is behind, this would move a sound history.
  if (is_ahead && options.yes) Writer({}, options.db, storage::WriterKind::brief).rewind(now, own_user());

  print(api::Answer::of(api::Rewind{now, newest, is_ahead, is_ahead && options.yes}), rendering);
  return 0;
}

}  // namespace fabscope
