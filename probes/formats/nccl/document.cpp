#include "probes/formats/nccl/document.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "probes/formats/dumps/lines.h"

namespace fabscope::nccl {
namespace {

constexpr std::size_t kMaxBytes = std::size_t{4} << 20;
constexpr std::size_t kMaxPreamble = std::size_t{64} << 10;
constexpr std::size_t kNone = std::string_view::npos;
constexpr std::string_view kOpen = "<system";
constexpr std::string_view kClose = "</system";

// Not a word in a title or in a JSON string: only markup may come before it on its line.
bool opens_system(std::string_view text, std::size_t at) {
  if (!text.substr(at).starts_with(kOpen)) return false;
  const std::string_view before = trim(text.substr(0, at).substr(text.find_last_of("\r\n", at) + 1));
  if (!before.empty() && !(before.starts_with('<') && before.ends_with('>')) && !before.ends_with("-->"))
    return false;
  dumps::Fields rest(text.substr(at + kOpen.size()));
  return rest.take("version") || (rest.take(">") && (rest.take("<cpu") || rest.take("<!--")));
}

}  // namespace

std::size_t find_system(std::string_view text) {
  text = text.substr(0, kMaxPreamble);
  for (std::size_t at = text.find('<'); at != kNone; at = text.find('<', at + 1)) {
    if (opens_system(text, at)) return at;
    if (text.substr(at).starts_with("<!--")) at = text.find("-->", at);
    if (at == kNone) break;
  }
  return kNone;
}

Document::Document(std::string_view text) : text_(text), start_(find_system(text)) {
  if (start_ == kNone) throw Error("has no <system> element in its first 64 KiB");
  if (text.size() > kMaxBytes)
    throw Error("is over 4 MiB, the limit for a topology file", Error::Cause::too_large);
  const std::size_t close = text.find('>', text.find(kClose, start_));
  if (close == kNone) throw error_at(text.size() - 1, "the file is cut short, before </system>");
  if (const std::size_t second = find_system(text.substr(close + 1)); second != kNone)
    throw error_at(close + 1 + second, "a second topology; give each host's in a file of its own");
  const pugi::xml_parse_result result =
      xml_.load_buffer(text.data() + start_, close + 1 - start_, pugi::parse_default, pugi::encoding_utf8);
  if (!result) throw error_at(start_ + result.offset, "bad XML: " + lower(result.description()));
}

Error Document::error(pugi::xml_node where, const std::string& cause) const {
  return error_at(start_ + std::max<std::ptrdiff_t>(where.offset_debug(), 0), cause);
}

Error Document::error_at(std::size_t offset, const std::string& cause) const {
  const std::string_view before = text_.substr(0, offset);
  const auto breaks = std::max(std::count(before.begin(), before.end(), '\n'),
                               std::count(before.begin(), before.end(), '\r'));
  return Error(fmt::format("line {}: {}", breaks + 1, cause));
}

}  // namespace fabscope::nccl
