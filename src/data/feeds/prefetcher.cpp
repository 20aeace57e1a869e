#include "data/feeds/prefetcher.hpp"

#include "graph/host_threads.hpp"

namespace convoy::detail {

Prefetcher::Prefetcher(int64_t first_step, int64_t parts, Work work)
    : parts_(parts),
      work_(std::move(work)),
      next_step_(first_step),
      next_part_(first_step * parts) {
  for (int i = 0; i < host_threads(); ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { work_until_stopped(stop); });
  }
}

void Prefetcher::work_until_stopped(const std::stop_token& stop) {
  const auto has_room = [&] { return next_part_ / parts_ < next_step_ + slots; };
  std::unique_lock lock(mutex_);
  while (freed_.wait(lock, stop, has_room) && !stop.stop_requested()) {
    const int64_t step = next_part_ / parts_;
    const int64_t part = next_part_++ % parts_;
    lock.unlock();
    std::exception_ptr error;
    try {
      work_(step, part);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    Slot& slot = slots_.at(step % slots);
    if (error) slot.error = error;
    if (++slot.done == parts_) filled_.notify_one();
  }
}

void Prefetcher::take(const std::function<void(int64_t)>& use) {
  const int64_t index = next_step_ % slots;
  Slot& slot = slots_.at(index);
  std::unique_lock lock(mutex_);
  filled_.wait(lock, [&] { return slot.done == parts_; });
  if (slot.error) std::rethrow_exception(slot.error);
  lock.unlock();
  use(index);
  lock.lock();
  slot = {};
  ++next_step_;
  freed_.notify_all();
}

}  // namespace convoy::detail
