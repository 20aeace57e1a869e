#include "data/augment/probe.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text.hpp"
#include "convoy/ops.hpp"
#include "data/augment/thumbnails.hpp"
#include "graph/generator.hpp"
#include "graph/trace.hpp"
#include "ops/augment.hpp"

namespace convoy::detail {
namespace {

Tensor mirrored(const Tensor& pictures) {
  const Tensor result = pictures.clone();
  const std::span<float> levels = levels_of<float>(result);
  const int64_t channels = pictures.dim(1);
  const int64_t width = pictures.dim(3);
  for (float* row = levels.data(); row != levels.data() + levels.size(); row += width * channels) {
    for (int64_t x = 0; x < width / 2; ++x)
      std::swap_ranges(row + x * channels, row + (x + 1) * channels,
                       row + (width - 1 - x) * channels);
  }
  return result;
}

/// How much of each picture's edges faces each way, which does not depend on where its object lies.
Tensor edge_directions_of(const Tensor& pictures) {
  constexpr int64_t directions = 16;
  const std::span<float> levels = levels_of<float>(pictures);
  const int64_t channels = pictures.dim(1);
  const auto [height, width] = size_of(pictures);
  std::vector<float> sums(pictures.dim(0) * directions);
  for (int64_t pixel = 0; pixel < pictures.dim(0) * height * width; ++pixel) {
    if (pixel % width == width - 1 || pixel / width % height == height - 1) continue;
    const auto at = [&](int64_t down, int64_t right) {
      return levels[(pixel + down * width + right) * channels + channels / 2];
    };
    const float across = at(0, 1) + at(1, 1) - at(0, 0) - at(1, 0);
    const float down = at(1, 0) + at(1, 1) - at(0, 0) - at(0, 1);
    const int64_t direction =
        std::lround(std::atan2(down, across) / std::numbers::pi * directions / 2 + directions) %
        directions;
    sums[pixel / (height * width) * directions + direction] += across * across + down * down;
  }
  const Tensor energies = Tensor::from_values({pictures.dim(0), directions}, sums);
  return energies / (sum(energies, {1}, true) + 1e-12);
}

}  // namespace

bool names_both_sides(const std::vector<std::string>& classes) {
  const auto is_named = [&](std::string_view side) {
    return std::ranges::any_of(classes, [&](const std::string& name) {
      return lower_case(name).find(side) != std::string::npos;
    });
  };
  return is_named("left") && is_named("right");
}

Augmentation keeping_labels(Augmentation wanted, const SurveyedSamples& train, const Labels& labels,
                            const Preprocessing& preprocessing) {
  constexpr size_t most_samples = 1024;
  const auto classes = std::ssize(labels.names);
  const int64_t each = std::max<int64_t>(512 / classes, 12);
  std::vector<int64_t> room(classes, 0);
  ProbeSamples samples;
  // Of very many classes, some are probed well instead of all badly.
  int64_t open_classes = most_samples / each;
  std::vector<bool> is_met(classes);
  for (const int64_t i : distinct_samples(train)) {
    const int64_t label = labels.indices[i];
    if (!is_met[label] && open_classes-- > 0) room[label] = each;
    is_met[label] = true;
    if (room[label]-- <= 0) continue;
    samples.sources.push_back(i);
    samples.classes.push_back(label);
  }
  const auto [height, width] = preprocessing.size;
  const Size2 size{std::min(height, thumbnail_side), std::min(width, thumbnail_side)};
  const Tensor pictures =
      standardized(thumbnails_of(train.pictures, samples.sources, preprocessing, size));
  samples.features = flatten(pictures);
  const auto confuses = [&](const auto& change) {
    Tensors changed;
    for (int64_t step = 0; step < 4; ++step)
      changed.push_back(flatten(apply_op(change, pictures, make_clock(0, step, Device::cpu()))));
    return confuses_classes(samples, changed);
  };
  if (wanted.flip) {
    const Tensor turned = mirrored(pictures);
    const ProbeSamples edges{edge_directions_of(pictures), samples.classes, samples.sources};
    wanted.flip = !confuses_classes(samples, {flatten(turned)}) &&
                  !confuses_classes(edges, {edge_directions_of(turned)});
  }
  const int64_t shift = (wanted.shift * size[1] + width / 2) / width;
  if (shift > 0 && confuses(ShiftAndFlip{shift})) wanted.shift = 0;
  if (wanted.crop < 1 && confuses(ResizedCrop{wanted.crop})) wanted.crop = 1;
  return wanted;
}

}  // namespace convoy::detail
