#include "probes/files/reader.h"

#include <array>

#include "graph/error.h"
#include "graph/text.h"
#include "probes/dumps/formats.h"
#include "probes/dumps/lines.h"
#include "probes/ethernet/saved_lldp.h"
#include "probes/nccl/topology.h"
#include "probes/nvidia_smi/nvlink.h"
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

// What a tool prints about one host.
struct HostFormat {
  bool (*recognises)(std::string_view text);
  Reading (*read)(std::string_view text, const std::string& host);
};

constexpr std::array<HostFormat, 3> kHostFormats{{
    {ethernet::is_lldp_output, ethernet::read_lldp_output},
    {nccl::is_topology_output, nccl::read_topology_output},
    {nvidia_smi::is_nvlink_output, nvidia_smi::read_nvlink_output},
}};

Reading read_host_format(const HostFormat& format, std::string_view text, const std::string& host) {
  Reading reading = format.read(text, host);
  reading.snapshot.source += "@" + host;
  return reading;
}

}  // namespace

Reading read_saved(std::string_view text, const std::string& host) {
  const std::string_view content = trim(text);
  if (content.empty()) throw Error("is empty");
  for (const HostFormat& format : kHostFormats) {
    if (format.recognises(content)) return read_host_format(format, text, host);
  }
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
      "is not a dump: expected the output of ibnetdiscover, iblinkinfo, nvidia-smi nvlink or lldpctl -f "
      "json, "
      "ibdiagnet2.db_csv, NCCL's topology XML, or a snapshot");
}

}  // namespace fabscope
