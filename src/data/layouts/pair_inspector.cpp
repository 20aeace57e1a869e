#include "data/layouts/pair_inspector.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "data/pictures/measurements.hpp"
#include "data/reading.hpp"
#include "data/targets/mask_values.hpp"

namespace convoy::detail {
namespace {

using Glance = PairInspector::Glance;
using Glances = std::vector<std::array<Glance, 2>>;

constexpr int64_t thumbnail_side = 16, outline_side = 32;
/// The correlation of two thumbnails that show the same.
constexpr double least_likeness = 0.8;
/// A mean correlation of outlines that chance does not reach.
constexpr double least_overlap = 0.1;

std::vector<double> centred(std::vector<double> cells) {
  const double mean = std::reduce(cells.begin(), cells.end()) / static_cast<double>(cells.size());
  for (double& cell : cells) cell -= mean;
  return cells;
}

std::vector<double> thumbnail_of(const Tensor& grey, int64_t side) {
  const auto [height, width] = size_of(grey);
  const std::span<float> levels = levels_of<float>(grey);
  const auto cell_of = [side](int64_t cell, int64_t length) {
    const int64_t begin = cell * length / side;
    return std::pair(begin, std::max(begin + 1, (cell + 1) * length / side));
  };
  std::vector<double> cells(side * side);
  for (int64_t i = 0; i < std::ssize(cells); ++i) {
    const auto [top, bottom] = cell_of(i / side, height);
    const auto [left, right] = cell_of(i % side, width);
    for (int64_t y = top; y < bottom; ++y) {
      const auto row = levels.subspan(y * width + left, right - left);
      cells[i] = std::accumulate(row.begin(), row.end(), cells[i]);
    }
    cells[i] /= static_cast<double>((bottom - top) * (right - left));
  }
  return centred(std::move(cells));
}

std::vector<double> outlines_of(const Tensor& grey) {
  const std::vector<double> cells = thumbnail_of(grey, outline_side);
  std::vector<double> steps;
  // Differences over two cells, since a smaller picture repeats its pixels in these.
  for (int64_t y = 1; y + 1 < outline_side; ++y) {
    for (int64_t x = 1; x + 1 < outline_side; ++x) {
      const int64_t at = y * outline_side + x;
      steps.push_back(std::hypot(cells[at + 1] - cells[at - 1],
                                 cells[at + outline_side] - cells[at - outline_side]));
    }
  }
  return centred(std::move(steps));
}

/// The share of the pixels that are nearly black or nearly white, if there are both.
double black_and_white_share(const Tensor& grey) {
  const std::span<float> levels = levels_of<float>(grey);
  const int64_t black = std::ranges::count_if(levels, [](float level) { return level < 0.1F; });
  const int64_t white = std::ranges::count_if(levels, [](float level) { return level > 0.9F; });
  if (black == 0 || white == 0) return 0;
  return static_cast<double>(black + white) / static_cast<double>(levels.size());
}

Glance glance_of(const Picture& picture) {
  constexpr int64_t few_values = 64, many_values = 128, least_area = 40;
  std::set<int64_t> values;
  int64_t runs = 0;
  const auto count_run = [&](int64_t value, int64_t) {
    ++runs;
    if (std::ssize(values) <= many_values) values.insert(value);
  };
  if (is_deep_grey(picture)) {
    for_each_level_run<uint16_t>(picture.pixels, count_run);
  } else {
    for_each_colour_run(picture.pixels, count_run);
  }
  const Tensor grey = with_depth(with_channels(picture.pixels, 1), DType::f32);
  const int64_t pixels = grey.size(), count = std::ssize(values);
  const bool has_flat_areas =
      3 * runs <= pixels && count <= few_values && pixels >= least_area * count;
  const double two_tones = black_and_white_share(grey);
  // JPEG leaves a mask of two classes nearly black and white.
  const bool is_mask = has_flat_areas || (picture.is_lossy && two_tones >= 0.98);
  // Handwriting and drawings are neither.
  const bool is_photograph = !is_mask && (2 * runs > pixels || count > many_values);
  return {.size = size_of(grey),
          .is_blank = count == 1,
          .is_mask = is_mask,
          .is_matte = picture.pixels.dim(1) == 1 && two_tones >= 0.7,
          .is_photograph = is_photograph,
          .is_colour = picture.pixels.dim(1) == 3,
          .is_deep_grey = is_deep_grey(picture),
          .is_dark = std::ranges::max(levels_of<float>(grey)) < 0.15F,
          .thumbnail = thumbnail_of(grey, thumbnail_side),
          .outlines = outlines_of(grey)};
}

/// Takes from the thumbnails on one side what they have in common, as all faces have a shape.
void centre_thumbnails(Glances& glances, size_t side) {
  for (int64_t cell = 0; cell < thumbnail_side * thumbnail_side; ++cell) {
    double sum = 0;
    for (const auto& pair : glances) sum += pair.at(side).thumbnail[cell];
    for (auto& pair : glances) {
      pair.at(side).thumbnail[cell] -= sum / static_cast<double>(glances.size());
    }
  }
}

double correlation(const std::vector<double>& a, const std::vector<double>& b) {
  constexpr double rounding = 1e-12;
  const auto dot = [](const auto& x, const auto& y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
  };
  return dot(a, b) / std::sqrt((dot(a, a) + rounding) * (dot(b, b) + rounding));
}

bool holds_for_most(const Glances& glances, const auto& test) {
  return !glances.empty() && 4 * std::ranges::count_if(glances, test) >= 3 * std::ssize(glances);
}

/// The mean correlation of the pictures' outlines with those of the partners `shift` places on.
double overlap(const Glances& glances, size_t shift) {
  double sum = 0;
  for (size_t i = 0; i < glances.size(); ++i) {
    sum += correlation(glances[i][0].outlines, glances[(i + shift) % glances.size()][1].outlines);
  }
  return sum / static_cast<double>(glances.size());
}

}  // namespace

bool PairInspector::are_masked(const FilePairs& pairs, bool are_named_so) {
  Glances glances = glance_at(pairs);
  const bool look_so = holds_for_most(glances, [](const auto& pair) {
    const auto& [picture, partner] = pair;
    return picture.is_photograph && picture.size == partner.size &&
           (partner.is_mask || (picture.is_colour && (partner.is_matte || partner.is_deep_grey)));
  });
  std::erase_if(glances, [](const auto& pair) { return pair[1].is_blank; });
  if (!look_so || glances.empty()) return false;
  const auto is_no_drawing = [](const auto& pair) {
    return pair[1].is_dark || pair[1].is_deep_grey;
  };
  return are_named_so || holds_for_most(glances, is_no_drawing) ||
         overlap(glances, 0) > least_overlap;
}

bool PairInspector::hold_masks(const FilePairs& pairs) {
  return holds_for_most(glance_at(pairs), [](const auto& pair) {
    return pair[0].size == pair[1].size &&
           (pair[1].is_mask || (pair[1].is_matte && !pair[0].is_matte));
  });
}

bool PairInspector::are_all_blank(const FilePairs& pairs) try {
  return std::ranges::all_of(
      pairs, [](const auto& pair) { return glance_of(read_picture(pair.second)).is_blank; });
} catch (const Error&) {
  return false;  // the survey reports it
}

bool PairInspector::look_alike(const FilePairs& pairs) {
  constexpr double least_lead = 0.02;
  Glances glances = glance_at(pairs);
  if (glances.size() < 3) return false;
  centre_thumbnails(glances, 0);
  centre_thumbnails(glances, 1);
  // Pictures of one scene under changing light all look alike, and are no pairs.
  return holds_for_most(glances, [&](const auto& pair) {
    const auto likeness = [&](const auto& other) {
      return std::abs(correlation(pair[0].thumbnail, other[1].thumbnail));
    };
    const double own = likeness(pair);
    const auto rivals = std::ranges::count_if(
        glances, [&](const auto& other) { return likeness(other) > own - least_lead; });
    return own > least_likeness && 2 * rivals <= std::ssize(glances);
  });
}

bool PairInspector::share_outlines(const FilePairs& pairs) {
  const Glances glances = glance_at(pairs);
  return glances.size() >= 3 && overlap(glances, 0) - overlap(glances, 1) > least_overlap;
}

Glances PairInspector::glance_at(const FilePairs& pairs) {
  constexpr size_t enough_pairs = 8;
  const size_t count = std::min(pairs.size(), enough_pairs);
  FilePairs chosen;
  std::vector<decltype(glances_)::iterator> unread;
  for (size_t i = 0; i < count; ++i) {
    const auto& [picture, partner] = chosen.emplace_back(pairs[i * pairs.size() / count]);
    for (const std::string& file : {picture, partner}) {
      if (const auto [entry, is_new] = glances_.try_emplace(file); is_new) unread.push_back(entry);
    }
  }
  for_each_in_parallel(std::ssize(unread), [&](int64_t i) {
    try {
      unread[i]->second = glance_of(as_seen(read_picture(unread[i]->first)));
    } catch (const Error&) {
      unread[i]->second.reset();  // the survey reports it
    }
  });
  Glances glances;
  for (const auto& [picture, partner] : chosen) {
    const auto &first = glances_.at(picture), &second = glances_.at(partner);
    if (first && second) glances.push_back({*first, *second});
  }
  return glances;
}

}  // namespace convoy::detail
