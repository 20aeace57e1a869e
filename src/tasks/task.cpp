#include "tasks/task.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/layouts/folder_doubts.hpp"
#include "graph/generator.hpp"
#include "model/pretrained.hpp"
#include "zoo/networks.hpp"

namespace convoy::detail {
namespace {

std::shared_ptr<nn::Module> module_of(const RunPlan& plan) {
  const std::string& named = plan.settings.model;
  const int64_t outputs = plan.model.outputs();
  if (const auto* architecture =
          plan.backbone ? &plan.backbone->architecture : backbone_called(named))
    return std::make_shared<Backbone>(with_head(*architecture, plan.settings.head, outputs));
  return named.empty() ? build_layer_list(plan.layers, outputs)
                       : make_named_network(named, outputs,
                                            {plan.model.picture.scale, plan.settings.code,
                                             plan.settings.realistic});
}

/// For a network of whole pictures, whose windows may not have fitted.
std::optional<Size2> larger_frame_that_fits(const RunPlan& plan, Device device) {
  constexpr int64_t longest = 512;
  if (plan.model.table || plan.model.task->is_dense()) return std::nullopt;
  Model model = plan.model;
  for (Size2& size = model.preprocessing.size; 2 * std::ranges::max(size) <= longest;) {
    for (int64_t& side : size) side *= 2;
    try {
      Network::record(*module_of(plan), model.input_type(2), device);
      return size;
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace

Size2 backbone_frame(Size2 usual, int64_t side) {
  constexpr int64_t step = Backbone::last_stride;
  const double scale = static_cast<double>(side) / std::sqrt(usual[0] * usual[1]);
  for (int64_t& length : usual)
    length = step * std::max<int64_t>(std::llround(scale * static_cast<double>(length) / step), 1);
  return usual;
}

void require_whole_strides(Size2 size, std::string_view what) {
  if (size[0] % Backbone::last_stride == 0 && size[1] % Backbone::last_stride == 0) return;
  fail<UsageError>("this task needs a {} whose sides are multiples of {}, and not {}", what,
                   Backbone::last_stride, fmt::join(size, "x"));
}

bool Draft::is_asked(std::string_view prefix) const {
  return std::ranges::any_of(asked.given.values,
                             [&](const auto& entry) { return entry.first.starts_with(prefix); });
}

double Draft::passes() const { return passes_over(data, Settings(chosen), model); }

double passes_over(const TrainingData& data, const Settings& settings, const Model& model) {
  if (settings.steps == 0) return static_cast<double>(settings.epochs);
  const auto steps = static_cast<double>(settings.steps);
  if (!model.task->is_dense()) {
    const auto [height, width] = settings.window;
    const double seen =
        height > 0 ? 1.0 * height * width / (settings.size[0] * settings.size[1]) : 1;
    return seen * steps /
           static_cast<double>(std::max<int64_t>(data.train.count() / settings.batch, 1));
  }
  const int64_t scale = data.train.paired.empty() ? model.picture.scale : 1;
  const auto [height, width] = Region{.size = settings.size}.scaled(scale).size;
  return steps * static_cast<double>(settings.batch * height * width) /
         static_cast<double>(PictureSummary(data.train.facts).pixels);
}

Samples Task::take(const Samples& samples, const Demand& demand, std::string_view origin) const {
  Samples taken = samples;
  const bool is_met = demand.arrange ? demand.arrange(taken) : taken.keep_only(demand.targets);
  if (!is_met) {
    const auto doubt = doubt_about_folders(samples, origin);
    fail<MissingTargets>("{} does not suit the task {}, which needs {}{}", origin, name(),
                         paints() && samples.pictures.empty() ? "pictures" : demand.needs,
                         doubt ? ": " + *doubt : "");
  }
  if (const auto doubt = paints() ? doubt_about_pictures(samples, origin) : std::nullopt)
    fail("{}; or give a folder that holds only the pictures to learn from", *doubt);
  taken.keep_only(demand.targets);
  taken.are_masks = form() == AnswerForm::mask;
  if (!is_dense() && !(taken.marks_defects && !takes_steps())) taken.paired = {};
  for (const std::string& label : taken.target_names()) {
    if (const Decoded decoded = decode(label, "UTF-8"); !decoded.is_whole) {
      fail(
          "{} has a label that is not UTF-8, and begins '{}'; rename it, or name its encoding, as "
          "in --encoding windows-1252",
          origin, decoded.text);
    }
  }
  return taken;
}

std::string Task::recipe_for(const Request& /*asked*/, std::optional<Size2> /*frame*/,
                             bool /*is_long*/) const {
  return std::string(name());
}

Training Task::training(const SurveyedSamples& train) const {
  constexpr int64_t step = Backbone::last_stride;
  const Size2 usual = PictureSummary(train.facts).median;
  const int64_t pixels = usual[0] * usual[1];
  std::vector<Framing> framings;
  const auto add = [&](Size2 size) { framings.push_back({size, size}); };
  if (is_dense()) {
    for (int64_t side = 512; side >= 128; side -= step)
      add({std::min(side, usual[0] / step * step), std::min(side, usual[1] / step * step)});
    return {framings, {600, 0}, {1000, 100}, std::min<int64_t>(pixels / 2, 256L * 256)};
  }
  // Small pictures are enlarged, since a backbone has learnt things that are many strides wide.
  const int64_t least =
      std::clamp<int64_t>(round_up(2 * std::llround(std::sqrt(pixels)), step), 64, 128);
  for (int64_t side = 224; side >= least; side -= step) add(backbone_frame(usual, side));
  return {framings, {200, 6}, {300, 30}, std::min<int64_t>(16 * pixels, 192L * 192)};
}

Network Task::build(const RunPlan& plan, Device device) const { return record(plan, device); }

Network Task::record(const RunPlan& plan, Device device, const Network::Finish& finish) {
  const Model& model = plan.model;
  const auto module = module_of(plan);
  const SeedScope seeded(plan.settings.seed);
  bool has_output = false;
  try {
    return Network::record(*module, model.input_type(2), device,
                           [&](const Tensor& x, const Tensor& y) {
                             has_output = true;
                             return finish ? finish(x, y) : y;
                           });
  } catch (const ShapeError& error) {
    const bool has_pyramid = plan.settings.head == HeadName::fpn;
    if (has_output) throw;
    if (const std::optional<Size2> larger = larger_frame_that_fits(plan, device)) {
      fail<ShapeError>(
          "{}; pictures of {} are too small for the network, so give a --size such as {}",
          error.what(), fmt::join(model.preprocessing.size, "x"), fmt::join(*larger, "x"));
    }
    if (!model.task->is_dense() || (plan.settings.model != "unet" && !has_pyramid)) throw;
    fail<ShapeError>("the sides of --size must be multiples of {}: {}",
                     has_pyramid ? "32 for fpn" : "8 for unet", error.what());
  }
}

bool Task::renames_classes(const Draft& draft) {
  const std::vector<std::string>& before = draft.earlier->names;
  return draft.chosen.classes.value_or(before) != before && !are_all_places(before);
}

bool Task::knows_classes(const Draft& draft, const std::vector<std::string>& names) {
  const std::vector<std::string>& before = draft.earlier->names;
  // Some of a model's classes may be taught again by name. Numbers are no sign of being the same.
  if (renames_classes(draft) || (are_all_places(names) && names.size() != before.size()))
    return false;
  return std::ranges::count(match_classes(names, before), -1) == 0;
}

}  // namespace convoy::detail
