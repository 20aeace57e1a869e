#include "graph/shared_constants.hpp"

#include <cstring>
#include <map>
#include <mutex>

#include "base/checksum.hpp"

namespace convoy::detail {

std::shared_ptr<void> shared_constant(std::shared_ptr<void> made, size_t bytes) {
  if (bytes == 0) return made;
  const std::span contents(static_cast<const std::byte*>(made.get()), bytes);
  const std::pair key(bytes, extend_checksum(0, contents));

  static std::mutex mutex;
  static std::map<std::pair<size_t, uint32_t>, std::weak_ptr<void>> known;
  const std::scoped_lock lock(mutex);
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  const auto [entry, is_new] = known.try_emplace(key, made);
  std::shared_ptr<void> earlier = is_new ? nullptr : entry->second.lock();
  return earlier && std::memcmp(earlier.get(), made.get(), bytes) == 0 ? earlier : made;
}

Tensor shared_constant(const Tensor& made) {
  const TensorData& data = data_of(made);
  if (data.device != Device::cpu()) return made;
  return tensor_with({data.type, data.device, shared_constant(data.memory, data.type.bytes())});
}

}  // namespace convoy::detail
