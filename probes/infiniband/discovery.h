#pragma once

#include <cstdint>

#include "probes/infiniband/pipeline.h"
#include "probes/infiniband/survey.h"

namespace fabscope::infiniband {

struct Origin {
  enum class Result { discovered, already_covered, port_down, zero_guid, no_answer };

  Result result = Result::no_answer;
  NodeInfo info;
  bool activated = false;  // by a subnet manager; else no counters can be read
};

// Walks one subnet by directed routes from a local port, and adds its nodes to the survey. A node's
// counters are read while the walk goes on. Of the nodes in `known`, which may be null, it asks only those
// that have changed.
Origin discover(Pipelines& pipelines, Survey& survey, int subnet, std::uint64_t m_key,
                const SweepControl& control, Survey* known);

inline constexpr const char* kNeighbour = "the node behind";
void report_unread(Survey& survey, Outcome outcome, const Node& node, std::size_t port, const char* what);

// Counter replies carry no GUID, so a LID that moved during the sweep would give another port's
// numbers. This reads the LIDs again and drops the counters of those that differ.
void confirm_lids(Pipelines& pipelines, Survey& survey, int subnet, std::uint64_t m_key,
                  const SweepControl& control, const std::function<bool(const Node&)>& wanted = {});

}  // namespace fabscope::infiniband
