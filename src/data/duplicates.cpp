#include "data/duplicates.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "data/pictures/framing.hpp"
#include "data/reading.hpp"

namespace convoy::detail {
namespace {

/// A standard deviation, in a Likeness's levels.
constexpr float unit_level = 24;
/// The most that the sketches of copies differ by, over all their cells.
constexpr int most_sketch_distance = 36;

template <int Side>
using Plane = std::array<float, size_t{Side} * Side>;

/// The means of square blocks.
template <int Side>
Plane<Side> shrunk(std::span<const int8_t> levels) {
  constexpr int block = Likeness::side / Side;
  Plane<Side> means{};
  for (int i = 0; i < Likeness::side; ++i) {
    for (int j = 0; j < Likeness::side; ++j)
      means[i / block * Side + j / block] +=
          static_cast<float>(levels[i * Likeness::side + j]) / (block * block);
  }
  return means;
}

/// How much two pictures differ in their details, as a share of those. Other pictures of one scene
/// or one product agree in their outlines, but not in these.
template <int Side>
float detail_apart(std::span<const int8_t> one, std::span<const int8_t> other) {
  const Plane<Side> a = shrunk<Side>(one), b = shrunk<Side>(other);
  // Where both are smooth, rounding is all that differs.
  float apart = 0,
        all = 2 * Side * Side * static_cast<float>(Side * Side) / (Likeness::side * Likeness::side);
  for (int k = 0; k + Side + 1 < Side * Side; ++k) {
    if (k % Side == Side - 1) continue;
    for (const int next : {k + 1, k + Side}) {
      const float own = a[next] - a[k], others = b[next] - b[k];
      apart += (own - others) * (own - others);
      all += own * own + others * others;
    }
  }
  return apart / all;
}

/// The darkness of the top half against the bottom's, which sketches differ in by no more than in
/// all.
int tilt_of(const Likeness::Sketch& sketch) {
  return std::accumulate(sketch.begin(), sketch.begin() + 8, 0) -
         std::accumulate(sketch.begin() + 8, sketch.end(), 0);
}

bool are_near(const Likeness::Sketch& a, const Likeness::Sketch& b) {
  int distance = 0;
  CONVOY_SIMD(reduction(+ : distance))
  for (size_t k = 0; k < a.size(); ++k) distance += std::abs(a[k] - b[k]);
  return distance <= most_sketch_distance;
}

}  // namespace

Likeness::Likeness(const Picture& picture) : pixels_(std::ranges::min(size_of(picture.pixels))) {
  Tensor pixels = laid_on_white(picture.pixels, picture.alpha);
  if (!is_grey_or_rgb(pixels.dim(1))) pixels = channel_of(pixels, 0);
  const Tensor small =
      with_channels(fit_to_frame(with_depth(pixels, DType::f32), {side, side}, Fit::stretch), 3);
  const std::span<const float> rgb = levels_of<float>(small);
  Plane<side> lightness{};
  for (int k = 0; k < side * side; ++k) {
    const int quarter = k / (side * side / 2) * 2 + k % side / (side / 2);
    for (int c = 0; c < 3; ++c) {
      const float level = std::isfinite(rgb[3 * k + c]) ? rgb[3 * k + c] : 0;
      colours_.at(3 * quarter + c) += 4 * level / (side * side);
      lightness.at(k) += level * std::array{0.299F, 0.587F, 0.114F}.at(c);
    }
  }
  const double mean = std::accumulate(lightness.begin(), lightness.end(), 0.0) / lightness.size();
  double squares = 0;
  for (const float level : lightness) squares += (level - mean) * (level - mean);
  // The noise of a flat picture is no pattern.
  const double least =
      pixels.dtype() == DType::u8 ? 2.0 / UINT8_MAX : 1e-4 * std::abs(mean) + 1e-30;
  deviation_ = static_cast<float>(std::max(std::sqrt(squares / lightness.size()), least));
  // A small mark on a plain ground lies far out, and must keep its shape.
  std::ranges::transform(lightness, levels_.begin(), [&](float level) {
    return static_cast<int8_t>(std::lround(
        std::clamp(unit_level * std::asinh((level - mean) / deviation_) * 1.2, -127.0, 127.0)));
  });
}

Likeness::Sketch Likeness::sketch() const {
  Sketch cells{};
  std::ranges::transform(shrunk<4>(levels_), cells.begin(),
                         [](float mean) { return static_cast<uint8_t>(std::lround(mean + 128)); });
  return cells;
}

bool Likeness::is_near(const Likeness& other) const {
  const float room = 0.2F * std::max(deviation_, other.deviation_);
  const auto is_close = [&](float a, float b) { return std::abs(a - b) <= room; };
  if (!is_close(deviation_, other.deviation_) ||
      !std::ranges::equal(colours_, other.colours_, is_close))
    return false;
  int squares = 0;
  CONVOY_SIMD(reduction(+ : squares))
  for (size_t k = 0; k < levels_.size(); ++k)
    squares += (levels_[k] - other.levels_[k]) * (levels_[k] - other.levels_[k]);
  if (static_cast<float>(squares) > std::pow(0.35F * unit_level * side, 2.0F)) return false;
  if (std::min(pixels_, other.pixels_) >= 2L * side)
    return detail_apart<side>(levels_, other.levels_) < 0.04F;
  // A small copy has lost the finest details. Small pictures of one size have lost the same ones,
  // and little else tells two of one kind apart.
  return detail_apart<side / 2>(levels_, other.levels_) <
         (pixels_ == other.pixels_ ? 0.008F : 0.02F);
}

std::vector<std::vector<int64_t>> groups_of_copies(std::span<const Likeness> pictures,
                                                   std::span<const uint8_t> parts) {
  const int64_t count = std::ssize(pictures);
  if (count == 0) return {};
  struct Entry {
    Likeness::Sketch sketch;
    int tilt;
    int64_t picture;
  };
  std::vector<std::vector<Entry>> by_part(std::ranges::max(parts) + 1);
  for (int64_t i = 0; i < count; ++i) {
    const Likeness::Sketch sketch = pictures[i].sketch();
    by_part[parts[i]].push_back({sketch, tilt_of(sketch), i});
  }
  for (std::vector<Entry>& entries : by_part) std::ranges::stable_sort(entries, {}, &Entry::tilt);

  // One copy in each part is enough to join a group, however many there are.
  std::vector<int64_t> copies(count * by_part.size(), -1);
  for_each_in_parallel(count, [&](int64_t i) {
    const Likeness::Sketch sketch = pictures[i].sketch();
    const int tilt = tilt_of(sketch);
    for (size_t part = 0; const std::vector<Entry>& entries : by_part) {
      const auto end =
          std::ranges::upper_bound(entries, tilt + most_sketch_distance, {}, &Entry::tilt);
      const auto copy = std::find_if(
          std::ranges::lower_bound(entries, tilt - most_sketch_distance, {}, &Entry::tilt), end,
          [&](const Entry& entry) {
            return are_near(sketch, entry.sketch) && entry.picture != i &&
                   pictures[i].is_near(pictures[entry.picture]);
          });
      if (copy != end) copies[i * by_part.size() + part] = copy->picture;
      ++part;
    }
  });

  std::vector<int64_t> leaders(count);
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](int64_t i) {
    while (leaders[i] != i) i = leaders[i] = leaders[leaders[i]];
    return i;
  };
  for (size_t k = 0; k < copies.size(); ++k) {
    if (copies[k] < 0) continue;
    const int64_t one = leader_of(static_cast<int64_t>(k / by_part.size())),
                  other = leader_of(copies[k]);
    leaders[std::max(one, other)] = std::min(one, other);
  }
  std::map<int64_t, std::vector<int64_t>> by_leader;
  for (int64_t i = 0; i < count; ++i) {
    if (const int64_t leader = leader_of(i); leader != i)
      by_leader.try_emplace(leader, 1, leader).first->second.push_back(i);
  }
  std::vector<std::vector<int64_t>> groups;
  groups.reserve(by_leader.size());
  for (auto& [leader, group] : by_leader) groups.push_back(std::move(group));
  return groups;
}

}  // namespace convoy::detail
