#include "probes/nvidia_smi/nvlink.h"

namespace fabscope::nvidia_smi {

bool is_nvlink_output(std::string_view) { return false; }
Reading read_nvlink_output(std::string_view, const std::string&) { return {}; }

}  // namespace fabscope::nvidia_smi
