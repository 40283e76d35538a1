#pragma once

// Hints to the kernel's scheduler. Threads that start later inherit them, and a refusal does no harm.

namespace fabscope {

// A batch thread keeps its share of the processor, but does not interrupt another when it wakes. So a
// sweep takes its replies in bunches, and an agent does not jolt its host's job.
void schedule_as_batch();

}  // namespace fabscope
