#pragma once

#include <string>
#include <string_view>

// Takes off what terminals, tickets and job launchers add to nvidia-smi's output. Lines keep their numbers.

namespace fabscope::nvidia_smi {

// Without colour codes and non-breaking spaces.
std::string plain(std::string_view text);

// pdsh and clush start each line with "HOST:", and `srun -l` with "TASK:".
bool has_labels(std::string_view text);
// Throws Error if there are several.
std::string without_label(std::string_view text);

}  // namespace fabscope::nvidia_smi
