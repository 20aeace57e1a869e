#pragma once

#include <cstdint>
#include <functional>

namespace convoy::detail {

/// Calls `work(index)` for each index below `count`, on the host's threads, for work of uneven
/// length such as decoding. If calls throw, the caller gets the error of the lowest index, so the
/// outcome does not depend on the number of threads.
void for_each_in_parallel(int64_t count, const std::function<void(int64_t)>& work);

}  // namespace convoy::detail
