#include "data/principal_components.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "data/pictures/pixels.hpp"
#include "data/reading.hpp"
#include "graph/philox.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {
namespace {

using Row = std::vector<double>;

double dot(const Row& a, const Row& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

void rotate_pair(Row& a, Row& b, double angle) {
  const double cosine = std::cos(angle), sine = std::sin(angle);
  for (size_t k = 0; k < a.size(); ++k)
    a[k] = cosine * a[k] + sine * std::exchange(b[k], cosine * b[k] - sine * a[k]);
}

/// Jacobi's method: turns pairs of directions until the covariance links none.
std::vector<Component> eigenvectors_of(const Row& covariance, size_t size) {
  std::vector<Component> found(size, {0, Row(size)});
  // The covariance times each direction.
  std::vector<Row> images;
  double total = 0;
  for (size_t i = 0; i < size; ++i) {
    found[i].direction[i] = 1;
    const auto row = std::span(covariance).subspan(i * size, size);
    total += images.emplace_back(row.begin(), row.end())[i];
  }
  for (bool has_turned = true; std::exchange(has_turned, false);) {
    for (size_t i = 0; i < size; ++i) {
      for (size_t j = 0; j < i; ++j) {
        Row &one = found[i].direction, &other = found[j].direction;
        const double link = dot(one, images[j]);
        if (!(std::abs(link) > 1e-10 * total)) continue;
        const double angle =
            std::atan(2 * link / (dot(one, images[i]) - dot(other, images[j]))) / 2;
        rotate_pair(one, other, angle);
        rotate_pair(images[i], images[j], angle);
        has_turned = true;
      }
    }
  }
  for (size_t i = 0; i < size; ++i)
    found[i].variance = std::max(dot(found[i].direction, images[i]), 0.0);
  std::ranges::stable_sort(found, std::greater(), &Component::variance);
  return found;
}

}  // namespace

std::vector<Component> principal_components(const Tensor& rows) {
  const Tensor exact = rows.to(DType::f64);
  const Tensor centred = exact - mean_rows(exact);
  const Tensor covariance = matmul(transpose(centred), centred) / static_cast<double>(rows.dim(0));
  return eigenvectors_of(covariance.to_values<double>(), rows.dim(1));
}

std::vector<Component> principal_components(const Preprocessing& input, const PictureSet& pictures,
                                            Size2 window) {
  constexpr int64_t most_pictures = 256, windows = 1 << 14;
  const Shape shape{1, input.channels, window[0], window[1]};
  const int64_t values = input.channels * window[0] * window[1];
  const int64_t count = std::min(pictures.count(), most_pictures);
  const int64_t each = windows / count;
  const Tensor sample = allocate_tensor(
      {DType::f32, {count * each, input.channels, window[0], window[1]}}, Device::cpu());
  for_each_in_parallel(count, [&](int64_t i) {
    const Tensor picture = with_depth(
        input.frame(pictures, permuted(i, pictures.count(), Draws{}.words(0))), DType::f32);
    for (int64_t k = i * each; k < (i + 1) * each; ++k) {
      Size2 corner{};
      for (int axis = 0; axis < 2; ++axis) {
        const int64_t slack = std::max<int64_t>(picture.dim(2 + axis) - window.at(axis), 0);
        corner.at(axis) = below(Draws{1}.words(k).at(axis), slack + 1);
      }
      cut_into(view_of(sample, k * values, shape), picture, corner);
    }
  });
  return principal_components(flatten(input.normalizer(Device::cpu())(sample)));
}

}  // namespace convoy::detail
