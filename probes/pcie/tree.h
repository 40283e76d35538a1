#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/snapshot.h"
#include "probes/host/sysroot.h"

// Which PCIe links lie between a host's GPUs and adapters and its processors.

namespace fabscope::pcie {

struct Function {
  std::string address;
  std::string folder;
};

struct Hop {
  Function lower;                 // a GPU, an adapter, or a switch's upstream port
  std::optional<Function> upper;  // a root port or a switch's downstream port, unless the host hides it
};

struct Branch {
  Kind kind = Kind::unknown;  // of the last hop's lower end
  std::vector<Hop> hops;      // from the top down; never empty
};

// A port that faces down and has no link.
struct EmptyPort {
  Function port;
  std::optional<Function> upstream;  // of its switch, unless it is a root port
};

struct Tree {
  // One for each GPU and adapter, in the order of their addresses. Functions that share a link count once.
  std::vector<Branch> branches;
  std::vector<EmptyPort> empty_ports;  // none if there are no branches
};

Tree find_tree(const Sysroot& root);

// Whether a switch is made by the maker of a GPU, and so is part of its card.
bool have_one_maker(const Sysroot& root, const Function& bridge, const Function& gpu);

}  // namespace fabscope::pcie
