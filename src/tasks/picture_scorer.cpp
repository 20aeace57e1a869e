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

/// Some channels of an f32 picture on the host. Plain loops over these beat operators, of which
/// each small picture would take a dozen.
class Planes {
 public:
  Planes(const Tensor& picture, int64_t first, int64_t count)
      : levels_(levels_of<float>(picture).data() + first),
        all_(picture.dim(1)),
        count_(count),
        size_(size_of(picture)) {}

  /// From the other's values, once they are normalized.
  [[nodiscard]] double squared_distance(const Planes& other, const Scaling& scaling) const {
    double sum = 0;
    for (int64_t pixel = 0; pixel < size_[0] * size_[1]; ++pixel) {
      for (int64_t c = 0; c < count_; ++c) {
        const double apart =
            at(pixel, c) - (other.at(pixel, c) - scaling.mean[c]) / scaling.deviation[c];
        sum += apart * apart;
      }
    }
    return sum;
  }

  /// Of each inner pixel's difference from the mean of the 3x3 around it.
  [[nodiscard]] double laplacian_energy() const {
    const auto [height, width] = size_;
    double sum = 0;
    for (int64_t c = 0; c < count_; ++c) {
      const auto column = [&](int64_t pixel) {
        return at(pixel - size_[1], c) + at(pixel, c) + at(pixel + size_[1], c);
      };
      for (int64_t y = 1; y + 1 < height; ++y) {
        for (int64_t pixel = y * width + 1; pixel + 1 < (y + 1) * width; ++pixel) {
          const double apart =
              at(pixel, c) - (column(pixel - 1) + column(pixel) + column(pixel + 1)) / 9;
          sum += apart * apart;
        }
      }
    }
    return sum;
  }

 private:
  [[nodiscard]] double at(int64_t pixel, int64_t channel) const {
    return levels_[pixel * all_ + channel];
  }

  const float* levels_;
  int64_t all_, count_;
  Size2 size_;
};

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
    const int64_t outputs = piece.values.dim(1) - 2 * channels;
    const Tensor learnt = task_->learnt_channels(truth);
    loss_ += Planes(piece.values, 2 * channels, outputs)
                 .squared_distance({learnt, 0, outputs}, model_->output_scaling);
    outputs_ += static_cast<double>(learnt.size());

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
                                : view(slice(piece.values, 1, channels, 2 * channels));
      examples_->comparisons.push_back({samples.pictures.name(pair.index),
                                        {{scoring_.caption, before},
                                         {"model", view(slice(piece.values, 1, 0, channels))},
                                         {"truth", view(truth)}}});
    }
    const Planes result(piece.values, 0, channels), baseline(piece.values, channels, channels),
        wanted(truth, 0, channels);
    const Scaling none = Scaling::identity(channels);
    return {result.squared_distance(wanted, none), baseline.squared_distance(wanted, none),
            static_cast<double>(truth.size()), result.laplacian_energy(),
            wanted.laplacian_energy()};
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
