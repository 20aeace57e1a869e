// A forked child has none of its parent's threads, but libgomp would wait for them for ever. So
// they are ended before each fork, and both sides start new ones when they next need them.
#pragma once

namespace convoy::detail::cpu {

/// Whether the calling thread may have come through a fork that Convoy was loaded too late to
/// prepare for. It must then work alone.
bool may_have_lost_threads();

}  // namespace convoy::detail::cpu
