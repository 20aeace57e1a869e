// Reading many pictures on several threads, in their order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>
#include "convoy/error.hpp"
#include "data/pictures/pixels.hpp"
#include "graph/host_threads.hpp"

namespace convoy::detail {

/// Calls `work(index)` for each index below `count`, on the host's threads, for work of uneven
/// length such as decoding. If calls throw, the caller gets the error of the lowest index, so the
/// outcome does not depend on the number of threads.
CONVOY_EXPORT void for_each_in_parallel(int64_t count, const std::function<void(int64_t)>& work);

// Reading many pictures in their order, a few at a time.

/// Told why a sample is left out. Without one, an unreadable sample is an error.
using OnUnreadable = std::function<void(const std::string& reason)>;

template <class T>
struct Numbered {
  int64_t index;
  T value;
};

/// `read(index)` for `count` indices from `first` on, on the host's threads.
template <class Read>
auto read_range(int64_t first, int64_t count, const Read& read, const OnUnreadable& skip) {
  using Value = decltype(read(first));
  std::vector<std::optional<Value>> values(count);
  std::vector<std::string> reasons(count);
  for_each_in_parallel(count, [&](int64_t i) {
    try {
      values[i] = read(first + i);
    } catch (const Error& error) {
      if (!skip) throw;
      reasons[i] = error.what();
    }
  });
  std::vector<Numbered<Value>> readable;
  for (int64_t i = 0; i < count; ++i) {
    if (auto& value = values[i]) {
      readable.push_back({first + i, std::move(*value)});
    } else {
      skip(reasons[i]);
    }
  }
  return readable;
}

/// Reads values that have `pixels`, and visits them in groups that have just over `group_pixels`.
/// So small pictures come many at a time and large ones alone, whatever the number of threads.
template <class Read, class Visit>
void read_in_groups(int64_t count, int64_t group_pixels, const Read& read, const OnUnreadable& skip,
                    const Visit& visit) {
  std::vector<Numbered<decltype(read(count))>> group;
  int64_t pixels = 0;
  const int64_t at_once = host_threads();
  for (int64_t first = 0; first < count; first += at_once) {
    for (auto& item : read_range(first, std::min(at_once, count - first), read, skip)) {
      const auto [height, width] = size_of(item.value.pixels);
      pixels += height * width;
      group.push_back(std::move(item));
      if (pixels < group_pixels) continue;
      visit(std::exchange(group, {}));
      pixels = 0;
    }
  }
  if (!group.empty()) visit(group);
}

}  // namespace convoy::detail
