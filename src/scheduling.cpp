#include "src/scheduling.h"

#include <sched.h>

namespace fabscope {

void schedule_as_batch() {
  const sched_param no_priority{};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &no_priority);
}

}  // namespace fabscope
