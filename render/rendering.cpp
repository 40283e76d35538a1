#include "render/rendering.h"

#include "base/error.h"
#include "base/text.h"

namespace fabscope::render {

Rendering choose(const Renderings& renderings, std::string_view name) {
  std::string wanted = lower(name);
  wanted = wanted == "text" ? "table" : wanted == "md" ? "markdown" : wanted;
  for (const Rendering& rendering : renderings) {
    if (wanted.empty() || name_of(rendering.format) == wanted) return rendering;
  }
  throw Error(fmt::format("format: {} is not one of: {}", in_quotes(name), formats_of(renderings)));
}

}  // namespace fabscope::render
