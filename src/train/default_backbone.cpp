#include "train/default_backbone.hpp"

#include <algorithm>

#include "graph/ranks.hpp"

namespace convoy::detail {
namespace {

/// Very little data trains in seconds from scratch, and is seldom of photographs. A pyramid needs
/// room for its levels.
bool gains_by_backbone(const Task& task, const TrainingData& data) {
  constexpr int64_t fewest_pixels = 1'000'000;
  if (data.table || !task.traits().head) return false;
  const PictureSummary train(data.train.facts);
  const int64_t least_side = task.is_dense() ? 2 * Backbone::last_stride : 16;
  return train.pixels + PictureSummary(data.validation.facts).pixels >= fewest_pixels &&
         std::ranges::min(train.median) >= least_side;
}

/// A size of the user's must be one that the backbone takes.
bool suits_backbone(const Task& task, Size2 size) {
  return std::ranges::all_of(size, [&](int64_t side) {
    return task.is_dense() ? side % Backbone::last_stride == 0 : side >= Backbone::last_stride;
  });
}

}  // namespace

std::optional<Pretrained> fetch_start(const TrainingJob& job, Request& request, const Task& task,
                                      TrainingData& data) {
  const DownloadListener listener{std::bind_front(job.say, "download"), job.on_download};
  if (const NamedWeights* named = request.named_weights())
    return fetch_backbone(*named, Device::cpu(), listener, data.warnings);
  const Choices& chosen = request.chosen;
  if (chosen.weights || request.has_network() || !gains_by_backbone(task, data) ||
      (chosen.size && !suits_backbone(task, *chosen.size)))
    return std::nullopt;

  std::optional<Pretrained> backbone;
  std::string failure;
  try {
    backbone =
        fetch_backbone(*weights_called(default_weights), Device::cpu(), listener, data.warnings);
  } catch (const Unavailable& error) {
    failure = error.what();
  }
  failure = std::ranges::max(gather(job.ranks, "pretrained weights", failure));
  if (failure.empty()) return backbone;
  // These name parts of the backbone.
  if (chosen.head || chosen.freeze) fail("{}", failure);
  data.warnings.push_back(
      "the run starts from scratch, which on a few thousand photographs or fewer can double the "
      "mistakes: " +
      failure);
  request.given.values["weights"] = *(request.chosen.weights = no_weights);
  return std::nullopt;
}

}  // namespace convoy::detail
