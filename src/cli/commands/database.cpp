#include "api/admin.h"
#include "src/cli/commands/commands.h"
#include "src/cli/terminal.h"
#include "src/server/writer.h"
#include "storage/backup.h"

namespace fabscope {

int backup(const Options& options) {
  const render::Rendering rendering = table_or_json<api::Backup>(options);
  const api::Backup copy{options.db, options.thing,
                         storage::back_up(options.db, options.thing, options.force)};
  print(api::Answer::of(copy), rendering);
  return 0;
}

int rewind(const Options& options) {
  const render::Rendering rendering = table_or_json<api::Rewind>(options);
  require_database(options.db);
  const Time now = wall_clock();
  const Time newest = storage::History(options.db).latest().time;
  const bool is_ahead = newest > now;
  // On a clock that is behind, this would move a sound history.
  if (is_ahead && options.yes) Writer({}, options.db, storage::WriterKind::brief).rewind(now, own_user());

  print(api::Answer::of(api::Rewind{now, newest, is_ahead, is_ahead && options.yes}), rendering);
  return 0;
}

}  // namespace fabscope
