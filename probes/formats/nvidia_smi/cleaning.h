#pragma once

#include <string>
#include <string_view>

// Takes off what job launchers add to nvidia-smi's output. Lines keep their numbers.

namespace fabscope::nvidia_smi {

// pdsh and clush start each line with "HOST:", and `srun -l` with "TASK:".
bool has_labels(std::string_view text);
// Throws Error if there are several.
std::string without_label(std::string_view text);

}  // namespace fabscope::nvidia_smi
