#include "train/default_backbone.hpp"

#include <algorithm>

#include "graph/ranks.hpp"
#include "nn/module_state.hpp"
#include "train/budget.hpp"
#include "zoo/networks.hpp"

namespace convoy::detail {
namespace {

/// It is far more accurate than the default one, at about five times the cost.
constexpr std::string_view larger_weights = "convnext_tiny.fb_in22k_ft_in1k";

/// A pyramid needs room for its levels.
bool gains_by_backbone(const Task& task, const TrainingData& data) {
  const int64_t least_side = task.is_dense() ? 2 * Backbone::last_stride : 16;
  return task.traits().head && has_many_pixels(data) &&
         std::ranges::min(PictureSummary(data.train.facts).median) >= least_side;
}

/// A size of the user's must be one that the backbone takes.
bool suits_backbone(const Task& task, Size2 size) {
  return std::ranges::all_of(size, [&](int64_t side) {
    return task.is_dense() ? side % Backbone::last_stride == 0 : side >= Backbone::last_stride;
  });
}

/// Whether the time affords these weights enough steps, at a size that is worth their while.
bool affords(std::string_view weights, const Request& request, const Task& task,
             const TrainingData& data, Device device) {
  constexpr int64_t some_outputs = 8;
  const Training training = task.training(data.train);
  if (!training.worthwhile_pixels) return false;
  Choices chosen = with_built_in_recipe({}, backbone_recipe(task)).chosen;
  chosen.time = request.chosen.time;
  const Model model{.task = &task, .preprocessing = {.channels = 3, .size = {224, 224}}};
  Backbone backbone = with_head(*backbone_called(weights),
                                request.chosen.head.value_or(*task.traits().head), some_outputs);
  const BlankParameters blank;
  Network network = Network::record(backbone, model.input_type(1), Device::cpu());
  const auto outlay_with = [&](std::optional<Size2> size) {
    Choices asked;
    asked.size = size;
    return Budget(data, asked, chosen, model, network, device).for_backbone(training);
  };
  // Whoever asks for a small size wants a fast model, so that is no reason for a larger one.
  const Outlay outlay = outlay_with(std::nullopt);
  const auto [height, width] = outlay.framing.window;
  return outlay.is_enough && height * width >= *training.worthwhile_pixels &&
         outlay_with(request.chosen.size).is_enough;
}

/// The weights, and the reason why any rank lacks them.
std::pair<std::optional<Pretrained>, std::string> fetch_on_all_ranks(
    std::string_view weights, const TrainingJob& job, const DownloadListener& listener,
    Warnings& warnings) {
  std::optional<Pretrained> backbone;
  std::string failure;
  try {
    backbone = fetch_backbone(*weights_called(weights), Device::cpu(), listener, warnings);
  } catch (const Unavailable& error) {
    failure = error.what();
  }
  failure = std::ranges::max(gather(job.ranks, "pretrained weights", failure));
  return {failure.empty() ? std::move(backbone) : std::nullopt, failure};
}

bool is_cached_on_all_ranks(std::string_view weights, const Communicator& ranks) {
  return std::ranges::min(
             gather_values(ranks, "cached weights", int{is_cached(*weights_called(weights))})) == 1;
}

}  // namespace

bool has_many_pixels(const TrainingData& data) {
  constexpr int64_t many = 1'000'000;
  return !data.table &&
         PictureSummary(data.train.facts).pixels + PictureSummary(data.validation.facts).pixels >=
             many;
}

std::string_view backbone_recipe(const Task& task) {
  if (!task.traits().backbone_recipe.empty()) return task.traits().backbone_recipe;
  return task.is_dense() ? "backbone-dense" : "backbone";
}

std::optional<Pretrained> fetch_start(const TrainingJob& job, Request& request, const Task& task,
                                      TrainingData& data, Device device) {
  const DownloadListener listener{std::bind_front(job.say, "download"), job.on_download};
  if (const NamedWeights* named = request.named_weights())
    return fetch_backbone(*named, Device::cpu(), listener, data.warnings);
  const Choices& chosen = request.chosen;
  if (!task.takes_steps() && !chosen.weights && !request.has_network())
    return fetch_backbone(*weights_called(task.traits().frozen_weights), Device::cpu(), listener,
                          data.warnings);
  if (chosen.weights || request.has_network() || !gains_by_backbone(task, data) ||
      (chosen.size && !suits_backbone(task, *chosen.size)))
    return std::nullopt;

  const bool affords_larger = affords(larger_weights, request, task, data, device);
  auto [backbone, failure] = fetch_on_all_ranks(affords_larger ? larger_weights : default_weights,
                                                job, listener, data.warnings);
  // A second download would only fail as slowly as the first.
  if (!backbone && affords_larger && is_cached_on_all_ranks(default_weights, job.ranks)) {
    backbone = fetch_on_all_ranks(default_weights, job, listener, data.warnings).first;
    if (backbone)
      data.warnings.push_back("the run starts from a smaller network than its time affords: " +
                              failure);
  }
  if (backbone) return backbone;
  // These name parts of the backbone.
  if (chosen.head || chosen.freeze || chosen.stochastic_depth > 0.0) fail("{}", failure);
  data.warnings.push_back(
      "the run starts from scratch, which on a few thousand photographs or fewer can double the "
      "mistakes: " +
      failure);
  request.given.values["weights"] = *(request.chosen.weights = no_weights);
  return std::nullopt;
}

std::optional<Pretrained> fetch_perceiver(const TrainingJob& job, Request& request,
                                          TrainingData& data) {
  // Its windows overlap. Those of ConvNeXt's stem do not, and would teach a grid.
  constexpr std::string_view weights = "resnet18.a1_in1k";
  Choices& chosen = request.chosen;
  if (chosen.realistic != true || chosen.perceptual_loss == 0.0) return std::nullopt;
  const bool is_asked = chosen.perceptual_loss.has_value();
  const PictureSummary targets(data.train.paired.empty() ? data.train.facts
                                                         : data.train.paired_facts);
  const bool suits = is_grey_or_rgb(targets.channels) && targets.depth != DType::f32;
  if (is_asked && !suits)
    request.given.rethrow(
        {"loss.perceptual", "a perceptual loss needs grey or RGB pictures, and no floats"});
  const bool may_download =
      !request.has_network() && chosen.weights != no_weights && has_many_pixels(data);
  if (is_asked || (suits && (may_download || is_cached_on_all_ranks(weights, job.ranks)))) {
    auto [network, failure] = fetch_on_all_ranks(
        weights, job, {std::bind_front(job.say, "download"), job.on_download}, data.warnings);
    if (network) return network;
    if (is_asked) fail("{}", failure);
    data.warnings.push_back("the run has no perceptual loss: " + failure);
  }
  request.given.values["loss.perceptual"] = *(chosen.perceptual_loss = 0.0);
  return std::nullopt;
}

}  // namespace convoy::detail
