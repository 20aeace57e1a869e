#include "data/targets/mask_census.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <set>
#include <span>
#include <utility>

#include "base/errors.hpp"
#include "data/reading.hpp"
#include "data/targets/mask_values.hpp"

namespace convoy::detail {
namespace {

/// With fewer, an organ, its tumour and its cyst would pass for numbered objects.
constexpr int64_t few_objects = 4;
/// One picture hardly shows more classes than this.
constexpr int64_t many_objects = 32;

/// Overwrites the connected region around `start` with the background.
void erase_region(std::span<uint8_t> classes, int64_t width, int64_t start) {
  const int64_t height = std::ssize(classes) / width;
  const uint8_t label = std::exchange(classes[start], 0);
  for (std::vector<int64_t> pending{start}; !pending.empty();) {
    const int64_t y = pending.back() / width, x = pending.back() % width;
    pending.pop_back();
    for (int64_t i = std::max<int64_t>(y - 1, 0); i < std::min(y + 2, height); ++i) {
      for (int64_t j = std::max<int64_t>(x - 1, 0); j < std::min(x + 2, width); ++j) {
        if (classes[i * width + j] != label) continue;
        classes[i * width + j] = 0;
        pending.push_back(i * width + j);
      }
    }
  }
}

/// A mask's classes besides the first, which is the background.
struct Foreground {
  int64_t classes = 0;
  int64_t highest = 0;
  /// Those whose pixels are all connected.
  int64_t in_one_piece = 0;
  std::bitset<MaskFormat::unknown_class> present = {};
};

Foreground foreground_of(const Tensor& mask) {
  const std::span<uint8_t> classes = levels_of<uint8_t>(mask);
  std::array<int64_t, MaskFormat::unknown_class> regions{};
  for (int64_t at = 0; at < std::ssize(classes); ++at) {
    if (classes[at] == 0 || classes[at] >= regions.size()) continue;
    ++regions.at(classes[at]);
    erase_region(classes, mask.dim(3), at);
  }
  Foreground foreground;
  for (int64_t label = 0; label < std::ssize(regions); ++label) {
    if (regions.at(label) == 0) continue;
    ++foreground.classes;
    foreground.highest = label;
    foreground.present.set(label);
    if (regions.at(label) == 1) ++foreground.in_one_piece;
  }
  return foreground;
}

/// An instance is one region. Each mask counts its own from 1, without gaps, to a number that
/// varies; or it has more of them than a picture has classes; or no two masks share a number.
bool number_instances(const MaskFormat& format, const PictureSet& masks) {
  constexpr int64_t enough_masks = 32;
  if (std::ssize(format.values) <= few_objects) return false;
  std::vector<Foreground> found(std::min(masks.count(), enough_masks));
  for_each_in_parallel(std::ssize(found), [&](int64_t i) {
    found[i] = foreground_of(format.classes_of(masks.read(i * masks.count() / std::ssize(found))));
  });
  std::set<int64_t> counts;
  int64_t classes = 0, in_one_piece = 0;
  bool has_gaps = false;
  decltype(Foreground::present) seen;
  for (const Foreground& mask : found) {
    if (mask.classes > 0) counts.insert(mask.classes);
    classes += mask.classes;
    seen |= mask.present;
    in_one_piece += mask.in_one_piece;
    has_gaps = has_gaps || mask.highest > mask.classes;
  }
  if (counts.empty() || 3 * in_one_piece < 2 * classes) return false;
  if (classes > 2 * few_objects && found.size() >= few_objects &&
      std::cmp_equal(seen.count(), classes)) {
    return true;
  }
  const int64_t most = *counts.rbegin();
  return most > many_objects || (!has_gaps && most >= few_objects && counts.size() >= 3);
}

}  // namespace

void check_mask_classes(const MaskFormat& format, const PictureSet& masks,
                        const std::vector<std::string>& ignore, Warnings& warnings) {
  if (!takes_values_as_they_are(ignore) && number_instances(format, masks)) {
    fail<UsageError>(
        "masks such as {} seem to number their objects, and such numbers are no classes; give the "
        "objects of a class one value or, if each value is a class, give --ignore none",
        masks.name(0));
  }
  for (const int64_t value : format.ignored) {
    if (std::ranges::count(ignore, format.name_of(value)) > 0) continue;
    warnings.push_back(
        fmt::format("the masks' value {} is taken for void, so its pixels are ignored; if it is a "
                    "class, give --ignore none",
                    format.name_of(value)));
  }
}

}  // namespace convoy::detail
