#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>
#include <string>

namespace convoy::detail {

/// Keeps the entries that were used most recently.
template <class Entry>
class RecentCache {
 public:
  explicit RecentCache(size_t capacity) : capacity_(capacity) {}

  /// Makes one entry at a time, since tracing may create a module's weights.
  template <class Make>
  std::shared_ptr<Entry> find_or_make(const std::string& key, const Make& make) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Keyed::first);
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      entries_.emplace_front(key, make());
      if (entries_.size() > capacity_) entries_.pop_back();
    }
    return entries_.front().second;
  }

 private:
  using Keyed = std::pair<std::string, std::shared_ptr<Entry>>;
  size_t capacity_;
  std::mutex mutex_;
  std::list<Keyed> entries_;
};

}  // namespace convoy::detail
