#include "tasks/mask_scorer.hpp"

#include "convoy/ops.hpp"
#include "data/survey.hpp"
#include "model/multi_scale.hpp"
#include "tasks/losses.hpp"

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
  return [logits_of = pixel_logits_of(model, device)](const Tensor& both) {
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
        tiler_(guesses_and_losses(model, device), footprint_of_logits(model), 1, device,
               model.bfloat16, model.seed),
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

}  // namespace

std::unique_ptr<Scorer> make_mask_scorer(const Model& model, Device device, Examples* examples) {
  return std::make_unique<MaskScorer>(model, device, examples);
}

}  // namespace convoy::detail
