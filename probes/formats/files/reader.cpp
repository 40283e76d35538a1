#include "probes/formats/files/reader.h"

#include <fmt/format.h>

#include <array>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "probes/ethernet/saved_lldp.h"
#include "probes/formats/dumps/formats.h"
#include "probes/formats/dumps/lines.h"
#include "probes/formats/dumps/plain.h"
#include "probes/formats/files/budget.h"
#include "probes/formats/nccl/topology.h"
#include "probes/formats/nvidia_smi/nvlink.h"
#include "probes/formats/snapshot/json.h"

namespace fabscope {
namespace {

struct Format {
  std::string_view name;
  bool (*recognises)(std::string_view line);
  Reading (*read)(std::string_view text);
};

constexpr std::array<Format, 4> kDumpFormats{{
    {"ibdiagnet2.db_csv", dumps::is_db_csv_line, dumps::read_db_csv},
    {"the output of ibnetdiscover", dumps::is_ibnetdiscover_line, dumps::read_ibnetdiscover},
    {"the output of ibnetdiscover -p", dumps::is_ports_line, dumps::read_ibnetdiscover_ports},
    {"the output of iblinkinfo", dumps::is_iblinkinfo_line, dumps::read_iblinkinfo},
}};

// What a tool prints about one host.
struct HostFormat {
  std::string_view name;
  std::string_view mark;  // in its first two lines, for a format that is looked for only near a file's start
  bool (*recognises)(std::string_view text);
  Reading (*read)(std::string_view text, const std::string& host);
};

constexpr HostFormat kNvidiaSmi{"the output of nvidia-smi", "", nvidia_smi::is_nvlink_output,
                                nvidia_smi::read_nvlink_output};
constexpr std::array<HostFormat, 3> kHostFormats{{
    {"lldpctl's JSON", "\"lldp\"", ethernet::is_lldp_output, ethernet::read_lldp_output},
    {"NCCL's topology XML", "<system", nccl::is_topology_output, nccl::read_topology_output},
    kNvidiaSmi,
}};

// Banners, prompts and progress lines may come first, so the first line of a known kind decides.
const Format* find_dump(std::string_view text) {
  for (dumps::Lines lines(text); lines.next();) {
    for (const Format& format : kDumpFormats) {
      if (format.recognises(lines.text())) return &format;
    }
  }
  return nullptr;
}

// Whether it is there at all, however much comes before it.
bool holds(const HostFormat& format, std::string_view text) {
  if (format.recognises(text)) return true;
  const std::size_t mark = format.mark.empty() ? std::string_view::npos : text.rfind(format.mark);
  if (mark == std::string_view::npos) return false;
  const std::size_t line = text.rfind('\n', mark);
  const std::size_t before = text.substr(0, line).rfind('\n');
  return format.recognises(text.substr(line + 1)) || format.recognises(text.substr(before + 1));
}

// Each reader skips what is not its own, which would lose the other part without a word.
void require_alone(const HostFormat& found, std::string_view text) {
  std::vector<std::string_view> parts;
  for (const HostFormat& format : kHostFormats) {
    if (&format == &found || holds(format, text)) parts.push_back(format.name);
  }
  if (holds_dump(text)) parts.emplace_back("an InfiniBand dump");
  if (parts.size() > 1)
    throw Error(fmt::format("holds {}: give each in a file of its own", fmt::join(parts, " and ")));
}

void require_alone(const Format& found, std::string_view text) {
  const auto refuse = [&](std::string_view other) {
    throw Error(fmt::format("holds {} and {}: give each in a file of its own", found.name, other));
  };
  for (dumps::Lines lines(text); lines.next();) {
    for (const Format& format : kDumpFormats) {
      if (&format != &found && format.recognises(lines.text())) refuse(format.name);
    }
  }
  for (const HostFormat& format : kHostFormats) {
    if (!format.mark.empty() && holds(format, text)) refuse(format.name);
  }
  if (text.find("\"devices\":") != std::string_view::npos) refuse("a snapshot");
}

Reading read_dump(const Format& format, std::string_view text) {
  require_alone(format, text);
  Reading reading = format.read(text);
  Budget budget;
  budget.add(reading.snapshot);
  budget.check_links(reading.snapshot);
  return reading;
}

Reading read_host_format(const HostFormat& format, std::string_view text, const std::string& host) {
  Reading reading = format.read(text, host);
  reading.snapshot.source += "@" + host;
  reading.snapshot.host = host;
  return reading;
}

}  // namespace

bool holds_dump(std::string_view text) { return find_dump(text) != nullptr; }

Reading read_saved(std::string_view text, const std::string& host) {
  const std::string_view content = trim(text);
  if (content.empty()) throw UnknownFormat("is empty");
  for (const HostFormat& format : kHostFormats) {
    if (!format.recognises(content)) continue;
    require_alone(format, content);
    return read_host_format(format, text, host);
  }
  if (content.starts_with('{')) return read_snapshot_json(text);
  // With -r it has lines of iblinkinfo's in it.
  if (text.find("Errors for ") != std::string_view::npos && text.find(" GUID 0x") != std::string_view::npos) {
    throw UnknownFormat(
        "is the output of ibqueryerrors, which gives totals of unknown age for some ports, and no map: run "
        "fabscope scan on the fabric, or give ibdiagnet2.db_csv, which has both");
  }
  const std::string cleaned = dumps::is_plain(text) ? "" : dumps::plain(text);
  const std::string_view dump = cleaned.empty() ? text : cleaned;
  if (const Format* format = find_dump(dump)) return read_dump(*format, dump);
  if (nvidia_smi::is_any_output(text)) return read_host_format(kNvidiaSmi, text, host);
  if (text.find('\0') != std::string_view::npos)
    throw UnknownFormat("is binary data, not a dump or a snapshot");
  if (text.find("Topology file: generated") != std::string_view::npos) {
    throw Error("is cut short: it has the header of an ibnetdiscover dump, and no node");
  }
  throw UnknownFormat(
      "is not a dump: expected the output of ibnetdiscover, iblinkinfo, nvidia-smi nvlink or lldpctl -f "
      "json, "
      "ibdiagnet2.db_csv, NCCL's topology XML, or a snapshot");
}

}  // namespace fabscope
