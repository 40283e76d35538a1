#include <csv.h>
#include <fmt/core.h>

#include <array>
#include <map>
#include <vector>

#include "base/ranges.h"
#include "probes/error_rate.h"
#include "probes/facts.h"
#include "probes/formats/dumps/cables.h"
#include "probes/formats/dumps/draft.h"
#include "probes/formats/dumps/formats.h"
#include "probes/formats/dumps/lines.h"
#include "probes/formats/files/budget.h"
#include "probes/infiniband/nodes.h"
#include "probes/infiniband/readings.h"

// ibdiagnet2.db_csv: tables between START_NAME and END_NAME, each with a header. Their set, order and
// letter case vary, so columns are read by name.

namespace fabscope::dumps {
namespace {

using infiniband::guid_id;

struct CounterColumns {
  Counter counter;
  const char* narrow;
  const char* wide;
};

constexpr std::array<CounterColumns, 22> kCounterColumns{{
    {Counter::symbol_errors, "symbolerrorcounter", "symbolerrorcounterext"},
    {Counter::link_recoveries, "linkerrorrecoverycounter", "linkerrorrecoverycounterext"},
    {Counter::link_downs, "linkdownedcounter", "linkdownedcounterext"},
    {Counter::rcv_errors, "portrcverrors", "portrcverrorsext"},
    {Counter::rcv_remote_errors, "portrcvremotephysicalerrors", "portrcvremotephysicalerrorsext"},
    {Counter::rcv_relay_errors, "portrcvswitchrelayerrors", "portrcvswitchrelayerrorsext"},
    {Counter::xmit_discards, "portxmitdiscards", "portxmitdiscardsext"},
    {Counter::xmit_constraint_errors, "portxmitconstrainterrors", "portxmitconstrainterrorsext"},
    {Counter::rcv_constraint_errors, "portrcvconstrainterrors", "portrcvconstrainterrorsext"},
    {Counter::link_integrity_errors, "locallinkintegrityerrors", "locallinkintegrityerrorsext"},
    {Counter::buffer_overruns, "excessivebufferoverrunerrors", "excessivebufferoverrunerrorsext"},
    {Counter::vl15_dropped, "vl15dropped", "vl15droppedext"},
    {Counter::xmit_wait, "portxmitwait", "portxmitwaitext"},
    {Counter::qp1_dropped, "qp1dropped", "qp1droppedext"},
    {Counter::tx_bytes, "portxmitdata", "portxmitdataextended"},
    {Counter::rx_bytes, "portrcvdata", "portrcvdataextended"},
    {Counter::tx_packets, "portxmitpkts", "portxmitpktsextended"},
    {Counter::rx_packets, "portrcvpkts", "portrcvpktsextended"},
    {Counter::tx_unicast_packets, "", "portunicastxmitpkts"},
    {Counter::rx_unicast_packets, "", "portunicastrcvpkts"},
    {Counter::tx_multicast_packets, "", "portmulticastxmitpkts"},
    {Counter::rx_multicast_packets, "", "portmulticastrcvpkts"},
}};

void split(std::string_view line, std::vector<std::string>& cells) {
  cells.clear();
  const auto add = [](void* text, std::size_t size, void* out) {
    static_cast<std::vector<std::string>*>(out)->emplace_back(
        std::string_view(static_cast<char*>(text), size));
  };
  csv_parser parser{};
  csv_init(&parser, 0);
  csv_parse(&parser, line.data(), line.size(), add, nullptr, &cells);
  csv_fini(&parser, add, nullptr, &cells);
  csv_free(&parser);
}

// One section's rows.
class Table {
 public:
  Table(Lines lines, std::string name) : lines_(lines), name_(std::move(name)) {
    if (!next_line()) return;
    for (std::size_t i = 0; i < cells_.size(); ++i) columns_.emplace(lower(cells_[i]), i);
    width_ = cells_.size();
  }

  bool next() {
    if (width_ == 0 || !next_line()) return false;
    if (cells_.size() < width_)
      throw lines_.error(
          fmt::format("this row of {} has {} of its {} columns", name_, cells_.size(), width_));
    return true;
  }

  std::string_view text(std::string_view column) const {
    const auto found = column.empty() ? columns_.end() : columns_.find(column);
    return found != columns_.end() ? std::string_view(cells_[found->second]) : std::string_view();
  }

  // Nothing for "N/A" and -1.
  std::optional<std::uint64_t> number(std::string_view column) const { return parse_number(text(column)); }

  std::uint64_t required(std::string_view column) const {
    if (const auto value = number(column)) return *value;
    throw lines_.error(columns_.contains(column) ? fmt::format("{} in {} is {}, not a number", column, name_,
                                                               in_quotes(text(column)))
                                                 : fmt::format("{} has no column {}", name_, column));
  }

 private:
  bool next_line() {
    while (lines_.next() && !lines_.text().starts_with("END_")) {
      if (lines_.text().find_first_not_of(',') == std::string_view::npos) continue;
      split(lines_.text(), cells_);
      return true;
    }
    return false;
  }

  Lines lines_;
  std::string name_;
  std::map<std::string, std::size_t, std::less<>> columns_;
  std::size_t width_ = 0;
  std::vector<std::string> cells_;
};

// ibdiagnet folds the speed fields into one: base speeds in the first byte, then extended, FDR10, XDR.
infiniband::Speeds unfold_speeds(std::uint64_t mask) {
  return {.base = mask & 0xff,
          .extended = mask >> 8 & 0xff,
          .extended2 = mask >> 24,
          .fdr10 = (mask >> 16 & 1) != 0};
}

class SectionParser {
 public:
  explicit SectionParser(std::string_view text) {
    std::string open;
    Lines lines(text);
    while (lines.next()) {
      const std::string_view line = lines.text().substr(0, lines.text().find(','));
      if (line.starts_with("START_")) {
        open = line.substr(6);
        if (!sections_.emplace(open, lines).second && (open == "NODES" || open == "LINKS"))
          throw lines.second_dump(line);
      } else if (line.starts_with("END_")) {
        open.clear();
      }
    }
    if (!open.empty())
      throw lines.error(fmt::format("the file is cut short, in section {}", in_quotes(open)));
    for (const char* name : {"NODES", "LINKS"}) {
      if (!sections_.contains(name)) {
        throw Error(
            fmt::format("has no {} section: it is cut short, or not a whole ibdiagnet2.db_csv", name));
      }
    }
  }

  Reading read() {
    each_row("RUN_INFO", [&](const Table& row) { draft_.set_time(parse_ibdiagnet_time(row.text("date"))); });
    each_row("NODES", [&](const Table& row) { read_node(row); });
    each_row("PORTS", [&](const Table& row) { read_port(row); });
    each_row("LINKS", [&](const Table& row) {
      join(row, "nodeguid1", "portnum1", "nodeguid2", "portnum2");
      join(row, "nodeguid2", "portnum2", "nodeguid1", "portnum1");
    });
    each_row("PORT_HIERARCHY_INFO", [&](const Table& row) { read_label(row); });
    each_row("PM_INFO", [&](const Table& row) { read_counters(row, &Port::counters); });
    each_row("PM_DELTA", [&](const Table& row) { read_counters(row, &Port::recent_rises); });
    each_row("PHY_DB16", [&](const Table& row) { read_raw_rate(row); });
    each_row("CABLE_INFO", [&](const Table& row) { read_module(row); });

    for (auto& [where, port] : ports_) {
      if (const auto* lid = value_at(switch_lids_, where.first)) port.lid = *lid;
      draft_.mention(guid_id(where.first), Kind::unknown, "").ports.push_back(std::move(port));
    }
    read_facts();
    Reading reading = draft_.finish(/*lists_down_ports=*/false);
    if (!sections_.contains("SM_INFO")) return reading;
    Subnet& subnet = reading.snapshot.subnets.emplace_back();
    each_row("SM_INFO", [&](const Table& row) {
      const std::optional<std::uint64_t> priority = row.number("priority");
      subnet.managers.push_back(
          {{guid_id(row.required("nodeguid")), std::to_string(row.required("portnumber"))},
           infiniband::manager_state(row.number("smstate")),
           priority && *priority <= 15 ? std::optional<int>(*priority) : std::nullopt,
           row.number("actcount").value_or(0)});
    });
    return reading;
  }

 private:
  template <class Visit>
  void each_row(const std::string& section, Visit visit) const {
    if (!sections_.contains(section)) return;
    for (Table table(sections_.at(section), section); table.next();) visit(table);
  }

  void read_node(const Table& row) {
    const std::uint64_t guid = row.required("nodeguid");
    if (guid == 0) return draft_.report_zero_guid(row.text("nodedesc"));
    Device& device =
        draft_.describe(guid_id(guid), infiniband::kind_of(row.required("nodetype")), row.text("nodedesc"));
    const auto vendor = row.number("vendorid");
    const auto product = row.number("deviceid");
    if (vendor && product) device.model = infiniband::model_name(*vendor, *product);
  }

  Port& port_at(std::uint64_t guid, std::uint64_t number) {
    Budget::check_counts(0, ports_.size());
    return ports_.try_emplace({guid, number}, Port{.port = std::to_string(number)}).first->second;
  }

  Port* find(const Table& row, std::string_view port_column) {
    return value_at(ports_, std::pair{row.required("nodeguid"), row.required(port_column)});
  }

  void read_port(const Table& row) {
    const std::uint64_t guid = row.required("nodeguid");
    const std::uint64_t number = row.required("portnum");
    if (guid == 0) return;
    infiniband::add_port_guid(draft_.mention(guid_id(guid), Kind::unknown, ""),
                              row.number("portguid").value_or(0));
    const std::optional<std::uint16_t> lid = unicast_lid(row.number("lid"));
    if (number == 0) {  // a switch's management port
      switch_lids_[guid] = lid;
      return;
    }
    Port& port = port_at(guid, number);
    port.lid = lid;
    port.state =
        infiniband::port_state(row.number("portstate").value_or(0), row.number("portphystate").value_or(0));
    if (!has_signal(port.state)) return;
    const auto rate = [&](std::string_view width, std::string_view speed) {
      return infiniband::RateMasks{row.number(width).value_or(0),
                                   unfold_speeds(row.number(speed).value_or(0))};
    };
    infiniband::set_rates(port, rate("linkwidthactv", "linkspeedactv"), rate("linkwidthen", "linkspeeden"),
                          rate("linkwidthsup", "linkspeedsup"));
  }

  void join(const Table& row, const char* guid, const char* number, const char* far_guid,
            const char* far_number) {
    if (row.required(guid) == 0) return;
    Port& port = port_at(row.required(guid), row.required(number));
    if (port.state == PortState::unknown) port.state = PortState::up;
    if (row.required(far_guid) != 0) {
      port.remote = {guid_id(row.required(far_guid)), std::to_string(row.required(far_number))};
    }
  }

  // PORTS may leave out those that are down. As ports they would be judged, so their labels are details.
  void read_label(const Table& row) {
    constexpr std::uint64_t kHighestPort = 254;
    const std::string_view label = row.text("label");
    Port* port = find(row, "portnum");
    if (label.empty() || label == "N/A") return;
    const std::string id = guid_id(row.required("nodeguid"));
    const std::uint64_t number = row.required("portnum");
    if (port) {
      port->label = label;
    } else if (number > 0 && number <= kHighestPort && draft_.is_described(id)) {
      facts::add(draft_.mention(id, Kind::unknown, "").details,
                 fmt::format("{}{}", facts::kLabelOfPort, number).c_str(), label);
    }
  }

  void read_counters(const Table& row, Counters Port::*field) {
    Port* port = find(row, "portnumber");
    if (!port) return;
    for (const auto& [counter, narrow, wide] : kCounterColumns) {
      const auto count = infiniband::combine_counter(counter, row.number(narrow), row.number(wide));
      const bool wanted = field == &Port::counters || (count && count->value > 0 && is_error(counter));
      if (count && wanted) (port->*field).set(counter, *count);
    }
  }

  // The columns of the PHY tables have no names, and only other programs' readers say what they hold. So
  // only the rate on which no verdict rests is taken, and only if it has the shape of one.
  void read_raw_rate(const Table& row) {
    const auto coefficient = row.number("field12");
    const auto magnitude = row.number("field13");
    if (!coefficient || !magnitude || *coefficient > 15 || *magnitude < 2 || *magnitude > 255 ||
        !row.number("nodeguid") || !row.number("portnum"))
      return;
    if (Port* port = find(row, "portnum"); port && has_signal(port->state))
      port->gauges = {{kRawBerGauge, error_rate(*coefficient, *magnitude)}};
  }

  void read_module(const Table& row) {
    Port* port = row.number("nodeguid") && row.number("portnum") ? find(row, "portnum") : nullptr;
    if (!port) return;
    Port read{.module = {Module{}}};
    for (const char* column : {"vendor", "pn", "sn", "temperature", "fwversion"})
      take_cable_entry(column, trim(row.text(column)), read);
    if (read.module.front() == Module{}) return;
    port->module = std::move(read.module);
    port->details = std::move(read.details);
  }

  // The first that a section gives stands, so the fuller section comes first.
  void read_facts() {
    each_node("NODES_INFO", [](const Table& row, Device& device) {
      add_firmware(row, "fwinfo_extended_", device);
      add_firmware(row, "fwinfo_", device);
      facts::add(device.details, facts::kBoard, row.text("fwinfo_psid"));
    });
    each_node("GENERAL_INFO_SMP",
              [](const Table& row, Device& device) { add_firmware(row, "fwinfo_extended_", device); });
    each_node("SYSTEM_GENERAL_INFORMATION", [](const Table& row, Device& device) {
      facts::add(device.details, facts::kSerial, row.text("serialnumber"));
      facts::add(device.details, facts::kProduct, row.text("partnumber"));
    });
    each_node("TEMP_SENSING", [](const Table& row, Device& device) {
      facts::add_temperature(device, leading_real(row.text("currenttemperature")));
    });
  }

  static void add_firmware(const Table& row, const std::string& prefix, Device& device) {
    const auto major = row.number(prefix + "major");
    const auto minor = row.number(prefix + "minor");
    const auto sub_minor = row.number(prefix + "subminor");
    if (major && minor && sub_minor)
      facts::add(device.details, facts::kFirmware, facts::version(*major, *minor, *sub_minor));
  }

  template <class Visit>
  void each_node(const std::string& section, Visit visit) {
    each_row(section, [&](const Table& row) {
      const std::string id = guid_id(row.number("nodeguid").value_or(0));
      if (draft_.is_described(id)) visit(row, draft_.mention(id, Kind::unknown, ""));
    });
  }

  std::map<std::string, Lines> sections_;  // each positioned on its START line
  std::map<std::pair<std::uint64_t, std::uint64_t>, Port> ports_;
  std::map<std::uint64_t, std::optional<std::uint16_t>> switch_lids_;
  Draft draft_;
};

}  // namespace

bool is_db_csv_line(std::string_view line) {
  const std::string_view first = line.substr(0, line.find(','));
  return first == "START_NODES" || first == "START_RUN_INFO" || first == "START_LINKS";
}

std::optional<Counter> counter_named(std::string_view name) {
  const CounterColumns* found =
      name.empty() ? nullptr : first_with(kCounterColumns, name, &CounterColumns::narrow);
  return found ? std::optional(found->counter) : std::nullopt;
}

Reading read_db_csv(std::string_view text) { return SectionParser(text).read(); }

}  // namespace fabscope::dumps
