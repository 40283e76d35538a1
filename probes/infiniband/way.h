#pragma once

#include <memory>

#include "probes/infiniband/pipeline.h"
#include "probes/infiniband/probe.h"
#include "probes/infiniband/survey.h"

namespace fabscope::infiniband {

// An open local port.
struct Way {
  Way(std::unique_ptr<Transport> opened, const Options& options);

  // These three queue a request. `done` gets the outcome and the reply.
  void smp(const Node& node, const Mad& request, decltype(Request::done) done, Duration patience = {});
  void counter_query(const Node& node, std::uint8_t port, const Mad& request, decltype(Request::done) done);
  // Without patience it is a trial, and silence is not held against the node.
  void vendor_query(const Node& node, std::uint8_t port, const Mad& request, decltype(Request::done) done,
                    Duration patience = {});
  // Sends one SMP and waits.
  std::pair<Outcome, Mad> call(const Mad& request, const Address& address = {}, bool is_brief = false);

  std::unique_ptr<Transport> transport;
  Pipelines pipelines;
  std::uint64_t m_key;
  Duration deadline = Duration::max();  // by the transport's clock; SMPs that are not sent by then never are
};

}  // namespace fabscope::infiniband
