#include "query/parameters.h"
#include "query/slurm/exports.h"

namespace fabscope::query {

template <>
std::vector<Route> routes_of<Feature::slurm>() {
  constexpr std::string_view kHosts = "Only these hosts, as a Slurm host list";
  return {
      {.path = "export/slurm",
       .summary = "The compute fabric as Slurm's topology.conf or topology.yaml",
       .parameters = {"hosts", "compute", "at"},
       .handler = handler<slurm::topology, Format::tree, Format::block, Format::yaml>(),
       .command = "export slurm",
       .upload = "diff",
       .descriptions = {{"hosts", kHosts},
                        {"compute",
                         "A switch or a source of each subnet that carries jobs, separated by commas"},
                        {"diff", "The topology.conf in use: list what would change in it"}}},
      {.path = "export/drain",
       .summary = "The hosts that should take no new job, and why",
       .parameters = {"hosts", "status", "at"},
       .handler = handler<slurm::drain, Format::table, Format::scontrol, Format::hosts, Format::csv>(),
       .command = "export drain",
       .descriptions = {{"hosts", kHosts},
                        {"status",
                         "The statuses of a link that drain its host; failed,flapping,degraded by default"}}},
  };
}

}  // namespace fabscope::query
