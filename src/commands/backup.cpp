#include "storage/backup.h"

#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "graph/text.h"
#include "src/commands/commands.h"
#include "src/terminal.h"

namespace fabscope {

int backup(const Options& options) {
  const bool as_json = style_of(options).format == query::Format::json;
  const std::uint64_t bytes = storage::back_up(options.db, options.thing, options.force);
  if (as_json) {
    std::cout << query::Json{{"db", printable(options.db)},
                             {"copy", printable(options.thing)},
                             {"bytes", bytes}}
              << '\n';
  } else {
    std::cout << printable(fmt::format("Copied {} to {}, and checked it: {}", options.db, options.thing,
                                       counted(bytes, "byte")))
              << '\n';
  }
  return 0;
}

}  // namespace fabscope
