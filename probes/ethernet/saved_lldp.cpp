#include "probes/ethernet/saved_lldp.h"

namespace fabscope::ethernet {

bool is_lldp_output(std::string_view) { return false; }
Reading read_lldp_output(std::string_view, const std::string&) { return {}; }

}  // namespace fabscope::ethernet
