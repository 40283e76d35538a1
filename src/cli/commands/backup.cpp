#include "storage/backup.h"

#include "api/admin.h"
#include "src/cli/commands/commands.h"
#include "src/cli/terminal.h"

namespace fabscope {

int backup(const Options& options) {
  const render::Rendering rendering =
      render::choose(render::renderings_of<api::Backup, render::Format::table>(), options.format);
  print(api::Answer::of(api::Backup{options.db, options.thing,
                                    storage::back_up(options.db, options.thing, options.force)}),
        rendering);
  return 0;
}

}  // namespace fabscope
