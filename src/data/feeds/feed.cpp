#include "data/feeds/feed.hpp"

#include "data/pictures/pixels.hpp"
#include "data/reading.hpp"
#include "graph/trace.hpp"

namespace convoy::detail {

Tensor Feed::trace_indices(int64_t samples_in_a_read) {
  const auto [first, count] = sampler_.own();
  Trace::current()->set_share({first * samples_in_a_read, count * samples_in_a_read});
  return sampler_.trace_indices(device_);
}

int64_t PictureColumn::bytes(int64_t samples) const {
  int64_t pixels = sizes.empty() ? samples * size[0] * size[1] : 0;
  for (const auto& [height, width] : sizes) pixels += height * width;
  return pixels * channels * bytes_of(depth);
}

Tensor PictureColumn::read_all(int64_t samples) const {
  if (array.defined()) return array;
  Tensor all = allocate_tensor({depth, {samples, channels, size[0], size[1]}}, Device::cpu());
  for_each_in_parallel(samples, [&](int64_t i) {
    cut_into(picture_at(all, i), with_depth(read(i), depth), {0, 0});
  });
  return all;
}

int64_t PictureSource::bytes() const {
  return inputs.bytes(samples) + (paired ? paired->bytes(samples) : 0);
}

}  // namespace convoy::detail
