#pragma once

#include "api/answer.h"

namespace fabscope::api {

// What `fabscope congestion --from` prints.

struct RoundTrips {
  Count samples = 0;
  Number min;
  Number p50;
  Number p90;
  Number p99;
  Number max;
};
DESCRIBE(RoundTrips, (), (samples, min, p50, p90, p99, max))

// In the order of the records' subtypes.
WORDS(NackCause, unspecified, receiver_not_ready, out_of_sequence, duplicate_read, unknown)
struct PccFigures {
  Count bytes = 0;
  Count packets = 0;
  Count acks = 0;
  Count nacks = 0;
  Count cnps = 0;
  Number bytes_per_s;
  Number cnps_per_s;
  Number nacks_per_s;
  Number cnps_per_packet;
  Number nacks_per_packet;
  std::map<NackCause, Count> nacks_by_cause;
  std::optional<RoundTrips> rtt_us;
};
DESCRIBE(PccFigures, (),
         (bytes, packets, acks, nacks, cnps, bytes_per_s, cnps_per_s, nacks_per_s, cnps_per_packet,
          nacks_per_packet, nacks_by_cause, rtt_us))

struct PccPort : PccFigures {
  Count port = 0;
};
DESCRIBE(PccPort, (PccFigures), (port))

struct PccPlane : PccPort {
  Count plane = 0;
};
DESCRIBE(PccPlane, (PccPort), (plane))

struct PccFlow : PccFigures {
  Count qp = 0;
  Count flow_tag = 0;
};
DESCRIBE(PccFlow, (PccFigures), (qp, flow_tag))

// The members that can be left out are each of some types only.
struct PccRecord {
  Count type = 0;
  Count subtype = 0;
  Count port = 0;
  Count plane = 0;
  Count qp = 0;
  Count flow_tag = 0;
  Count ttl = 0;
  Count flags = 0;
  Count serial = 0;
  Count time_ns = 0;
  Omitted<Count> first_time_ns;
  Omitted<Count> bytes;
  Omitted<Count> packets;
  Omitted<Count> first_serial;
  Omitted<Count> events;
  Omitted<Count> rtt_ns;
  Omitted<Count> send_plane;
  Omitted<Count> request_received_ns;
  Omitted<Count> response_sent_ns;
  Omitted<std::optional<int>> responder_gbps;
  Omitted<Count> responder_bytes;
  Omitted<Count> version;
  Omitted<std::vector<std::uint32_t>> firmware_data;
};
DESCRIBE(PccRecord, (),
         (type, subtype, port, plane, qp, flow_tag, ttl, flags, serial, time_ns, first_time_ns, bytes,
          packets, first_serial, events, rtt_ns, send_plane, request_received_ns, response_sent_ns,
          responder_gbps, responder_bytes, version, firmware_data))

struct PccSummary : PccFigures {
  std::string device;
  Count records = 0;
  Entries<Count> types;
  Entries<Count> unknown_types;
  double duration_s = 0;
  std::vector<PccRecord> first_records;
  std::vector<PccPort> ports;
  std::vector<PccPlane> planes;
  std::vector<PccFlow> flows;
  Count flow_count = 0;
  Count flows_dropped = 0;
  Omitted<Names> annotated;
};
DESCRIBE(PccSummary, (PccFigures),
         (device, records, types, unknown_types, duration_s, first_records, ports, planes, flows, flow_count,
          flows_dropped, annotated))

}  // namespace fabscope::api
