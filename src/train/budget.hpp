// How much training fits in a given time. It is reckoned from the network's work and the kind of
// device, and never timed, so that the same command always takes the same steps.
#pragma once

#include "tasks/task.hpp"

namespace convoy::detail {

/// Gives the draft the steps that its `time` affords, unless its length was asked. `network` is the
/// one that it will train.
void spend_time(Draft& draft, Network& network, Device device);

/// The same for a run whose backbone is the default one. Where they were not asked, it also chooses
/// the time, the size and the batch, and takes no more steps than do any good.
void plan_default_backbone(Draft& draft, Network& network, Device device);

}  // namespace convoy::detail
