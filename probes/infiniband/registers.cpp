#include "probes/infiniband/registers.h"

#include <algorithm>
#include <deque>
#include <map>

#include "probes/modules/eeprom.h"

namespace fabscope::infiniband {
namespace {

// Which InfiniBand port a local port is; which module and lanes it has; that module's memory.
constexpr std::uint16_t kPlib = 0x500a;
constexpr std::uint16_t kPmlp = 0x5002;
constexpr std::uint16_t kMcia = 0x9014;
constexpr std::size_t kMciaHeader = 16;
constexpr std::uint8_t kEepromAddress = 0x50;
constexpr std::uint8_t kNotConnected = 3;
constexpr Duration kSlowBus = std::chrono::seconds{1};

struct Job {
  ModuleQuery* query = nullptr;
  std::uint8_t module = 0;
  std::uint8_t slot = 0;
  std::vector<std::size_t> lanes;
  modules::Eeprom eeprom;
  std::size_t awaited = 0;

  const Node& node() const { return *query->at.node; }
  // What answers at one LID.
  std::pair<const Node*, std::uint8_t> agent() const {
    return {&node(), node().managing_port(query->at.number)};
  }
  bool goes_on() const { return query->why_not.empty() && !query->found; }
};

// Each step is queued for all ports, and run before the next.
class Reader {
 public:
  Reader(Way& way, const std::vector<ModuleQuery*>& queries, const SweepControl& control)
      : way_(way), control_(control) {
    for (ModuleQuery* query : queries) jobs_.push_back({query});
  }

  void run() {
    step(&Reader::try_vendor_class);
    step(&Reader::guess_local_port);
    step(&Reader::search_local_ports);
    step(&Reader::map_lanes);
    step(&Reader::identify);
    step(&Reader::read_rest);
    step(&Reader::decode);
  }

 private:
  void step(void (Reader::*queue)(Job&)) {
    for (Job& job : jobs_) {
      if (job.goes_on() && !control_.stop.stop_requested()) (this->*queue)(job);
    }
    way_.pipelines.run(control_, "reading cables");
  }

  // Calls take(the register), or else with `needed` gives the job up.
  template <class Take>
  void ask(Job& job, std::uint16_t id, const Register& index, std::size_t size, bool needed, Take take) {
    const auto done = [&job, needed, take](Outcome outcome, const Mad& reply) {
      const auto contents = outcome == Outcome::answered ? decode_register(reply) : std::nullopt;
      if (contents) return take(*contents);
      const bool is_refusal = outcome == Outcome::answered || outcome == Outcome::refused;
      if (needed || !is_refusal)
        job.query->why_not = is_refusal ? "its firmware refused the query" : outcome_text(outcome);
    };
    const std::uint8_t port = job.query->at.number;
    if (by_vendor_class_[job.agent()])
      return way_.vendor_query(job.node(), port, vendor_register_request(id, index), done, kSlowBus);
    way_.smp(job.node(), register_request(job.node().route_to(port), way_.m_key, id, index, size), done,
             kSlowBus);
  }

  // It goes by LID, and counters that were read show that the LID is this node's. SMPs are the other way.
  void try_vendor_class(Job& job) {
    const Node& node = job.node();
    if (node.info.vendor != kNvidia) job.query->why_not = "only NVIDIA's way to read it is known";
    const auto is_counted = [](const NodePort& port) { return !port.counters.empty(); };
    const bool has_lid =
        node.is_switch() ? std::ranges::any_of(node.ports, is_counted) : is_counted(job.query->at.port());
    if (!job.goes_on() || !has_lid || !node.ports[job.agent().second].info->has_vendor_class ||
        !by_vendor_class_.try_emplace(job.agent(), false).second)
      return;
    way_.vendor_query(node, job.query->at.number, vendor_register_request(kPmlp, {0, 1}),
                      [this, &job](Outcome outcome, const Mad&) {
                        by_vendor_class_[job.agent()] = outcome == Outcome::answered;
                      });
  }

  void ask_plib(Job& job, std::uint8_t local_port) {
    ask(job, kPlib, {0, local_port}, 16, false, [this, &job, local_port](const Register& plib) {
      local_ports_.try_emplace({&job.node(), plib[3]}, local_port);
    });
  }

  void guess_local_port(Job& job) {
    if (job.node().is_switch()) ask_plib(job, job.query->at.number);
  }

  void search_local_ports(Job& job) {
    const Node& node = job.node();
    if (!node.is_switch() || local_ports_.contains({&node, job.query->at.number}) ||
        !searched_.insert(&node).second)
      return;
    for (std::size_t port = 1; port <= std::min<std::size_t>(2 * node.ports.size(), UINT8_MAX); ++port)
      ask_plib(job, static_cast<std::uint8_t>(port));
  }

  void map_lanes(Job& job) {
    const auto local = local_ports_.find({&job.node(), job.query->at.number});
    if (job.node().is_switch() && local == local_ports_.end()) {
      job.query->why_not = "the switch does not say which cage it is";
      return;
    }
    ask(job, kPmlp, {0, job.node().is_switch() ? local->second : job.query->at.number}, 36, true,
        [&job](const Register& pmlp) {
          const bool rx_apart = (pmlp[0] & 0x80) != 0;
          job.module = pmlp[7];
          job.slot = pmlp[6] & 0x0f;
          for (std::size_t lane = 0; lane < std::min<std::size_t>(pmlp[3], 8); ++lane)
            job.lanes.push_back(pmlp.at(4 + 4 * lane + (rx_apart ? 0 : 1)) & 0x0f);
          if (job.lanes.empty()) job.query->why_not = "it has no cage";
        });
  }

  void read_range(Job& job, modules::Range range) {
    Register index{0, job.module,  static_cast<std::uint8_t>(job.slot << 4), 0, kEepromAddress, range.page,
                   0, range.offset};
    index[11] = range.size;
    ++job.awaited;
    ask(job, kMcia, index, index.size(), true, [&job, range](const Register& mcia) {
      if (mcia[3] == kNotConnected) {
        job.query->found = Module{.medium = Medium::none};
      } else if (mcia[3] != 0) {
        job.query->why_not = "the module does not answer";
      } else {
        std::copy_n(mcia.begin() + kMciaHeader, range.size, job.eeprom[range.page].begin() + range.offset);
        --job.awaited;
      }
    });
  }

  // A step whose requests were never sent has left its job as it was.
  void identify(Job& job) {
    if (!job.lanes.empty()) read_range(job, modules::kIdentifier);
  }

  void read_rest(Job& job) {
    if (job.eeprom.empty()) return;
    const std::vector<modules::Range> ranges = modules::ranges_to_read(job.eeprom);
    if (ranges.empty()) job.query->why_not = "it is of an unknown kind";
    for (const modules::Range range : ranges) read_range(job, range);
  }

  void decode(Job& job) {
    if (job.awaited == 0 && !job.eeprom.empty())
      job.query->found = modules::decode_eeprom(job.eeprom, job.lanes);
  }

  Way& way_;
  const SweepControl& control_;
  std::deque<Job> jobs_;
  std::map<std::pair<const Node*, std::uint8_t>, std::uint8_t> local_ports_;  // by InfiniBand port
  std::set<const Node*> searched_;
  std::map<std::pair<const Node*, std::uint8_t>, bool> by_vendor_class_;
};

}  // namespace

void read_modules(Way& way, const std::vector<ModuleQuery*>& queries, const SweepControl& control) {
  Reader(way, queries, control).run();
}

}  // namespace fabscope::infiniband
