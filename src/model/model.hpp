#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "data/augment/degradation.hpp"
#include "data/preprocessing.hpp"
#include "data/splits/hold_out.hpp"
#include "data/targets/class_matching.hpp"
#include "model/code_distribution.hpp"
#include "model/model_task.hpp"
#include "nn/network.hpp"

namespace convoy::detail {

/// What the model of a dense task knows of the pictures that it makes.
struct PictureOutput {
  /// How many times the input's sides theirs are.
  int64_t scale = 1;
  /// The least and the most noise that a denoiser learnt from, out of 255; empty if it had pairs.
  std::vector<double> noise = {};
  /// As in PictureSummary, of the training targets.
  double peak = 1;
  double float_white = 1;
  /// Whether the targets had more bits than the inputs.
  bool is_deep = false;
  /// Whether they are floats in the targets' own units, which neither black nor white bounds. Only
  /// a model that has it stores it.
  bool is_float = false;
  /// What spoilt the inputs that it learnt from. Only a model that has any stores it.
  Degradation degradation = {};

  void attributes(auto& visit) {
    visit("scale", scale);
    visit("noise", noise);
    visit("peak", peak);
    visit("float_white", float_white);
    visit("deep", is_deep);
  }
};

/// Everything that it takes to use a trained network.
struct CONVOY_EXPORT Model {
  const ModelTask* task = nullptr;
  std::shared_ptr<Network> network;

  /// The way in: from a table if there is a format for one, and otherwise from pictures.
  std::optional<TableFormat> table;
  Preprocessing preprocessing;

  /// Of the classes, or of the numbers that a regression gives.
  std::vector<std::string> names;
  /// The network gives numbers and pixels in these units.
  Scaling output_scaling;
  PictureOutput picture;
  MaskFormat masks;
  /// For each name, the score from which it is given. Empty unless the task decides by thresholds.
  std::vector<double> thresholds;
  /// The numbers by which a detector's data knew its classes, if it had any.
  std::vector<int64_t> class_ids;
  /// Of an autoencoder, once it has trained.
  CodeDistribution codes = {};

  /// TOML that repeats the run.
  std::string recipe;
  std::optional<HoldOutRecord> hold_out;
  /// Of its file, if that is in one of Convoy's formats.
  std::optional<int> format_version = {};
  /// Those that it was opened from, which no output may replace.
  std::vector<Path> files = {};
  /// Whether it predicts with bfloat16 products. This is the user's choice each time, and not
  /// stored.
  bool bfloat16 = false;
  /// Gives the noise of a model that paints with some. Nor is this stored.
  int64_t seed = 0;
  /// How the text files that it is given are written. Nor is this stored.
  TextChoices text = {};
  /// The views of each picture over which a Predictor averages its answers. Nor are these stored.
  std::vector<FrameView> views = {FrameView{}};
  /// Whether a segmenter is scored by its average over several sizes. Nor is this stored.
  bool is_multi_scale = false;

  [[nodiscard]] TensorType input_type(int64_t batch) const;
  /// The size of the second axis of the network's result.
  [[nodiscard]] int64_t outputs() const { return task->outputs(*this); }
  /// What a caller gives: as `input_type`, but in colour even where the network sees only
  /// lightness.
  [[nodiscard]] TensorType given_type(int64_t batch) const;
  /// From framed pictures or expanded rows to the network's input.
  [[nodiscard]] TensorFunction normalizer(Device device) const;
  /// How the pictures that a model should make are read.
  [[nodiscard]] Preprocessing target_preprocessing() const;

  /// Whether it makes pictures that only TIFF holds: floats, or other bands than grey or RGB.
  [[nodiscard]] bool makes_measurements() const;

  /// Whether its run began in format 1, which read and split data by other rules.
  [[nodiscard]] bool is_of_a_format_1_run() const {
    return format_version == 1 || (hold_out && !hold_out->contents);
  }
  /// How data is read for it.
  [[nodiscard]] ReadOptions read_options() const;

  /// Throws unless the parts are usable, and the network takes the input to what the task needs.
  void validate(Device device) const;
  /// Throws unless the task needs this output for two samples.
  void require_output(const TensorType& output) const;
};

/// With portable paths in its recipe, and without format 1's checksums of rows, which can be
/// guessed. A file that goes to other people must not tell of its maker.
CONVOY_EXPORT Model fit_to_hand_on(Model model);

/// As it is if it stays below the working folder, and otherwise the file's name alone.
Path portable_path(const Path& path);

}  // namespace convoy::detail
