#include "tasks/realistic.hpp"

#include "base/checksum.hpp"
#include "convoy/ops.hpp"
#include "graph/generator.hpp"
#include "graph/tensor_data.hpp"
#include "tasks/critic.hpp"
#include "tasks/perceptual_loss.hpp"
#include "tasks/picture_task.hpp"

namespace convoy::detail {
namespace {

/// Texture is faint beside the picture, and edges must not drown it.
Tensor magnified(const Tensor& detail) { return 10 * detail / sqrt(1 + 8 * abs(detail)); }

/// What the critic sees of a result or a target. `given` is the normalized input, at their size.
Tensor critics_view(const Model& model, const Tensor& picture, const Tensor& given) {
  if (model.picture.scale > 1) return concat({magnified(picture - given), 2 * given});
  const Tensor smooth = avg_pool2d(picture, 3, {.stride = 1, .padding = 1, .count_padding = false});
  Tensors views{magnified(picture - smooth), picture};
  // An autoencoder's input is its target, and would give every result away.
  if (model.task->is_dense()) views.push_back(given);
  return concat(views);
}

std::shared_ptr<Critic> critic_for(const Model& model, const RunPlan& plan, Device device) {
  Shape shape = model.task->output_shape(model);
  shape.insert(shape.begin(), 2);
  Shape given = shape;
  given[1] = model.input_type(1).dim(1);
  const Tensor view = critics_view(model, Tensor::full(shape, 0), Tensor::full(given, 0));
  const SeedScope seeded(mix_digests(plan.settings.seed, 1));
  try {
    return std::make_shared<Critic>(plan.critic, type_of(view), device);
  } catch (const ShapeError& error) {
    fail<ShapeError>("the critic cannot take pictures of {}x{}: {}", shape[2], shape[3],
                     error.what());
  }
}

}  // namespace

void check_realistic_settings(const Request& asked) {
  if (asked.chosen.realistic == true) return;
  for (const std::string_view key : std::span(realistic_settings).subspan(1)) {
    if (asked.given.values.contains(key))
      asked.given.rethrow({key, fmt::format("'{}' is only for --realistic", key)});
  }
}

void decide_on_critic(Draft& draft) {
  Choices& chosen = draft.chosen;
  if (chosen.realistic != true) return;
  // A perceptual loss holds a result to its target too, and without one the critic has more say.
  if (chosen.perceptual_loss == 0.0 && !draft.asked.chosen.adversarial_loss)
    chosen.adversarial_loss = *chosen.adversarial_loss * 0.75;
  if (draft.asked.chosen.average_decay) return;
  // It reaches over about a thirtieth of the run.
  Settings one_step(chosen);
  one_step.steps = 1;
  const double steps = draft.passes() / passes_over(draft.data, one_step, draft.model);
  chosen.average_decay = std::round(1e4 * std::clamp(1 - 30 / steps, 0.0, 0.999)) / 1e4;
}

Objective realistic_objective(const Model& model, const RunPlan& plan, Device device,
                              const std::function<Attempt(const Batch&)>& paint) {
  const Settings& settings = plan.settings;
  const std::shared_ptr<Critic> critic = critic_for(model, plan, device);
  const LossFunction perceptual =
      plan.perceiver ? perceptual_loss(*plan.perceiver, device) : nullptr;
  const auto losses = [=, &model, &settings,
                       normalize = model.normalizer(device)](const Batch& batch) {
    const auto [truth, inputs, target, output] = paint(batch);
    const Tensor given = enlarge(normalize(inputs), model.picture.scale);
    const TensorFunction judge = critic->for_step();
    const auto scores = [&](const Tensor& picture) {
      const Tensor view = critics_view(model, picture, given);
      if (settings.critic_noise == 0) return judge(view);
      return judge(view + randn(view.shape(), DType::f32, device) *
                              (settings.critic_noise * critic->lead()));
    };
    // Both networks learn from one look at the result.
    const Tensor of_made = scores(output), of_real = scores(target);
    if (settings.critic_noise > 0) critic->update_lead(of_made, of_real);

    std::vector<NamedLoss> all{
        {"pixel", settings.pixel_loss * mean_absolute_error(output, target)},
        {.name = "adversarial",
         .value = settings.adversarial_loss * mean(square(of_made)),
         .start = settings.critic_start},
        {"critic", mean(square(of_made - 1)) + mean(square(of_real)), "critic"}};
    if (perceptual) {
      const double white = model.picture.peak;
      const Tensor apart =
          perceptual(model.task->answer(model, inputs, output) / white, unit_floats(truth) / white);
      all.push_back({.name = "perceptual",
                     .value = settings.perceptual_loss * apart,
                     .start = settings.critic_start});
    }
    return all;
  };
  return {losses,
          {{"critic", critic,
            rule_of(settings, settings.critic_lr > 0 ? settings.critic_lr : 0.3 * settings.lr)}}};
}

}  // namespace convoy::detail
