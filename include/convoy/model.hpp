// A trained model, inside your own program.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "convoy/tensor.hpp"

namespace CONVOY_EXPORT convoy {

namespace detail {
class LoadedModel;
}

/// The order of a pixel's channels. Alpha is not premultiplied.
enum class PixelFormat : uint8_t { grey, grey_alpha, rgb, rgba, bgr, bgra };

/// A picture in the caller's memory, row by row from the top.
struct Pixels {
  const void* data = nullptr;
  int64_t height = 0;
  int64_t width = 0;
  PixelFormat format = PixelFormat::rgb;
  /// u8, u16, or f32 from 0 to 1.
  DType type = DType::u8;
  /// From the start of one row to that of the next, which may lie before it. 0 leaves no gap.
  int64_t row_bytes = 0;
};

/// An object that a detector has found.
struct Detection {
  /// Its box, in the upright picture's own pixels. The first pixel reaches from 0 to 1.
  float left = 0, top = 0, right = 0, bottom = 0;
  /// From 0 to 1.
  float score = 0;
  /// The place of its class in `Model::names`, and that name.
  int32_t class_index = 0;
  std::string label = {};
};

/// The answer for one picture or one row of a table.
struct Prediction {
  /// Its file, or its place in a table or an array.
  std::string input;
  /// The probability of every class, or a regression's numbers, in the order of `Model::names`.
  std::vector<double> values = {};
  /// From a dense task, such as segment: [H, W, C] on the CPU. A picture has the type and the
  /// channels of the model's targets, followed by the input's alpha if it had one. A mask is u8,
  /// and holds places in `names`.
  Tensor picture = {};
  /// A classifier's likeliest class, or the tags that reach their thresholds, likeliest first. From
  /// the task anomaly, "good" or "anomalous".
  std::vector<std::string> labels = {};
  /// From a classifier: the probability of that class. From the task anomaly: the picture's score.
  std::optional<double> score = {};
  /// From a detector, in place of `values`: the objects that reach their thresholds, best first.
  std::vector<Detection> boxes = {};
};

struct ModelOptions {
  Device device = {};
  /// Faster on a GPU, and less exact.
  bool bfloat16 = false;
  /// TOML for what an ONNX file does not say, such as "mean = [0.5]". The keys are the flags of
  /// `convoy predict`.
  std::string overrides = {};
  /// As `convoy predict --tile`: a detector looks at a large picture in tiles of this side, and a
  /// dense task works in tiles of about that. With 0, a detector shrinks each picture whole.
  int64_t tile = 0;
  /// As `convoy predict --embed`: `values` and `run` give the pooled features before the head.
  bool embed = false;
};

/// A model file, an ONNX file or a ResNet's weights, ready to run. Any number of threads may use
/// one at the same time, and copies share it.
class Model {
 public:
  explicit Model(const std::filesystem::path& path, const ModelOptions& options = {});
  /// From the bytes of such a file, which it does not keep.
  static Model from_memory(std::span<const std::byte> file, const ModelOptions& options = {});

  /// "classify", "upscale" and so on; "none" for an ONNX graph that only `run` can use.
  [[nodiscard]] std::string task() const;
  /// Of the classes, or of the numbers that a regression gives.
  [[nodiscard]] const std::vector<std::string>& names() const;
  /// For each tag or class of boxes, the score from which it is given. Empty for the other tasks.
  [[nodiscard]] const std::vector<double>& thresholds() const;
  /// Of one sample: [C, H, W], or [columns]. A dense task takes other sizes too.
  [[nodiscard]] Shape input_shape() const;
  /// What was guessed, where the file is silent.
  [[nodiscard]] const std::vector<std::string>& warnings() const;

  // These answer as `convoy predict` does, and bring each picture to the model's size.

  /// For each sample of a picture file, a folder, a table or a file of arrays.
  [[nodiscard]] std::vector<Prediction> predict(const std::filesystem::path& path) const;
  [[nodiscard]] Prediction predict(const Pixels& picture) const;
  [[nodiscard]] std::vector<Prediction> predict(std::span<const Pixels> pictures) const;
  /// For each picture or row of an array, whose axes are read as those of an .npy file are.
  [[nodiscard]] std::vector<Prediction> predict(const Tensor& samples) const;

  /// Computes what the model's ONNX file does. Pixels [N, C, H, W] from 0 to 1 go in, and the
  /// normalization and the final softmax are included. A detector gives a row for each box: its
  /// sample, left, top, right, bottom, score and class. An ONNX file from elsewhere runs as it
  /// stands, with all its inputs and outputs. The results are on the model's device.
  [[nodiscard]] Tensors run(const Tensors& inputs) const;

 private:
  explicit Model(std::shared_ptr<const detail::LoadedModel> loaded) : loaded_(std::move(loaded)) {}

  std::shared_ptr<const detail::LoadedModel> loaded_;
};

}  // namespace convoy
