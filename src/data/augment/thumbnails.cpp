#include "data/augment/thumbnails.hpp"

#include <algorithm>
#include <cmath>

#include "convoy/ops.hpp"
#include "data/reading.hpp"

namespace convoy::detail {

std::vector<int64_t> distinct_samples(const SurveyedSamples& samples) {
  std::vector<std::pair<uint64_t, int64_t>> keyed;
  keyed.reserve(samples.count());
  for (int64_t i = 0; i < samples.count(); ++i) keyed.emplace_back(samples.facts[i].digest, i);
  std::ranges::sort(keyed);
  std::vector<int64_t> order;
  for (size_t k = 0; k < keyed.size(); ++k) {
    if (k == 0 || keyed[k].first != keyed[k - 1].first) order.push_back(keyed[k].second);
  }
  return order;
}

Tensor close_up(const Tensor& picture, int64_t side) {
  const auto [height, width] = size_of(picture);
  if (side >= std::max(height, width)) return picture;
  const Size2 size{std::min(side, height), std::min(side, width)};
  return cut_out(picture, {{(height - size[0]) / 2, (width - size[1]) / 2}, size});
}

Tensor thumbnails_of(const PictureSet& pictures, const std::vector<int64_t>& chosen,
                     const Preprocessing& preprocessing, Size2 size, int64_t shown) {
  // Hundreds of bands would take gigabytes, and show little more than these.
  const int64_t bands = std::min<int64_t>(preprocessing.channels, 16);
  Tensors thumbnails(chosen.size());
  for_each_in_parallel(std::ssize(chosen), [&](int64_t k) {
    const Tensor picture = some_channels(close_up(preprocessing.frame(pictures, chosen[k]), shown),
                                         bands, preprocessing.channels / bands);
    thumbnails[k] = with_depth(fit_to_frame(picture, size, Fit::stretch), DType::f32);
  });
  return stack_pictures(thumbnails);
}

Tensor standardized(const Tensor& pictures) {
  const Tensor centred = pictures - mean(pictures).item();
  return centred / (std::sqrt(mean(centred * centred).item()) + 1e-12);
}

}  // namespace convoy::detail
