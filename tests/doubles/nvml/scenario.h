#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The host that the fake library describes. fake_nvml.cpp lists the statements.

namespace fake {

struct Board {
  enum Wiring { switches, hidden_switches, mesh, bridges };

  std::string_view name;
  const char* model;
  unsigned gpus, links, megabytes, architecture, version, pcie_generation;
  Wiring wiring;
};

struct FarEnd {
  std::optional<unsigned> gpu;  // else a switch
  std::string address;
  unsigned link = 0;
};

class Scenario {
 public:
  using Words = std::vector<std::string>;

  void load();
  // The last statement that starts with these words. `*` matches any key.
  const Words* find(std::string_view verb, std::initializer_list<std::string> keys = {}) const;
  std::optional<std::uint64_t> number(std::string_view verb, std::initializer_list<std::string> keys = {},
                                      std::size_t position = 0) const;

  std::optional<FarEnd> far_end(unsigned gpu, unsigned link) const;
  bool is_up(unsigned gpu, unsigned link) const;

  Board board{};
  std::string model;

 private:
  std::vector<Words> statements_;
};

std::string gpu_address(unsigned gpu);
// Since boot, so that counters go on rising from one process to the next.
double seconds();

}  // namespace fake
