// One class for each pixel, learnt from masks.
#include <algorithm>
#include <numeric>

#include "convoy/ops.hpp"
#include "data/augment/probe.hpp"
#include "data/targets/mask_values.hpp"
#include "graph/generator.hpp"
#include "model/drawing.hpp"
#include "model/foreign_onnx.hpp"
#include "tasks/mask_scorer.hpp"
#include "tasks/task.hpp"
#include "zoo/backbone.hpp"

namespace convoy::detail {
namespace {

/// The masks' own colours, which their user knows, if they have some that can be told apart.
Palette colours_of_classes(const MaskFormat& masks) {
  Palette own;
  for (const int64_t value : masks.values) {
    if (masks.form == MaskFormat::Form::colour) own.push_back(unpack_colour(value));
    if (masks.form == MaskFormat::Form::palette) own.push_back(unpack_colour(masks.palette[value]));
  }
  const auto has_twin = [&](const Colour& colour) {
    const auto is_close = [](int a, int b) { return std::abs(a - b) < 16; };
    return std::ranges::count_if(own, [&](const Colour& other) {
             return std::ranges::equal(colour, other, is_close);
           }) > 1;
  };
  const bool are_usable = !own.empty() && std::ranges::none_of(own, has_twin);
  return are_usable ? own : distinct_colours(std::ssize(masks.values));
}

/// Those of PyTorch-Encoding: a classifier of the features before the last and, for `encnet`, one
/// of the classes that the picture has.
std::vector<SideHead> side_heads(const Model& model, const Settings& settings,
                                 const LossFunction& of_pixels, Device device) {
  constexpr double weight = 0.2;
  if (!dilates(settings.head)) return {};
  Network& network = *model.network;
  const SeedScope seeded(settings.seed + 1);
  std::vector<SideHead> sides;
  const auto add = [&](const char* name, nn::Sequential head, std::string_view layer,
                       const LossFunction& loss) {
    const std::string& value = network.result_of(layer);
    const TensorType type = network.infer_value(model.input_type(2), device, value);
    const auto recorded = std::make_shared<Network>(Network::record(head, type, device));
    sides.push_back({{name, recorded, rule_of(settings, std::max(settings.head_lr, settings.lr))},
                     value,
                     loss});
  };
  const auto at_the_stride = [](Tensor masks) {
    for (const int64_t axis : {2, 3})
      masks = slice(masks, axis, dilated_stride / 2, to_end, dilated_stride);
    return masks;
  };
  const std::optional<Architecture> architecture = architecture_within(network);
  if (!architecture) fail("the head {} has lost its backbone", name_of(settings.head));
  add("auxiliary", auxiliary_classifier(model.outputs()),
      architecture->make(1).end_of_third_stage(), [=](const Tensor& logits, const Tensor& masks) {
        return weight * of_pixels(logits, at_the_stride(masks));
      });
  if (settings.head != HeadName::encnet) return sides;
  add("presence", nn::Sequential(nn::Linear(model.outputs())), encnet_code,
      [=](const Tensor& logits, const Tensor& masks) {
        const Tensor are_present = amax(one_hot(at_the_stride(masks), logits.dim(1)), {2, 3});
        return weight / static_cast<double>(logits.dim(1)) * bce_with_logits(logits, are_present);
      });
  return sides;
}

void guard_against_overfitting(Draft& draft) {
  Choices& chosen = draft.chosen;
  if (draft.passes() >= many_passes && !draft.is_asked("augment.")) {
    chosen.zoom = {0.85, 1.2};
    chosen.rotate = 10;
    // Deeper pictures, and those of other channels, are often calibrated measurements.
    const Preprocessing& input = draft.model.preprocessing;
    if (input.depth == DType::u8 && (input.channels == 1 || input.channels == 3))
      chosen.colour = 0.3;
  }
  if (draft.passes() >= very_many_passes && draft.backbone && !chosen.stochastic_depth)
    chosen.stochastic_depth = 0.3;
}

class Segment final : public Task {
 public:
  Segment()
      : Task({.name = "segment",
              .form = AnswerForm::mask,
              .settings = {"classes", "balance", "dice", "ignore", "draw", "augment.lighting",
                           "augment.mixup", "multi-scale"},
              .head = HeadName::fpn}) {}

  void expose_logits(Network& network) const override { network.expose_logits(); }

  [[nodiscard]] Tensor answer(const Model&, const Tensor&, const Tensor& logits) const override {
    return softmax(logits);
  }

  /// The legend gives each class's value too, which tells apart names that cannot be lettered.
  void draw(Drawing& drawing, const Model& model, const Tensor& classes) const override {
    const Palette colours = colours_of_classes(model.masks);
    drawing.tint(classes, colours);
    std::vector<bool> is_present(colours.size());
    for (const uint8_t label : levels_of<uint8_t>(classes)) is_present[label] = true;
    for (size_t i = 0; i < colours.size(); ++i) {
      if (!is_present[i]) continue;
      const std::string value = model.masks.name_of(model.masks.values[i]);
      const std::string& name = model.names[i];
      drawing.add_to_legend(colours[i], name == value ? name : fmt::format("{}: {}", value, name));
    }
  }

  [[nodiscard]] Match match(const GraphResult& result) const override {
    if (result.is_row()) return Match::none;
    const bool is_normalized =
        result.kind == ResultKind::distribution || result.activation == FinalActivation::softmax;
    const bool is_plain =
        result.has_class_scores() && (is_normalized || !result.has_input_channels());
    return is_plain ? Match::plain : Match::possible;
  }

  void adopt(Model& model, const GraphResult& result, Device device) const override {
    end_in_softmax_logits(model, result, device);
    model.masks.values.resize(model.names.size());
    std::iota(model.masks.values.begin(), model.masks.values.end(), 0);
  }

  [[nodiscard]] bool suits(const SurveyedSamples& samples) const override {
    return !samples.paired.empty() && samples.are_masks;
  }

  [[nodiscard]] Demand demand(const Choices&, const Model*) const override {
    return {TargetKind::any, "pictures with masks or outlines, which --targets can name",
            [](Samples& samples) { return !samples.paired.empty(); }};
  }

  [[nodiscard]] bool keeps_head(const Draft& draft) const override {
    const SurveyedSamples& train = draft.data.train;
    if (!train.mask_classes.empty()) {
      const auto [format, names] = train.mask_format(draft.chosen.columns().ignore);
      return names == draft.earlier->names && format.values == draft.earlier->masks.values;
    }
    const MaskCensus::Tally tally = draft.data.train.masks.tally(draft.earlier->masks);
    const bool is_foreign = draft.earlier->recipe.empty();
    return !renames_classes(draft) && tally.unknown == 0 &&
           !(is_foreign && std::ranges::count(tally.pixels, 0) > 0);
  }

  void describe_output(Draft& draft) const override {
    const PictureSummary pictures(draft.data.train.facts);
    Model& model = draft.model;
    model.picture = {.peak = pictures.peak, .float_white = pictures.float_white};
    std::tie(model.masks, model.names) =
        draft.data.train.mask_format(draft.chosen.columns().ignore);
  }

  void decide(Draft& draft) const override {
    const auto& ignore = draft.chosen.ignore;
    if (ignore && draft.data.train.mask_format(*ignore).first.ignored != draft.model.masks.ignored)
      draft.given.rethrow({"ignore", "the model to go on from ignores other values"});
    guard_against_overfitting(draft);
    if (draft.chosen.dice) return;
    if (draft.backbone) draft.chosen.dice = 1;
    if (draft.earlier) draft.chosen.dice = request_kept_in(draft.earlier->recipe).chosen.dice;
  }

  [[nodiscard]] Augmentation keeping_meaning(Augmentation wanted,
                                             const Draft& draft) const override {
    return keeping_masks(wanted, draft.data.train, draft.model.preprocessing, draft.model.masks);
  }

  void check(const RunPlan& plan, const TrainingData& data, Warnings& warnings) const override {
    const MaskFormat& masks = plan.model.masks;
    const std::string classes =
        list_some(data.train.mask_classes.empty() ? masks.class_names() : plan.model.names);
    if (data.train.masks.tally(masks).unknown > 0)
      fail("the masks have values besides those of the model's classes, {}", classes);
    const MaskCensus::Tally scored = data.validation.masks.tally(masks);
    if (std::ranges::max(scored.pixels) == 0)
      fail("no validation mask has one of the training masks' values, {}", classes);
    if (scored.unknown > 0 && scored.pixels.size() == 2 && std::ranges::min(scored.pixels) == 0) {
      fail(
          "the validation masks have another value in place of one of the training masks', {}; "
          "give them all the same values",
          classes);
    }
    if (scored.unknown > 0) {
      warnings.push_back(
          fmt::format("the validation masks have values besides the training masks', {}", classes));
    }
    if (data.train.mask_classes.empty())
      check_mask_classes(masks, data.train.paired, plan.settings.ignore, warnings);
  }

  [[nodiscard]] Objective objective(const Model& model, const RunPlan& plan,
                                    const TrainingData& data, Device device) const override {
    const Settings& settings = plan.settings;
    expose_logits(*model.network);
    const std::vector<int64_t> pixels =
        settings.balance ? data.train.masks.tally(model.masks).pixels : std::vector<int64_t>();
    const auto motion = std::make_shared<PixelMotion>(PixelMotion::Kind::masks);
    const LossFunction of_pixels = pixel_cross_entropy(settings.label_smoothing, pixels, device);
    return TrainingPass(model, settings, data.train, device, motion)
        .minimizing(
            [of_pixels, dice = settings.dice](const Tensor& logits, const Tensor& masks) {
              const Tensor loss = of_pixels(logits, masks);
              return dice > 0 ? loss + dice * dice_loss(logits, masks) : loss;
            },
            side_heads(model, settings, of_pixels, device));
  }

  [[nodiscard]] std::unique_ptr<Scorer> scorer(const Model& model, Device device,
                                               Examples* examples) const override {
    return make_mask_scorer(model, device, examples);
  }
};

}  // namespace

const Task& segment_task() {
  static const Segment task;
  return task;
}

}  // namespace convoy::detail
