#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/connectivity.h"
#include "graph/snapshot.h"

// Which hosts are cut off. Incidents, `impact`, `fit` and `export drain` all go by this.
namespace fabscope {

// A switch or a router.
struct Relay {
  std::string_view id;
  std::size_t working_cables = 0;  // to hosts
};

struct Trunk {
  Edge ends;
  bool works = false;
};

inline constexpr std::size_t kMainPart = std::numeric_limits<std::size_t>::max();

// For each relay, the number of its island, or kMainPart. Of the parts into which broken trunks split a
// subnet, the main one has the most working cables. Of equals it has the most relays, and then the lowest id.
std::vector<std::size_t> islands_of(const std::vector<Relay>& relays, const std::vector<Trunk>& trunks);

// Of the speeds of a host's Ethernet cables, the one that gives it most in all, and of equals the fastest.
double job_gbps(const std::vector<double>& cables);

// Hosts' cables, and whether each leads into the main part of its subnet.
class Lifelines {
 public:
  // `gbps` is the rate that the cable should have.
  void add(std::string_view host, Fabric fabric, bool reaches, std::optional<double> gbps);

  // Whether such a cable of the host is of the network that its jobs use. That is its InfiniBand, or else its
  // Ethernet of `job_gbps`. Any other is for management or storage, and neither saves it nor cuts it off.
  bool carries_jobs(std::string_view host, Fabric fabric, std::optional<double> gbps) const;
  bool is_cut_off(std::string_view host) const;

 private:
  struct Cable {
    Fabric fabric;
    bool reaches;
    std::optional<double> gbps;
  };
  static bool is_for_jobs(const Cable& cable, const std::vector<Cable>& all);

  std::unordered_map<std::string_view, std::vector<Cable>> hosts_;
};

}  // namespace fabscope
