#include "train/announcement.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "graph/backend.hpp"
#include "train/default_backbone.hpp"

namespace convoy::detail {
namespace {

std::string describe_data(const TrainingData& data, const Model& model) {
  const SurveyedSamples& train = data.train;
  const std::string samples =
      model.table ? fmt::format("rows of {}", counted(model.table->width(), "input"))
                  : PictureSummary(train.facts).description();
  return fmt::format(
      "{} {}{} ({}); {} {} to score on{}", train.count(), samples,
      model.task->takes("classes")
          ? fmt::format(" in {} {}", model.names.size(), model.task->traits().classes_noun)
          : "",
      data.layout, data.validation.count(),
      data.hold_out.fraction > 0 && !data.tuning ? "held out" : "of " + data.split,
      data.tuning ? fmt::format(", and {} held out to choose the {}", data.tuning->count(),
                                model.task->takes_steps() ? "weights" : "threshold")
                  : "");
}

std::string describe_task(const TrainingData& data, const Model& model, const Settings& settings) {
  std::string line(model.task->name());
  const PictureOutput& picture = model.picture;
  const std::vector<std::string>& columns = data.train.target_columns;
  if (columns.size() == 1) line += fmt::format(" by the column '{}'", columns.front());
  if (columns.size() > 1) line += fmt::format(" by the columns {}", list_some(columns));
  if (picture.scale > 1) line += fmt::format(" by {}", picture.scale);
  if (!picture.noise.empty()) {
    line += fmt::format(", of noise {}", picture.noise[0]);
    if (picture.noise[1] > picture.noise[0]) line += fmt::format(" to {}", picture.noise[1]);
  }
  if (picture.peak < 1 && !picture.is_float && model.task->form() == AnswerForm::picture)
    line += fmt::format(", up to {:.3g}% of white", 100 * picture.peak);
  if (model.masks.is_two_tone) line += ", with the masks' soft edges rounded to black or white";
  if (model.table) return line;
  line += fmt::format(", on {} of {}", model.preprocessing.fit ? "frames" : "patches",
                      fmt::join(model.preprocessing.size, "x"));
  if (settings.window[0] > 0 && settings.window != model.preprocessing.size)
    line += fmt::format(", through windows of {}", fmt::join(settings.window, "x"));
  return line;
}

std::string describe_steps(const Settings& settings, const Feeding& feeding) {
  std::string line = fmt::format(
      "{} in batches of {}; {} at rate {}",
      settings.steps > 0 ? counted(settings.steps, "step") : counted(settings.epochs, "epoch"),
      feeding.batch, name_of(settings.optimizer), settings.lr);
  if (settings.head_lr > 0) line += fmt::format(", and {} for the head", settings.head_lr);
  const Augmentation augment = settings.augmentation();
  for (const auto& [is_used, name] : {std::pair{augment.crop < 1, "crops"},
                                      {settings.mosaic > 0, "mosaics"},
                                      {augment.zooms(), "zooms"},
                                      {augment.rotate > 0, "rotations"},
                                      {augment.flip, "flips"},
                                      {settings.transpose, "transpositions"},
                                      {augment.shift > 0, "shifts"},
                                      {augment.colour > 0, "colour jitter"},
                                      {settings.recolour, "recolouring"},
                                      {augment.lighting > 0, "lighting"},
                                      {augment.cutout > 0, "cutout"},
                                      {augment.mixup > 0, "mixup"},
                                      {settings.stochastic_depth > 0, "stochastic depth"},
                                      {settings.balance, "classes balanced"},
                                      {feeding.is_streamed, "data streamed"}}) {
    if (is_used) line += fmt::format("; {}", name);
  }
  return line;
}

std::string describe_network(const Model& model, const RunPlan& plan) {
  const Settings& settings = plan.settings;
  const bool has_weights = !settings.weights.empty() && settings.weights != no_weights;
  std::string name = settings.model;
  if (name.empty() && plan.backbone) name = plan.backbone->architecture.name;
  if (name.empty() && plan.model.network && has_weights) name = settings.weights;
  std::string start = has_weights ? "; from the weights " + settings.weights : "; from scratch";
  if (plan.model.network) start.clear();
  return fmt::format("{}, with {} parameters{}{}", name.empty() ? "from the recipe" : name,
                     model.network->count_weights(), model.task->takes_steps() ? " to train" : "",
                     start);
}

}  // namespace

Facts describe_run(const TrainingData& data, const Model& model, const RunPlan& plan,
                   const Feeding& feeding, Device device) {
  const Settings& settings = plan.settings;
  const bool steps = model.task->takes_steps();
  return {{"data", describe_data(data, model)},
          {"task", describe_task(data, model, settings)},
          {"network", describe_network(model, plan)},
          {"run", steps ? describe_steps(settings, feeding)
                        : "one pass over the pictures, with no gradient steps"},
          {"device", fmt::format("{} ({}), in {}", device, backend_of(device).description(),
                                 name_of(steps ? settings.precision : PrecisionName::f32))}};
}

std::string describe_ranks(const Communicator& ranks, const Settings& settings,
                           const Feeding& feeding) {
  const Sampler& sampler = feeding.feed->sampler();
  const int64_t in_a_read = feeding.batch / sampler.reads();
  const int64_t least = sampler.reads() / ranks.size() * in_a_read;
  const int64_t most = ceil_div(sampler.reads(), ranks.size()) * in_a_read;
  return fmt::format("{}, with {}{} of each batch apiece; batch norm is {}", ranks.size(),
                     least < most ? fmt::format("{} or ", least) : "", counted(most, "sample"),
                     settings.local_batch_norm ? "local" : "synchronized");
}

std::optional<std::string> suggest_fine_tuning(const TrainingData& data, const Model& model) {
  constexpr int64_t few = 5000;
  if (model.table || model.task->paints() || !model.task->takes_steps() ||
      model.preprocessing.channels != 3 || model.preprocessing.depth == DType::f32 ||
      data.train.pictures.is_array() || data.train.count() > few) {
    return {};
  }
  return fmt::format(
      "with so few photographs, a pretrained network usually does much better: give --weights {}, "
      "and no other network",
      default_weights);
}

std::optional<std::string> warn_of_shrinking(const TrainingData& data, const Model& model) {
  constexpr int64_t much = 4;
  // A detector's frame follows from the size of its objects.
  if (model.table || !model.preprocessing.fit || model.task->finds_boxes()) return {};
  const Size2 usual = PictureSummary(data.train.facts).median;
  const Size2 frame = model.preprocessing.size;
  const int64_t factor = std::max(usual[0] / frame[0], usual[1] / frame[1]);
  if (factor < much) return {};
  return fmt::format(
      "pictures of about {} shrink {} times, to {}; if small details matter, give a larger --size",
      fmt::join(usual, "x"), factor, fmt::join(frame, "x"));
}

}  // namespace convoy::detail
