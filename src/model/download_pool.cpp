#include "model/download_pool.hpp"

#include <mutex>

#include "graph/backend.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {

struct DownloadPool::Buffers {
  using Memory = std::shared_ptr<void>;

  /// Null unless one of that size is free, or worth making.
  Memory take(int64_t wanted, Device device) {
    constexpr int64_t least_bytes = 1 << 20, most_buffers = 4;
    const std::scoped_lock lock(mutex);
    const bool recurs = std::exchange(bytes, wanted) == wanted;
    if (!recurs) idle.clear();
    if (!recurs || wanted < least_bytes || out == most_buffers) return nullptr;
    if (idle.empty()) idle.push_back(backend_of(device).allocate_pinned(wanted));
    ++out;
    Memory memory = std::move(idle.back());
    idle.pop_back();
    return memory;
  }

  void give_back(const Memory& memory, int64_t size) {
    const std::scoped_lock lock(mutex);
    --out;
    if (size == bytes) idle.push_back(memory);
  }

  std::mutex mutex;
  std::vector<Memory> idle;
  int64_t bytes = 0, out = 0;
};

DownloadPool::DownloadPool() : buffers_(std::make_shared<Buffers>()) {}

Tensor DownloadPool::download(const Tensor& tensor) const {
  const Device device = tensor.device();
  const int64_t bytes = type_of(tensor).bytes();
  const Buffers::Memory pinned = device == Device::cpu() ? nullptr : buffers_->take(bytes, device);
  if (!pinned) return tensor.to(Device::cpu());
  const Buffers::Memory lent(pinned.get(), [buffers = buffers_, pinned, bytes](void*) {
    buffers->give_back(pinned, bytes);
  });
  backend_of(device).download(lent.get(), address_of(tensor), bytes);
  return tensor_with({type_of(tensor), Device::cpu(), lent});
}

}  // namespace convoy::detail
