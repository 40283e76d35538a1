#include "probes/files/reader.h"

#include <array>

#include "graph/error.h"
#include "graph/text.h"
#include "probes/dumps/formats.h"
#include "probes/dumps/lines.h"
#include "probes/snapshot/json.h"

namespace fabscope {
namespace {

struct Format {
  bool (*recognises)(std::string_view line);
  Reading (*read)(std::string_view text);
};

constexpr std::array<Format, 4> kDumpFormats{{
    {dumps::is_db_csv_line, dumps::read_db_csv},
    {dumps::is_ibnetdiscover_line, dumps::read_ibnetdiscover},
    {dumps::is_ports_line, dumps::read_ibnetdiscover_ports},
    {dumps::is_iblinkinfo_line, dumps::read_iblinkinfo},
}};

}  // namespace

Reading read_saved(std::string_view text) {
  const std::string_view content = trim(text);
  if (content.empty()) throw Error("is empty");
  if (content.starts_with('{')) return read_snapshot_json(text);
  // Banners, prompts and progress lines may come first, so the first line of a known kind decides.
  for (dumps::Lines lines(text); lines.next();) {
    for (const Format& format : kDumpFormats) {
      if (format.recognises(lines.text())) return format.read(text);
    }
  }
  if (text.find('\0') != std::string_view::npos) throw Error("is binary data, not a dump or a snapshot");
  if (text.find("Topology file: generated") != std::string_view::npos) {
    throw Error("is cut short: it has the header of an ibnetdiscover dump, and no node");
  }
  throw Error(
      "is not a dump: expected the output of ibnetdiscover or iblinkinfo, ibdiagnet2.db_csv, or a snapshot");
}

}  // namespace fabscope
