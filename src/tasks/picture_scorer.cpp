// PSNR over all channels, of results clamped to the range of the pixels, with no border removed.
#include <algorithm>
#include <cmath>

#include "convoy/ops.hpp"
#include "data/pictures/measurements.hpp"
#include "graph/generator.hpp"
#include "model/painter.hpp"
#include "model/predictor.hpp"
#include "tasks/picture_task.hpp"

namespace convoy::detail {
namespace {

/// One sample, ready to be scored.
struct ScoredPair {
  /// The truth.
  Tensor pixels;
  /// Undefined if it is made from the truth.
  Tensor input;
};

/// In decibels.
struct PictureScores {
  double psnr = 0, baseline_psnr = 0;
};

/// Sums of squared errors.
struct Errors {
  double model = 0, baseline = 0, values = 0;
  /// Not errors: the energies of the result's Laplacian, and of the truth's.
  double detail = 0, true_detail = 0;

  void add(const Errors& other) {
    model += other.model;
    baseline += other.baseline;
    values += other.values;
    detail += other.detail;
    true_detail += other.true_detail;
  }
};

/// Gives, channel after channel: the result, the baseline, and the network's own output.
TensorFunction views_of(const PictureTask& task, const Model& model, Device device) {
  return [&task, &model, forward = inference_of(model, device)](const Tensor& pictures) {
    const Tensor output = forward(pictures);
    return concat({within_range(task.answer(model, pictures, output), model.picture),
                   within_range(task.baseline(model, pictures), model.picture), output});
  };
}

double squared_distance(const Tensor& a, const Tensor& b) { return sum_squares(a - b).item(); }

/// Of each inner pixel's difference from the mean of the 3x3 around it.
double laplacian_energy(const Tensor& picture) {
  if (std::ranges::min(size_of(picture)) < 3) return 0;
  return squared_distance(trim2d(picture, 1), avg_pool2d(picture, 3, {.stride = 1}));
}

class PictureScorer final : public Scorer {
 public:
  PictureScorer(const PictureTask& task, const Model& model, Device device, Examples* examples)
      : task_(&task),
        model_(&model),
        device_(device),
        examples_(examples),
        scoring_(task.scoring(model)),
        tiler_(views_of(task, model, device), footprint_of(model), model.picture.scale, device,
               model.bfloat16, model.seed) {}

  void add(const Samples& all, const Communicator& ranks) override {
    const Share share = Share::of(all.count(), ranks);
    const Samples samples = all.select(share.indices());
    const auto read = [&](int64_t i) { return read_pair(samples, i); };
    read_in_groups(samples.count(), pixels_in_a_batch(device_), read, {},
                   [&](const auto& group) { add_group(samples, share.first, group); });
  }

  void pool(const Communicator& ranks) override {
    pool_numbers(ranks, pooled_.model, pooled_.baseline, pooled_.values, sums_.psnr,
                 sums_.baseline_psnr, detail_, outputs_, loss_, samples_);
  }

  Evaluation finish() override {
    const auto samples = static_cast<double>(samples_);
    const PictureScores mean{sums_.psnr / samples, sums_.baseline_psnr / samples};
    const auto [psnr, baseline] = scoring_.pools_pixels ? scores_of(pooled_) : mean;
    Evaluation result = psnr_metrics(psnr, baseline, scoring_.baseline_name);
    result.others.push_back({"detail", "Detail", detail_ / samples, {.decimals = 2}});
    result.remarks += fmt::format("; detail {:.2f}", detail_ / samples);
    result.samples = samples_;
    result.loss = loss_ / outputs_;
    return result;
  }

 private:
  [[nodiscard]] ScoredPair read_pair(const Samples& samples, int64_t i) const {
    const int64_t scale = model_->picture.scale;
    const Tensor picture = model_->preprocessing.frame(samples.pictures, i);
    if (samples.paired.empty()) {
      Size2 size = size_of(picture);
      for (int64_t& side : size) side = std::max(side / scale * scale, scale);
      return {cut_out(picture, {.size = size}), {}};
    }
    const Tensor truth = model_->target_preprocessing().frame(samples.paired, i);
    require_paired_size(samples, i, size_of(picture), size_of(truth), scale);
    return {truth, picture};
  }

  [[nodiscard]] PictureScores scores_of(const Errors& errors) const {
    const auto psnr = [&](double squares) {
      constexpr double least_error =
          1e-10;  // so that a perfect picture scores 100, and not infinity
      const double error = squares / errors.values / std::pow(model_->picture.peak, 2);
      return -10 * std::log10(error < least_error ? least_error : error);
    };
    return {psnr(errors.model), psnr(errors.baseline)};
  }

  void add_group(const Samples& samples, int64_t first,
                 const std::vector<Numbered<ScoredPair>>& group) {
    Tensors inputs;
    for (const auto& [index, pair] : group) {
      const SeedScope same_noise_each_time(first + index);
      inputs.push_back(pair.input.defined()
                           ? pair.input
                           : PictureTask::spoilt(*model_, task_->degrade(*model_, pair.pixels)));
    }
    std::vector<Errors> errors(group.size());
    tiler_.run(inputs, [&](const Tiler::Piece& piece) {
      errors[piece.picture].add(
          score_piece(samples, group[piece.picture], inputs[piece.picture], piece));
    });
    for (const Errors& of_picture : errors) {
      const PictureScores scores = scores_of(of_picture);
      sums_.psnr += scores.psnr;
      sums_.baseline_psnr += scores.baseline_psnr;
      // What rounding to 8 bits leaves, so that a flat picture has a ratio.
      const double least = of_picture.values * std::pow(model_->picture.peak / 255, 2) / 12;
      detail_ += (of_picture.detail + least) / (of_picture.true_detail + least);
      pooled_.add(of_picture);
      ++samples_;
    }
  }

  Errors score_piece(const Samples& samples, const Numbered<ScoredPair>& pair, const Tensor& input,
                     const Tiler::Piece& piece) {
    const Region region{piece.corner, size_of(piece.values)};
    const Tensor truth = with_depth(cut_out(pair.value.pixels, region), DType::f32);
    const int64_t channels = truth.dim(1);
    const Tensor result = slice(piece.values, 1, 0, channels);
    const Tensor baseline = slice(piece.values, 1, channels, 2 * channels);
    const Tensor output = slice(piece.values, 1, 2 * channels);
    loss_ += squared_distance(output, task_->target_for(*model_, truth));
    outputs_ += static_cast<double>(output.size());

    const auto part = part_to_show(piece, size_of(pair.value.pixels), pair.index, samples.count());
    if (examples_ && part) {
      const ContrastStretch stretch(cut_out(truth, *part));
      const auto view = [&](const Tensor& picture) {
        const Tensor shown = cut_out(picture, *part);
        return model_->makes_measurements() ? stretch.show(shown)
                                            : for_display(shown, model_->picture.peak);
      };
      const Tensor before = scoring_.shows_input
                                ? input_for_display(cut_out(cut_out(input, region), *part), *model_)
                                : view(baseline);
      examples_->comparisons.push_back(
          {samples.pictures.name(pair.index),
           {{scoring_.caption, before}, {"model", view(result)}, {"truth", view(truth)}}});
    }
    return {squared_distance(result, truth), squared_distance(baseline, truth),
            static_cast<double>(truth.size()), laplacian_energy(result), laplacian_energy(truth)};
  }

  const PictureTask* task_;
  const Model* model_;
  Device device_;
  Examples* examples_;
  PictureTask::Scoring scoring_;
  Tiler tiler_;
  Errors pooled_;
  PictureScores sums_;
  double detail_ = 0, outputs_ = 0, loss_ = 0;
  int64_t samples_ = 0;
};

}  // namespace

std::unique_ptr<Scorer> PictureTask::scorer(const Model& model, Device device,
                                            Examples* examples) const {
  return std::make_unique<PictureScorer>(*this, model, device, examples);
}

}  // namespace convoy::detail
