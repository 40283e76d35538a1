#include "base/text.h"
#include "fuzz/targets.h"
#include "probes/capture/anonymize.h"
#include "probes/formats/dumps/name_map.h"
#include "probes/formats/files/bundle.h"
#include "probes/formats/files/content.h"
#include "probes/formats/places/places.h"
#include "probes/formats/plans/plan.h"
#include "probes/formats/snapshot/json.h"
#include "probes/formats/tables/tables.h"
#include "probes/modules/ethtool.h"
#include "support/lab.h"

namespace fabscope::test::fuzz {
namespace {

// As --from does, so that what one file says of a host or a subnet is joined.
void read_any(std::string_view input) {
  Bundle bundle;
  bundle.add_text("input", unpack_text(std::string(input), 1 << 20), kUnnamedHost);
  bundle.finish(kUnnamedHost);
  for (SavedFile& file : bundle.files) use(std::move(file.reading.snapshot));
}

std::string pasted(const std::string& name) { return fixture("pasted/" + name); }

// The input is a host's name, a node description, and the content of some of its files. The result must read
// back.
void anonymize(std::string_view input) {
  Snapshot snapshot = Lab(1).snapshot();
  snapshot.devices.front().name = printable(input.substr(0, 200));
  capture::Capture taken{.host = printable(input.substr(0, 20)), .snapshots = {to_snapshot_json(snapshot)}};
  for (const std::string name : {"vpd", "properties", "node_desc", "uevent"})
    taken.files["/sys/" + name] = {std::string(input)};
  capture::read_archive(capture::to_archive(capture::anonymized(taken)), 1 << 20).value();
}

constexpr const char* kNvidiaSmi =
    R"(GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-00000000-0000-4000-8000-000000000000)
	 Link 0: 26.562 GB/s
	 Link 1: <inactive>
GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-00000000-0000-4000-8000-000000000000)
	 Link 0: Remote Device 00000000:C0:00.0: Link 20
GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-00000000-0000-4000-8000-000000000000)
	 Link 0: Replay Errors: 3
	 Link 0: CRC Errors: 0
	 Link 0: Data Tx: 12 KiB
)";

constexpr const char* kEthtool = R"(	Identifier                                : 0x11 (QSFP28)
	Connector                                 : 0x0c (MPO Parallel Optic)
	Length (Copper or Active cable)           : 3m
	Transmitter technology                    : 0x00 (850 nm VCSEL)
	Vendor name                               : Acme
	Vendor SN                                 : SN1
	Module temperature                        : 41.50 degrees C / 106.70 degrees F
	Transmit avg optical power (Channel 1)    : 1.0000 mW / 0.00 dBm
	Rcvr signal avg optical power(Channel 1)  : 0.1000 mW / -10.00 dBm
)";

constexpr const char* kDmesg = R"([  100.000000] NVRM: GPU at PCI:0000:1a:00: GPU-aa
[Tue Dec  1 23:59:00 2020] NVRM: Xid (PCI:0000:1a:00): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x004505c6 0x0)
[  +1.000000] NVRM: Xid (PCI:0000:2a:00): 74, NVLink: fatal error detected on link 4(0x100000, 0x0)
kern  :err   : 2020-12-01T23:59:00,000000+01:00 nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal, Link 48 LTSSM
4,10,100000000,-;NVRM: GPU 0000:3a:00.0: GPU has fallen off the bus.
)";
constexpr const char* kJournal =
    R"(Dec 01 23:59:00 h kernel: mlx5_core 0000:5c:00.1: Port module event[error]: module 1, Bus stuck
-- Reboot --
Tue 2020-12-01 23:59:00 UTC h kernel: pcieport 0000:00:03.0: PCIe Bus Error: severity=Uncorrected (Fatal)
1606867140.000000 h kernel: {1}[Hardware Error]:   section_type: PCIe error
1606867140.000000 h kernel: {1}[Hardware Error]:   device_id: 0000:c0:01.1
)";

std::string full_snapshot() {
  Lab lab(1);
  lab.header = {.source = "nvml@gpu1",
                .interval = 10s,
                .boot_id = "b",
                .uptime = 1h,
                .seen_from = {port_ref("gpu1a/1")},
                .failures = {{"timeout", "no answer", "ib:leaf1", "1"}}};
  lab.device("gpu1a").aliases = {"pci:gpu1/0000:01:00.0"};
  Port& port = lab.port("leaf1/1");
  port.counters.set(Counter::symbol_errors, {65535, true});
  port.driver_status = DriverStatus::degraded;
  port.driver_flags = {"link errors"};
  port.gauges = {{"effective_ber", 1e-9}};
  port.details = {{"version", "4.0"}};
  port.sampled_at = lab.now;
  lab.device("gpu1b").placement = {"rack.1", "SN", 2, 1};
  lab.header.logged = {{1s, LogKind::module, LogSeverity::fatal, false, "ib:gpu1a", "1", "a line"}};
  port.module = {{Medium::active_optical, "Acme", "P", "S", 3, 40, {-1, -2}, {0, 0}, {5, 6}}};
  return to_snapshot_json(lab.snapshot());
}

}  // namespace

std::vector<Parser> dump_parsers() {
  return {{read_any, {fixture("small.net"), fixture("small.db_csv")}},
          {read_any, {fixture("small.ports"), fixture("small.linkinfo"), fixture("small.linkinfo-l")}},
          {read_any,
           {pasted("ibqueryerrors"), pasted("small.cables"), pasted("small.net_dump_ext"),
            fixture("small.db_csv") + pasted("small.cables") + pasted("ibqueryerrors") +
                pasted("ibqueryerrors")}},
          {[](std::string_view input) { read_tables("tables", input); },
           {fixture("small.fts"), fixture("small.fdbs"), fixture("small.pkey")}},
          {[](std::string_view input) { read_name_map(input); },
           {"# names\n0x0002c90300100000 \"leaf 1\"\n0x2 spine\n"}},
          {[](std::string_view input) { places::read_places(input); },
           {"Hall 2\nName;Row;Rack;U\ngpu[1-4];B;\"B07\";12\n", fixture("places.xlsx")}},
          {[](std::string_view input) { plans::read_plan(input); },
           {"#StartDevice,StartPort,EndDevice,EndPort,LinkType\ngpu1,gpu1 mlx5_0,leaf1,Port 1,Data\n",
            "Cables\n\nFrom;From port;To;To port;Type\nleaf1;1/2;\"spine 1\";3;IB\n",
            "strict digraph \"pod\" { # ours\n a [label=<<b>a</b>>]; {rank=same} a:swp1 -> \"b\":\"Et1/1\" }",
            fixture("plan.xlsx")}},
          {[](std::string_view input) { plans::read_plan(input, {"Von Name,B,Nach Name,4"}); },
           {"Von,,Nach,\nName,Buchse,Name,Buchse\nleaf1,swp1,gpu1,eth1\n"}}};
}

std::vector<Parser> document_parsers() {
  return {{read_any, {full_snapshot()}},
          {read_any,
           {kNvidiaSmi, pasted("query"), pasted("query.xml"), pasted("topology"),
            pasted("topology") + pasted("query")}},
          {read_any,
           {pasted("ibstat"), pasted("ibstatus"), pasted("ibv_devinfo"), pasted("lspci"), pasted("mlxlink"),
            pasted("mlxlink.json"), kEthtool, pasted("session"), pasted("pdsh")}},
          {anonymize, {"gpu1.lab fe80::1 10.0.0.1 0c:42:a1:00:00:01 0x0002c90300100000\nunique_id 77\n"}},
          {read_any, {kDmesg, kJournal, std::string(kNvidiaSmi) + kDmesg}},
          {read_any, {fixture("nccl-topology.xml")}},
          {read_any, {fixture("lldp.json"), fixture("lldp.json0")}},
          {[](std::string_view input) { modules::parse_ethtool(input); }, {kEthtool}}};
}

}  // namespace fabscope::test::fuzz
