// The threads that the CPU's back end lends to other work on the host.
#pragma once

#include <cstdint>
#include <functional>

namespace convoy::detail {

/// How many threads work on the host may use, whichever device computes.
int host_threads();
/// Changes that number, unless the user has chosen one. `processes` share a container's quota.
void suggest_host_threads(int count, int processes);
/// Calls `body` for 0 to `count` on those threads. `cost` is about the operations in each call.
void for_each_on_host(int64_t count, int64_t cost, const std::function<void(int64_t)>& body);
/// Calls `work`, and keeps those threads at hand between its loops. Meanwhile, another library's
/// use of OpenMP gets one thread.
void keep_host_threads(const std::function<void()>& work);

}  // namespace convoy::detail
