#include "cpu/pipeline/epilogue.hpp"

#include "cpu/products/work.hpp"

namespace convoy::detail::cpu {

namespace {

using StepKind = Pipeline::Step::Kind;

Finishing activation_for(const Pipeline::Step& step) {
  using enum Finishing::Activation;
  if (step.applies<Relu>()) return {.activation = clamp, .low = 0, .high = INFINITY};
  if (step.applies<Clamp>()) {
    const auto [low, high] = bits_as<Clamp>(step.formula.parameters);
    return {.activation = clamp, .low = static_cast<float>(low), .high = static_cast<float>(high)};
  }
  if (step.applies<HardSwish>()) return {.activation = hardswish};
  if (step.applies<Silu>()) return {.activation = silu};
  return {.activation = step.applies<Gelu>() ? gelu : none};
}

}  // namespace

Coding coding_of(const std::optional<FakeQuantize>& levels) {
  if (!levels) return {};
  return {static_cast<float>(levels->scale), static_cast<float>(1 / levels->scale),
          static_cast<int>(levels->zero_point)};
}

Coding coding_of_operand(const Pipeline& pipeline, int operand) {
  const auto found = pipeline.operand_levels.find(operand);
  return found == pipeline.operand_levels.end() ? Coding{} : coding_of(found->second);
}

LeadingSteps::LeadingSteps(const KernelRequest& request, const Pipeline::Stage& stage,
                           std::vector<Pipeline::Step>& steps)
    : scale(round_up(stage.result.channels, routines().lanes), 1), bias(scale.size()) {
  const auto constant = [&](int operand) {
    return std::span(static_cast<const float*>(request.constants[operand]), stage.result.channels);
  };
  if (stage.levels) {
    std::ranges::transform(constant(stage.weights + 1), scale.begin(), [&](float of_weights) {
      return of_weights * static_cast<float>(stage.levels->scale);
    });
  }
  for (; !steps.empty(); steps.erase(steps.begin())) {
    const Pipeline::Step& step = steps.front();
    if (step.kind == StepKind::unary || step.varies.samples || !request.constants[step.operand])
      break;
    scales = scales || step.kind == StepKind::multiply;
    for (size_t c = 0; const float value : constant(step.operand)) {
      if (step.kind == StepKind::multiply) scale[c] *= value;
      bias[c] = step.kind == StepKind::multiply ? bias[c] * value : bias[c] + value;
      ++c;
    }
  }
}

void LeadingSteps::take_addend(const Pipeline& pipeline, std::vector<Pipeline::Step>& steps) {
  if (steps.empty() || steps.front().kind != StepKind::add || !steps.front().varies.is_full() ||
      pipeline.operand_levels.contains(steps.front().operand))
    return;
  addend = steps.front().operand;
  steps.erase(steps.begin());
}

void LeadingSteps::take_relu(std::vector<Pipeline::Step>& steps) {
  const Finishing first = steps.empty() ? Finishing{} : activation_for(steps.front());
  if (first.activation != Finishing::Activation::clamp || first.low != 0) return;
  rectifies = true;
  ceiling = first.high;
  steps.erase(steps.begin());
}

Destination LeadingSteps::destination(const Launch& launch, float* data, int64_t element,
                                      int64_t channel) const {
  return {.data = data,
          .addend = addend > 0 ? operand(launch, addend) + element : nullptr,
          .bias = bias.data() + channel,
          .rectifies = rectifies,
          .scale = scales ? scale.data() + channel : nullptr,
          .ceiling = ceiling};
}

void drop_steps_implied_by(const Coding& stored, std::vector<Pipeline::Step>& steps) {
  if (!stored.is_bytes()) return;
  while (!steps.empty() && (coding_of(steps.back().rounding()) == stored ||
                            (steps.back().applies<Relu>() && stored.zero_point == 0)))
    steps.pop_back();
}

TileSteps::TileSteps(const Pipeline& pipeline, const Pipeline::Picture& picture,
                     std::vector<Pipeline::Step> steps) {
  if (!steps.empty()) last_ = activation_for(steps.back());
  if (last_.activation != Finishing::Activation::none) steps.pop_back();
  for (const Pipeline::Step& step : steps) {
    const int64_t of_sample = picture.channels * (step.varies.pixels ? picture.pixels() : 1);
    passes_.push_back(
        {step, routines().loop_for(step.formula), coding_of_operand(pipeline, step.operand),
         step.varies.samples ? of_sample : 0, step.varies.pixels ? picture.channels : 0});
  }
  if (passes_.empty() || passes_.back().kind == StepKind::unary ||
      last_.activation > Finishing::Activation::clamp)
    return;
  combination_ = passes_.back();
  passes_.pop_back();
}

void TileSteps::Pass::combine_in(Finishing& finishing, const Launch& launch,
                                 const Tile& tile) const {
  const int64_t first =
      tile.sample * sample_step + tile.pixels.begin * pixel_step + tile.channels.begin;
  finishing.combination =
      kind == StepKind::add ? Finishing::Combination::add : Finishing::Combination::multiply;
  finishing.other = {
      static_cast<std::byte*>(launch.inputs[operand]) + first * coding.element_bytes(), pixel_step,
      coding};
}

void TileSteps::run_passes(const Launch& launch, const Tile& tile) const {
  auto* values = static_cast<float*>(tile.rows.data);
  for (const Pass& pass : passes_) {
    if (pass.kind == StepKind::unary) {
      pass.loop(pass.formula, values, nullptr, values, length_of(tile.pixels) * tile.rows.step);
      continue;
    }
    Finishing in_place{.from = tile.rows,
                       .rows = length_of(tile.pixels),
                       .columns = length_of(tile.channels),
                       .to = tile.rows};
    pass.combine_in(in_place, launch, tile);
    routines().finish(in_place);
  }
}

void TileSteps::store(const Launch& launch, const Tile& tile, float* sums, const Rows& to) const {
  Finishing pass = last_;
  pass.from = tile.rows;
  pass.rows = length_of(tile.pixels);
  pass.columns = length_of(tile.channels);
  pass.sums = sums;
  pass.to = to;
  if (combination_) combination_->combine_in(pass, launch, tile);
  routines().finish(pass);
}

}  // namespace convoy::detail::cpu
