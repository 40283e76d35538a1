#include "probes/infiniband/way.h"

namespace fabscope::infiniband {

Way::Way(std::unique_ptr<Transport> opened, const Options& options)
    : transport(std::move(opened)),
      pipelines{{*transport, {options.smp_window, options.per_node, options.timeout, options.retries}},
                {*transport, {options.counter_window, options.per_node, options.timeout, options.retries}}},
      m_key(options.m_key) {}

void Way::smp(const Node& node, const Mad& request, decltype(Request::done) done, Duration patience) {
  pipelines.smps.add(
      {.node = node.index,
       .make = [this,
                request] { return transport->now() < deadline ? std::optional(request) : std::nullopt; },
       .done = std::move(done),
       .patience = patience});
}

// Numbered by LID, since a redirect is remembered by that number and an adapter's ports each have their own.
void Way::counter_query(const Node& node, std::uint8_t port, const Mad& request,
                        decltype(Request::done) done) {
  const std::uint16_t lid = node.ports[node.managing_port(port)].info->lid;
  pipelines.counters.add({.node = lid,
                          .address = general_address(lid),
                          .make = [request] { return request; },
                          .done = std::move(done)});
}

// Among the SMPs, since the node's processor answers both.
void Way::vendor_query(const Node& node, std::uint8_t port, const Mad& request, decltype(Request::done) done,
                       Duration patience) {
  const bool is_trial = patience == Duration{0};
  pipelines.smps.add(
      {.node = node.index,
       .address = general_address(node.ports[node.managing_port(port)].info->lid),
       .make = [this,
                request] { return transport->now() < deadline ? std::optional(request) : std::nullopt; },
       .done = std::move(done),
       .to_neighbour = is_trial,
       .is_brief = is_trial,
       .patience = patience});
}

std::pair<Outcome, Mad> Way::call(const Mad& request, const Address& address, bool is_brief) {
  std::pair<Outcome, Mad> result;
  pipelines.smps.add({.address = address,
                      .make = [&] { return request; },
                      .done =
                          [&](Outcome outcome, const Mad& reply) {
                            result = {outcome, reply};
                          },
                      .to_neighbour = true,
                      .is_brief = is_brief});
  pipelines.run({}, "");
  return result;
}

}  // namespace fabscope::infiniband
