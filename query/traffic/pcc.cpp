#include "query/traffic/pcc.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "probes/formats/files/content.h"
#include "probes/formats/pcc/figures.h"
#include "render/cells.h"

namespace fabscope::query {
namespace {

api::PccFigures figures_of(const pcc::Figures& figures, double seconds) {
  const auto over = [](std::uint64_t count, double whole) {
    return whole > 0 ? api::rounded(static_cast<double>(count) / whole) : std::nullopt;
  };
  const auto packets = static_cast<double>(figures.packets);
  api::PccFigures result{.bytes = figures.bytes,
                         .packets = figures.packets,
                         .acks = figures.acks,
                         .nacks = figures.nacks,
                         .cnps = figures.cnps,
                         .bytes_per_s = over(figures.bytes, seconds),
                         .cnps_per_s = over(figures.cnps, seconds),
                         .nacks_per_s = over(figures.nacks, seconds),
                         .cnps_per_packet = over(figures.cnps, packets),
                         .nacks_per_packet = over(figures.nacks, packets)};
  for (const api::NackCause cause : kValues<api::NackCause>)
    result.nacks_by_cause[cause] = figures.nacks_by_subtype.at(static_cast<std::size_t>(cause));
  const auto micro = [](double nanoseconds) { return api::rounded(nanoseconds / 1000); };
  if (const pcc::Histogram& trips = figures.round_trips; trips.count() > 0) {
    result.rtt_us = {trips.count(),
                     micro(trips.least()),
                     micro(trips.percentile(0.5)),
                     micro(trips.percentile(0.9)),
                     micro(trips.percentile(0.99)),
                     micro(trips.most())};
  }
  return result;
}

api::PccRecord record_of(const pcc::Record& record) {
  using enum pcc::Type;
  api::PccRecord item{.type = static_cast<api::Count>(record.type),
                      .subtype = record.subtype,
                      .port = record.port,
                      .plane = record.plane,
                      .qp = record.queue_pair,
                      .flow_tag = record.flow_tag,
                      .ttl = record.ttl,
                      .flags = record.flags,
                      .serial = record.serial,
                      .time_ns = record.nanoseconds};
  if (record.type == tx) {
    std::tie(item.first_time_ns, item.bytes, item.packets) =
        std::tie(record.first_nanoseconds, record.bytes, record.packets);
  } else if (record.type == ack || record.type == nack || record.type == cnp) {
    std::tie(item.first_time_ns, item.first_serial, item.events) =
        std::tie(record.first_nanoseconds, record.first_serial, record.events);
  } else if (record.type == rtt) {
    item.rtt_ns = record.round_trip;
    item.send_plane = record.send_plane;
    item.request_received_ns = record.request_received;
    item.response_sent_ns = record.response_sent;
    item.responder_gbps.emplace(record.responder_gbps);
    item.responder_bytes = record.responder_bytes;
    item.version = record.version;
  } else if (record.type == firmware) {
    item.firmware_data = api::list_of(record.firmware_data);
  }
  return item;
}

void count_types(const pcc::Summary& summary, api::PccSummary& result) {
  using enum pcc::Type;
  for (const auto& [name, type] :
       {std::pair("tx", tx), std::pair("ack", ack), std::pair("nack", nack), std::pair("cnp", cnp),
        std::pair("rtt", rtt), std::pair("ack_sent", ack_sent), std::pair("firmware", firmware),
        std::pair("null", null)})
    result.types.emplace_back(name, summary.by_type.at(static_cast<std::size_t>(type)));
  std::uint64_t unknown = 0;
  for (std::size_t type = 0; type < summary.by_type.size(); ++type) {
    if (summary.by_type.at(type) == 0 || pcc::is_known(static_cast<pcc::Type>(type))) continue;
    unknown += result.unknown_types.emplace_back(std::to_string(type), summary.by_type.at(type)).second;
  }
  result.types.emplace_back("unknown", unknown);
}

std::string findings_text(const api::PccFigures& figures) {
  return fmt::format("{} sent, {} and {}{}", render::amount_text(figures.bytes, "B"),
                     counted(figures.cnps, "CNP"), counted(figures.nacks, "NACK"),
                     figures.rtt_us ? fmt::format(", round trip {} us at the 99th percentile",
                                                  render::cell(figures.rtt_us->p99))
                                    : "");
}

}  // namespace

api::PccSummary sum_up_pcc(const std::string& path, const std::string& device, std::size_t flows) {
  pcc::Summary summary;
  api::PccSummary result{{}, device};
  try {
    pcc::read_records(path, [&](const pcc::Record& record) {
      summary.add(record);
      if (++result.records <= flows) result.first_records.push_back(record_of(record));
    });
  } catch (const Error& error) {
    throw error.in(file_label(path));
  }
  const double seconds = result.duration_s = summary.seconds();
  static_cast<api::PccFigures&>(result) = figures_of(summary.all, seconds);
  count_types(summary, result);
  for (const auto& [port, figures] : summary.ports)
    result.ports.push_back({figures_of(figures, seconds), static_cast<api::Count>(port)});
  for (const auto& [at, figures] : summary.planes)
    result.planes.push_back({{figures_of(figures, seconds), static_cast<api::Count>(at.first)},
                             static_cast<api::Count>(at.second)});

  std::vector<std::pair<std::array<double, 3>, pcc::FlowId>> order;
  for (const auto& [id, figures] : summary.flows) order.emplace_back(figures.badness(), id);
  std::ranges::stable_sort(order, [](const auto& a, const auto& b) { return a.first > b.first; });
  for (const auto& [badness, id] : api::first_of(order, flows))
    result.flows.push_back({figures_of(summary.flows.at(id), seconds), id.queue_pair, id.tag});
  result.flow_count = summary.flows.size();
  result.flows_dropped = summary.flows_dropped;
  return result;
}

std::vector<Annotation> pcc_annotations(const api::PccSummary& summary, const api::DeviceDetail& device) {
  std::vector<api::Link> links = device.links;
  std::erase_if(links, [](const api::Link& link) { return is_inside_host(link.fabric); });
  if (device.kind != Kind::adapter || links.empty())
    throw Error(fmt::format("{} is no adapter with a network link", in_quotes(device.name)));

  std::vector<Annotation> annotations;
  for (const api::Link& link : links) {
    const bool is_a = link.a.device == device.id;
    // Records count ports from 0. Where that names no link of ours, each gets the whole adapter's figures.
    const auto number =
        links.size() > 1 ? parse_number(is_a ? link.a.port : link.b.value().port) : std::nullopt;
    const api::PccFigures* own = number ? nullptr : &summary;
    for (const api::PccPort& port : summary.ports) {
      if (number == port.port + 1) own = &port;
    }
    const bool congested = own && own->cnps != 0;
    const std::string text =
        fmt::format("PCC records of {} over {:.3g} s show {}{}", device.name, summary.duration_s,
                    own ? findings_text(*own) : "no event on this port",
                    congested ? "; that is traffic, not damage" : "");
    annotations.push_back(
        {link.id, {congested ? Reason::congested : Reason::pcc, text, is_a ? End{0} : End{1}}});
  }
  return annotations;
}

}  // namespace fabscope::query
