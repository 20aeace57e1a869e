#include <algorithm>

#include "base/errors.hpp"
#include "model/predictor.hpp"
#include "train/data_warnings.hpp"
#include "train/scoring/gallery.hpp"
#include "train/scoring/scorer.hpp"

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

class MaskScorer final : public Scorer {
 public:
  MaskScorer(const Model& model, Device device, Examples* examples)
      : model_(&model),
        device_(device),
        examples_(examples),
        tiler_(inference_of(model, device), footprint_of(*model.network), 1, device,
               model.bfloat16),
        confusion_(model.names) {}

  void add(const Samples& all, const Communicator& ranks) override {
    const Samples samples = all.select(Share::of(all.count(), ranks).indices());
    const auto read = [&](int64_t i) {
      MaskedPicture sample{model_->preprocessing.frame(samples.pictures, i),
                           model_->masks.classes_of(samples.paired.read(i))};
      require_paired_size(samples, i, size_of(sample.pixels), size_of(sample.classes), 1);
      return sample;
    };
    read_in_groups(samples.count(), pixels_in_a_batch(device_), read, {}, [&](const auto& group) {
      Tensors pictures;
      for (const auto& [index, sample] : group) pictures.push_back(sample.pixels);
      tiler_.run(pictures, [&](const Tiler::Piece& piece) {
        add_piece(samples, group[piece.picture], piece);
      });
    });
    result_.samples += samples.count();
  }

  void pool(const Communicator& ranks) override {
    confusion_.pool(ranks);
    pool_numbers(ranks, pixels_, unknown_pixels_, result_.loss, result_.samples);
    for (const std::string& name :
         gather(ranks, "unknown masks", std::exchange(first_unknown_, {}))) {
      if (first_unknown_.empty()) first_unknown_ = name;
    }
  }

  Evaluation finish() override {
    if (pixels_ == 0)
      fail("no pixel of the masks has one of the model's classes, {}", list_some(model_->names));
    if (unknown_pixels_ > 0) {
      result_.warnings.push_back(
          fmt::format("{} had values unknown to training, and did not count; the first is in {}",
                      counted(unknown_pixels_, "mask pixel"), first_unknown_));
    }
    result_.loss /= static_cast<double>(pixels_);
    result_.scores = MaskScores{confusion_};
    return result_;
  }

 private:
  void add_piece(const Samples& samples, const Numbered<MaskedPicture>& sample,
                 const Tiler::Piece& piece) {
    const Region region{piece.corner, size_of(piece.values)};
    const Tensor truths = cut_out(sample.value.classes, region);
    const Tensor guesses = blank_picture(DType::u8, 1, region.size);
    uint8_t* guess = levels_of<uint8_t>(guesses).data();
    std::span<const float> logits = levels_of<float>(piece.values);
    for (const uint8_t truth : levels_of<uint8_t>(truths)) {
      const Scores scores{logits.first(model_->names.size())};
      logits = logits.subspan(scores.logits.size());
      const int64_t best = *guess++ = scores.best();
      if (truth == MaskFormat::unknown_class && unknown_pixels_++ == 0)
        first_unknown_ = samples.paired.name(sample.index);
      if (truth >= MaskFormat::unknown_class) continue;
      confusion_.add(truth, best);
      result_.loss += scores.log_sum_exp() - scores.logits[truth];
      ++pixels_;
    }

    const auto part =
        part_to_show(piece, size_of(sample.value.pixels), sample.index, samples.count());
    if (!examples_ || !part) return;
    examples_->comparisons.push_back(
        {samples.pictures.name(sample.index),
         {{"input",
           for_display(cut_out(cut_out(sample.value.pixels, region), *part), model_->picture.peak)},
          {"model", in_false_colours(cut_out(guesses, *part))},
          {"truth", in_false_colours(cut_out(truths, *part))}}});
  }

  const Model* model_;
  Device device_;
  Examples* examples_;
  Tiler tiler_;
  Confusion confusion_;
  int64_t pixels_ = 0, unknown_pixels_ = 0;
  std::string first_unknown_;
  Evaluation result_;
};

}  // namespace

std::unique_ptr<Scorer> make_mask_scorer(const Model& model, Device device, Examples* examples) {
  return std::make_unique<MaskScorer>(model, device, examples);
}

}  // namespace convoy::detail
