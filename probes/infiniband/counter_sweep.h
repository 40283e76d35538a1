#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "probes/infiniband/pipeline.h"
#include "probes/infiniband/survey.h"

namespace fabscope::infiniband {

// Reads the counters of the ports with signal in one subnet. These queries go by LID, so a port that has
// none of its own is marked unread.
class CounterSweep {
 public:
  CounterSweep(Pipeline& pipeline, Survey& survey, int subnet)
      : pipeline_(pipeline), survey_(survey), subnet_(subnet) {}

  // Queues the queries for the ports under `managing`, whose states must have been read.
  void add(Node& node, std::uint8_t managing);
  // Call it once the pipeline has run: only then are all LIDs known.
  void drop_shared_lids();

 private:
  // What answers at one LID: a switch, or one port of an adapter.
  struct Agent {
    std::size_t index = 0;
    Node* node = nullptr;
    std::uint8_t managing = 0;
    std::uint16_t lid = 0;
    std::vector<std::uint8_t> ports;
    CounterSupport support;
    bool reported = false;
    bool errors_stand = false;  // its ports' narrow counters are as they were last read
    bool is_wide_only = false;  // they are not needed
  };

  void ask(Agent& agent, Attribute attribute, std::uint8_t port, decltype(Request::done) done);
  void report(Agent& agent, std::string_view code, std::string_view why);
  void give_up(Agent& agent, std::string_view code, std::string_view why);
  void read_support(Agent& agent);
  void read_sums(Agent& agent);
  void read_port(Agent& agent, std::size_t position);

  Pipeline& pipeline_;
  Survey& survey_;
  int subnet_;
  std::deque<Agent> agents_;
};

// For a subnet where no counter query can be sent at all.
void mark_counters_unread(Survey& survey, int subnet);

}  // namespace fabscope::infiniband
