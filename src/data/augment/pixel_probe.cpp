// The probes for targets at each pixel.
#include <algorithm>
#include <cmath>
#include <complex>
#include <map>
#include <numbers>

#include "convoy/ops.hpp"
#include "data/augment/probe.hpp"
#include "data/augment/thumbnails.hpp"
#include "data/reading.hpp"
#include "graph/philox.hpp"

namespace convoy::detail {
namespace {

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
Tensor surroundings_of(const Tensor& pictures, const std::vector<int64_t>& places,
                       const Look& look) {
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

/// Whether brightness alone tells two classes apart, and jitter of this strength would mix them.
bool jitter_confuses(const Tensor& pictures, const std::vector<uint8_t>& classes, double strength) {
  std::map<uint8_t, std::vector<float>> levels;
  const std::vector<float> greys = mean(pictures, {1}).to_values();
  for (size_t place = thumbnail_side; place + thumbnail_side < classes.size(); ++place) {
    // Thumbnails blur the edges.
    const std::array around{place - 1, place + 1, place - thumbnail_side, place + thumbnail_side};
    if (classes[place] < MaskFormat::unknown_class &&
        std::ranges::all_of(around, [&](size_t other) { return classes[other] == classes[place]; }))
      levels[classes[place]].push_back(greys[place]);
  }
  // The middle half of each class.
  std::vector<std::array<float, 2>> bands;
  for (auto& [label, own] : levels) {
    std::ranges::sort(own);
    bands.push_back({own[own.size() / 4], own[own.size() * 3 / 4]});
  }
  for (const auto& dark : bands) {
    for (const auto& light : bands) {
      const bool are_apart = light[0] - dark[1] > (dark[1] - dark[0] + light[1] - light[0]) / 2;
      if (are_apart && dark[1] * (1 + strength) > light[0] * (1 - strength)) return true;
    }
  }
  return false;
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

Augmentation keeping_masks(Augmentation wanted, const SurveyedSamples& train,
                           const Preprocessing& preprocessing, const MaskFormat& masks) {
  const std::vector<int64_t> chosen = some_distinct_samples(train);
  const std::complex<double> turn = std::polar(1.0, wanted.rotate * std::numbers::pi / 180);
  // A small thing that is enlarged may also meet a large one that is shrunk.
  const auto [least, most] = wanted.zoom;
  const std::vector<Look> zooms{
      {1, 1 / least}, {1, 1 / most}, {1, least / most}, {1, most / least}};
  Augmentation kept = wanted;
  const auto probe = [&](int64_t shown) {
    const Tensor pictures =
        thumbnails_of(train.pictures, chosen, preprocessing, thumbnail_size, shown);
    const std::vector<uint8_t> classes = classes_in_masks(train.paired, chosen, masks, shown);
    const auto confuse = [&](const std::vector<Look>& looks) {
      return looks_confuse(standardized(pictures), classes, looks);
    };
    if (kept.zooms() && confuse(zooms)) kept.zoom = {1, 1};
    if (kept.colour > 0 && jitter_confuses(pictures, classes, kept.colour)) kept.colour = 0;
    if (shown != whole_picture) return;
    kept.flip = kept.flip && !confuse({{.direction = -1}});
    if (kept.rotate > 0 && confuse({{1, turn}, {1, std::conj(turn)}})) kept.rotate = 0;
  };
  probe(whole_picture);
  // Things that differ only in size or brightness may be too small for a thumbnail of the whole.
  const int64_t longest = std::ranges::max(PictureSummary(train.facts).median);
  for (int64_t shown = thumbnail_side;
       shown <= std::min<int64_t>(longest / 2, 512) && (kept.zooms() || kept.colour > 0);
       shown *= 2)
    probe(shown);
  return kept;
}

bool mirroring_confuses_colours(const SurveyedSamples& train, const Preprocessing& preprocessing) {
  const Tensor pictures =
      thumbnails_of(train.pictures, some_distinct_samples(train), preprocessing, thumbnail_size);
  return looks_confuse(standardized(lightness_of(pictures)), hues_of(pictures),
                       {{.direction = -1}});
}

}  // namespace convoy::detail
