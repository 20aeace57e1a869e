// One class for each pixel, learnt from masks.
#include <algorithm>
#include <numeric>

#include "convoy/ops.hpp"
#include "data/augment/probe.hpp"
#include "data/targets/mask_values.hpp"
#include "model/drawing.hpp"
#include "model/foreign_onnx.hpp"
#include "model/predictor.hpp"
#include "tasks/task.hpp"

namespace convoy::detail {
namespace {

struct MaskedPicture {
  Tensor pixels;
  Tensor classes;
};

/// Masks that number their classes look black, so the report gives them colours of its own.
Tensor in_false_colours(const Tensor& classes) {
  Tensor picture = blank_picture(DType::u8, 3, size_of(classes));
  uint8_t* next = levels_of<uint8_t>(picture).data();
  for (const uint8_t label : levels_of<uint8_t>(classes)) {
    for (const int step : {220, 157, 59}) {
      *next++ = label >= MaskFormat::unknown_class ? 128 : (30 + label * step) % 256;
    }
  }
  return picture;
}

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

/// The picture with its classes as a last channel, so that a tile takes both to the device.
Tensor joined(const MaskedPicture& sample) {
  const Tensor& pixels = sample.pixels;
  Tensor both = blank_picture(pixels.dtype(), pixels.dim(1) + 1, size_of(pixels));
  paste(both, pixels, {0, 0});
  paste(both, with_depth(sample.classes, pixels.dtype()), {0, 0}, pixels.dim(1));
  return both;
}

/// From joined pictures to each pixel's guess and loss. Bringing all the logits to the host would
/// take a GPU longer than computing them.
TensorFunction guesses_and_losses(const Model& model, Device device) {
  return [logits_of = inference_of(model, device)](const Tensor& both) {
    const Tensor logits = logits_of(slice(both, 1, 0, -1));
    const Tensor truths = (unit_floats(slice(both, 1, -1)) * 255 + 0.25).to(DType::i32);
    const Tensor losses = -sum(one_hot(truths, logits.dim(1)) * log_softmax(logits), {1}, true);
    return concat({reshape(argmax(logits).to(DType::f32), losses.shape()), losses});
  };
}

class MaskScorer final : public Scorer {
 public:
  MaskScorer(const Model& model, Device device, Examples* examples)
      : model_(&model),
        device_(device),
        examples_(examples),
        tiler_(guesses_and_losses(model, device), footprint_of(*model.network), 1, device,
               model.bfloat16),
        confusion_(model.names) {}

  void add(const Samples& all, const Communicator& ranks) override {
    const Samples samples = all.select(Share::of(all.count(), ranks).indices());
    const auto read = [&](int64_t i) {
      MaskedPicture sample{model_->preprocessing.frame(samples.pictures, i),
                           model_->masks.classes_of(samples.paired.read(i))};
      require_paired_size(samples, i, size_of(sample.pixels), size_of(sample.classes), 1);
      sample.pixels = joined(sample);
      return sample;
    };
    read_in_groups(samples.count(), pixels_in_a_batch(device_), read, {}, [&](const auto& group) {
      Tensors pictures;
      for (const auto& [index, sample] : group) pictures.push_back(sample.pixels);
      tiler_.run(pictures, [&](const Tiler::Piece& piece) {
        add_piece(samples, group[piece.picture], piece);
      });
    });
    samples_ += samples.count();
  }

  void pool(const Communicator& ranks) override {
    confusion_.pool(ranks);
    pool_numbers(ranks, pixels_, unknown_pixels_, loss_, samples_);
    for (const std::string& name :
         gather(ranks, "unknown masks", std::exchange(first_unknown_, {}))) {
      if (first_unknown_.empty()) first_unknown_ = name;
    }
  }

  Evaluation finish() override {
    if (pixels_ == 0)
      fail("no pixel of the masks has one of the model's classes, {}", list_some(model_->names));
    Evaluation result = iou_metrics(confusion_);
    if (unknown_pixels_ > 0) {
      result.warnings.push_back(
          fmt::format("{} had values unknown to training, and did not count; the first is in {}",
                      counted(unknown_pixels_, "mask pixel"), first_unknown_));
    }
    result.samples = samples_;
    result.loss = loss_ / static_cast<double>(pixels_);
    return result;
  }

 private:
  void add_piece(const Samples& samples, const Numbered<MaskedPicture>& sample,
                 const Tiler::Piece& piece) {
    const Region region{piece.corner, size_of(piece.values)};
    const Tensor truths = cut_out(sample.value.classes, region);
    const Tensor guesses = blank_picture(DType::u8, 1, region.size);
    uint8_t* guess = levels_of<uint8_t>(guesses).data();
    const float* next = levels_of<float>(piece.values).data();
    for (const uint8_t truth : levels_of<uint8_t>(truths)) {
      const uint8_t best = *guess++ = static_cast<uint8_t>(*next++);
      const float loss = *next++;
      if (truth == MaskFormat::unknown_class && unknown_pixels_++ == 0)
        first_unknown_ = samples.paired.name(sample.index);
      if (truth >= MaskFormat::unknown_class) continue;
      confusion_.add(truth, best);
      loss_ += loss;
      ++pixels_;
    }

    const auto part =
        part_to_show(piece, size_of(sample.value.pixels), sample.index, samples.count());
    if (!examples_ || !part) return;
    const Tensor both = cut_out(cut_out(sample.value.pixels, region), *part);
    examples_->comparisons.push_back(
        {samples.pictures.name(sample.index),
         {{"input", input_for_display(some_channels(both, both.dim(1) - 1), *model_)},
          {"model", in_false_colours(cut_out(guesses, *part))},
          {"truth", in_false_colours(cut_out(truths, *part))}}});
  }

  const Model* model_;
  Device device_;
  Examples* examples_;
  Tiler tiler_;
  Confusion confusion_;
  int64_t samples_ = 0, pixels_ = 0, unknown_pixels_ = 0;
  std::string first_unknown_;
  double loss_ = 0;
};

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
                           "augment.mixup"},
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

  [[nodiscard]] Objective objective(const Model& model, const Settings& settings,
                                    const TrainingData& data, Device device) const override {
    expose_logits(*model.network);
    const std::vector<int64_t> pixels =
        settings.balance ? data.train.masks.tally(model.masks).pixels : std::vector<int64_t>();
    const auto motion = std::make_shared<PixelMotion>(PixelMotion::Kind::masks);
    const LossFunction of_pixels = pixel_cross_entropy(settings.label_smoothing, pixels, device);
    return TrainingPass(model, settings, data.train, device, motion)
        .minimizing([of_pixels, dice = settings.dice](const Tensor& logits, const Tensor& masks) {
          const Tensor loss = of_pixels(logits, masks);
          return dice > 0 ? loss + dice * dice_loss(logits, masks) : loss;
        });
  }

  [[nodiscard]] std::unique_ptr<Scorer> scorer(const Model& model, Device device,
                                               Examples* examples) const override {
    return std::make_unique<MaskScorer>(model, device, examples);
  }
};

}  // namespace

const Task& segment_task() {
  static const Segment task;
  return task;
}

}  // namespace convoy::detail
