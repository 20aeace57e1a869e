#include "tasks/metrics/scorer.hpp"

#include <algorithm>

#include <cmath>
#include "data/pictures/measurements.hpp"

namespace convoy::detail {
namespace {

Tensor thumbnail_of(Tensor picture) {
  constexpr int64_t longest_side = 128;
  const auto [height, width] = size_of(picture);
  const int64_t factor = ceil_div(std::max(height, width), longest_side);
  picture =
      fit_to_frame(picture, {ceil_div(height, factor), ceil_div(width, factor)}, Fit::stretch);
  if (picture.dtype() == DType::u8 && !are_measurements(picture)) return picture;
  // Deeper pictures seldom fill their range.
  return ContrastStretch(picture).show(picture);
}

}  // namespace

double cross_entropy_of(std::span<const float> logits, int64_t truth) {
  const double largest = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - largest);
  return largest + std::log(sum) - logits[truth];
}

double cross_entropy_over_views(const RowOutputs& row,
                                const std::function<double(std::span<const float>)>& of_view) {
  const size_t width = row.raw.size() / row.views;
  // The probabilities are summed as logarithms, since that of a sure mistake rounds to zero.
  double total = of_view(row.raw.first(width));
  for (size_t view = 1; view < row.views; ++view) {
    const double loss = of_view(row.raw.subspan(view * width, width));
    const double gap = loss == total ? 0 : std::abs(loss - total);  // both may be infinite
    total = std::min(total, loss) - std::log1p(std::exp(-gap));
  }
  return total + std::log(row.views);
}

Tensor for_display(const Tensor& picture, double peak) {
  return with_depth(with_unit_white(with_depth(picture, DType::f32), peak), DType::u8);
}

Tensor input_for_display(const Tensor& picture, const Model& model) {
  return are_measurements(picture) ? ContrastStretch(picture).show(picture)
                                   : for_display(picture, model.preprocessing.peak);
}

void WorstMistakes::offer(double error, const std::function<Mistake()>& describe) {
  constexpr size_t most = 24;
  if (worst_.size() == most && !(error > worst_.rbegin()->first)) return;
  worst_.emplace(error, describe());
  if (worst_.size() > most) worst_.erase(std::prev(worst_.end()));
}

std::vector<Mistake> WorstMistakes::list() const {
  std::vector<Mistake> mistakes;
  mistakes.reserve(worst_.size());
  for (const auto& [error, mistake] : worst_) mistakes.push_back(mistake);
  return mistakes;
}

Mistake mistake_of(const Model& model, const Samples& samples, int64_t index, std::string truth,
                   std::string guess, const Explainer* explainer, const RowOutputs* row) {
  if (model.table) {
    return {model.table->row_names(samples.table.select({index})).front(),
            {},
            std::move(truth),
            std::move(guess)};
  }
  const Tensor frame = model.preprocessing.frame(samples.pictures, index);
  Mistake mistake{samples.pictures.name(index), thumbnail_of(frame), std::move(truth),
                  std::move(guess)};
  try {
    if (!explainer) return mistake;
    Drawing drawing({mistake.picture});
    drawing.glow(explainer->heat_of(frame, *row), box_of({.size = size_of(mistake.picture)}));
    mistake.looked_at = drawing.finish().pixels;
  } catch (const Error&) {
    mistake.looked_at = {};  // not every network has a map of features
  }
  return mistake;
}

std::optional<Region> part_to_show(const Tiler::Piece& piece, Size2 whole, int64_t sample,
                                   int64_t samples) {
  constexpr int64_t most_samples = 8;
  constexpr int64_t longest_side = 320;
  if (sample % ceil_div(samples, most_samples) != 0) return {};
  const Size2 size = size_of(piece.values);
  Region part;
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t middle = whole.at(axis) / 2 - piece.corner.at(axis);
    if (middle < 0 || middle >= size.at(axis)) return {};
    const int64_t side = part.size.at(axis) = std::min(size.at(axis), longest_side);
    part.corner.at(axis) = std::clamp<int64_t>(middle - side / 2, 0, size.at(axis) - side);
  }
  return part;
}

}  // namespace convoy::detail
