#include "data/augment/probe.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include <complex>
#include "base/text.hpp"
#include "convoy/ops.hpp"
#include "data/reading.hpp"
#include "graph/generator.hpp"
#include "graph/philox.hpp"
#include "graph/trace.hpp"
#include "ops/augment.hpp"

namespace convoy::detail {
namespace {

constexpr int64_t thumbnail_side = 32;

/// Different samples, in an order that their contents give: copies would vouch for each other.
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

/// The middle of a picture, of at most this side.
Tensor close_up(const Tensor& picture, int64_t side) {
  const auto [height, width] = size_of(picture);
  if (side >= std::max(height, width)) return picture;
  const Size2 size{std::min(side, height), std::min(side, width)};
  return cut_out(picture, {{(height - size[0]) / 2, (width - size[1]) / 2}, size});
}

constexpr int64_t whole_picture = std::numeric_limits<int64_t>::max();

/// f32[N, C, H, W]
Tensor thumbnails_of(const PictureSet& pictures, const std::vector<int64_t>& chosen,
                     const Preprocessing& preprocessing, Size2 size,
                     int64_t shown = whole_picture) {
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

/// A pixel of one of the thumbnails, by its place among all of theirs.
struct Spot {
  int64_t picture, y, x;
  explicit Spot(int64_t place)
      : picture(place / (thumbnail_side * thumbnail_side)),
        y(place / thumbnail_side % thumbnail_side),
        x(place % thumbnail_side) {}
};

/// A way to look at a spot's surroundings.
struct Look {
  /// -1 mirrors them.
  double direction = 1;
  /// It multiplies each offset, as column + row i.
  std::complex<double> turn = 1;
};

/// What surrounds each spot at three scales, and how far it lies from the middle.
Tensor surroundings_of(const Tensor& pictures, const std::vector<int64_t>& places, Look look) {
  const std::span<float> levels = levels_of<float>(pictures);
  const int64_t channels = pictures.dim(1);
  const auto inside = [](int64_t at) { return std::clamp<int64_t>(at, 0, thumbnail_side - 1); };
  std::vector<float> features;
  for (const int64_t place : places) {
    const Spot spot(place);
    const size_t first = features.size();
    for (const int64_t stride : {1, 3, 7}) {
      for (int64_t k = 0; k < 25; ++k) {
        const int64_t down = (k / 5 - 2) * stride, right = (k % 5 - 2) * stride;
        const std::complex<double> offset =
            look.turn * std::complex<double>(look.direction * right, down);
        const int64_t row =
            spot.picture * thumbnail_side + inside(spot.y + std::lround(offset.imag()));
        const int64_t pixel = row * thumbnail_side + inside(spot.x + std::lround(offset.real()));
        std::ranges::copy(levels.subspan(pixel * channels, channels), std::back_inserter(features));
      }
    }
    const double across = (static_cast<double>(spot.x) + 0.5) / thumbnail_side - 0.5;
    features.push_back(
        static_cast<float>(look.direction * across * std::sqrt(features.size() - first)));
  }
  return Tensor::from_values({std::ssize(places), std::ssize(features) / std::ssize(places)},
                             features);
}

/// `classes` has one for each pixel of the thumbnails.
bool looks_confuse(const Tensor& pictures, const std::vector<uint8_t>& classes,
                   const std::vector<Look>& looks) {
  // By brightness too, or the small part of a background that looks like an object would be missed.
  const std::span<float> levels = levels_of<float>(pictures);
  std::map<std::pair<uint8_t, bool>, std::vector<int64_t>> strata;
  for (int64_t place = 0; place < std::ssize(classes); ++place) {
    const bool stands_out = std::abs(levels[place * pictures.dim(1)]) > 1.5;
    if (classes[place] < MaskFormat::unknown_class)
      strata[{classes[place], stands_out}].push_back(place);
  }
  if (strata.empty()) return false;
  const size_t each = std::clamp<size_t>(1536 / strata.size(), 6, 384);
  ProbeSamples samples;
  std::vector<int64_t> places;
  for (const auto& [stratum, all] : strata) {
    for (size_t k = 0; k < std::min(each, all.size()); ++k) {
      places.push_back(all[permuted(k, std::ssize(all), Draws{}.words(stratum.first))]);
      samples.classes.push_back(stratum.first);
      samples.sources.push_back(Spot(places.back()).picture);
    }
  }
  samples.features = surroundings_of(pictures, places, {});
  Tensors changed;
  for (const Look& look : looks) changed.push_back(surroundings_of(pictures, places, look));
  return confuses_classes(samples, changed);
}

std::vector<uint8_t> classes_in_masks(const PictureSet& masks, const std::vector<int64_t>& chosen,
                                      const MaskFormat& format, int64_t shown) {
  constexpr int64_t area = thumbnail_side * thumbnail_side;
  std::vector<uint8_t> classes(chosen.size() * area);
  for_each_in_parallel(std::ssize(chosen), [&](int64_t k) {
    const Tensor mask = close_up(format.classes_of(masks.read(chosen[k])), shown);
    const auto [height, width] = size_of(mask);
    const auto middle = [](int64_t at, int64_t side) {
      return (2 * at + 1) * side / (2 * thumbnail_side);
    };
    for (int64_t place = k * area; place < (k + 1) * area; ++place) {
      const Spot spot(place);
      classes[place] =
          levels_of<uint8_t>(mask)[middle(spot.y, height) * width + middle(spot.x, width)];
    }
  });
  return classes;
}

/// Grey, or which of red, green and blue stand out.
std::vector<uint8_t> hues_of(const Tensor& pictures) {
  constexpr float visible = 0.05;
  const std::span<float> levels = levels_of<float>(pictures);
  std::vector<uint8_t> hues(levels.size() / 3);
  for (size_t i = 0; i < levels.size(); ++i) {
    const std::span<float> pixel = levels.subspan(i / 3 * 3, 3);
    if (levels[i] > (pixel[0] + pixel[1] + pixel[2]) / 3 + visible) hues[i / 3] |= 1 << (i % 3);
  }
  return hues;
}

std::vector<int64_t> some_distinct_samples(const SurveyedSamples& train) {
  constexpr size_t most_pictures = 64;
  std::vector<int64_t> chosen = distinct_samples(train);
  chosen.resize(std::min(chosen.size(), most_pictures));
  return chosen;
}

constexpr Size2 thumbnail_size{thumbnail_side, thumbnail_side};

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

Augmentation keeping_masks(Augmentation wanted, const SurveyedSamples& train,
                           const Preprocessing& preprocessing, const MaskFormat& masks) {
  const std::vector<int64_t> chosen = some_distinct_samples(train);
  const auto probe_of = [&](int64_t shown) {
    return std::bind_front(
        looks_confuse,
        standardized(thumbnails_of(train.pictures, chosen, preprocessing, thumbnail_size, shown)),
        classes_in_masks(train.paired, chosen, masks, shown));
  };
  using Looks = std::vector<Look>;
  const auto confuse = probe_of(whole_picture);
  Augmentation kept{.flip = wanted.flip && !confuse(Looks{{.direction = -1}})};
  const std::complex<double> turn = std::polar(1.0, wanted.rotate * std::numbers::pi / 180);
  if (wanted.rotate > 0 && !confuse(Looks{{1, turn}, {1, std::conj(turn)}}))
    kept.rotate = wanted.rotate;

  const Looks zooms{{1, 1 / wanted.zoom[0]}, {1, 1 / wanted.zoom[1]}};
  if (!wanted.zooms() || confuse(zooms)) return kept;
  // Things that differ only in their size may be too small for a thumbnail of the whole.
  const int64_t longest = std::ranges::max(PictureSummary(train.facts).median);
  for (int64_t shown = 2 * thumbnail_side; shown <= std::min<int64_t>(longest / 2, 512);
       shown *= 2) {
    if (probe_of(shown)(zooms)) return kept;
  }
  kept.zoom = wanted.zoom;
  return kept;
}

bool mirroring_confuses_colours(const SurveyedSamples& train, const Preprocessing& preprocessing) {
  const Tensor pictures =
      thumbnails_of(train.pictures, some_distinct_samples(train), preprocessing, thumbnail_size);
  return looks_confuse(standardized(lightness_of(pictures)), hues_of(pictures),
                       {{.direction = -1}});
}

}  // namespace convoy::detail
