#pragma once

#include <memory>

#include "convoy/tensor.hpp"

namespace convoy::detail {

/// Brings results to the host. Large ones of a size that recurs land in pinned memory, which is
/// used again once they are let go: fresh pages would cost a video more than its network does.
class DownloadPool {
 public:
  DownloadPool();

  /// The tensor has the native layout. Threads may call it at the same time.
  [[nodiscard]] Tensor download(const Tensor& tensor) const;

 private:
  struct Buffers;
  /// The tensors that are out keep it too.
  std::shared_ptr<Buffers> buffers_;
};

}  // namespace convoy::detail
