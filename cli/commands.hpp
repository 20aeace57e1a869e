// The commands, each with what its flags said. Results go to standard output, and everything else
// to standard error.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "model/open_model.hpp"
#include "nn/recipe.hpp"
#include "printing.hpp"
#include "progress_bar.hpp"
#include "train/job.hpp"

namespace convoy::detail::cli {

struct CommonFlags {
  std::string device = "auto";
  bool json = false;
  bool quiet = false;

  /// One line on standard error, such as a warning.
  void say(std::string_view topic, std::string_view line) const {
    if (!quiet) tell("{:<8} {}\n", topic, line);
  }
};

/// Starts the device, so that its absence is not blamed on a file.
inline Device choose_device(const CommonFlags& common) {
  const Device device = Device::parse(common.device);
  device.synchronize();
  return device;
}

/// A model file of any kind or the name of pretrained weights, and the flags that say what the file
/// does not.
struct ModelFlags {
  Path path;
  LocatedAttributes overrides;
  LocatedAttributes settings;

  [[nodiscard]] Model open(Device device, const CommonFlags& common) const {
    const Choices chosen = Choices::read(overrides, Setting::for_models);
    const bool bfloat16 =
        uses_bfloat16(Choices::read(settings).precision.value_or(PrecisionName::f32), device);
    Warnings warnings;
    DownloadListener listener{[&](const std::string& line) { common.say("download", line); }};
    if (!common.quiet) listener.on_progress = show_download;
    Model model = open_model_or_name(path, chosen, device, listener, warnings);
    for (const std::string& warning : warnings) common.say("warning", warning);
    model.files.insert(model.files.end(), overrides.files.begin(), overrides.files.end());
    model.bfloat16 = bfloat16;
    return model;
  }
};

struct TrainFlags {
  /// As far as the flags alone settle it.
  TrainingJob job;
  std::optional<Path> recipe;
  LocatedAttributes settings;
};
void train(const TrainFlags& flags, const CommonFlags& common);

struct EvalFlags {
  ModelFlags model;
  Path data;
  /// Where the targets are, if not where the model's run had them.
  LocatedAttributes layout;
  std::optional<std::string> split;
  bool multi_crop = false;
  bool multi_scale = false;
  bool skip_bad = false;
};
void eval(const EvalFlags& flags, const CommonFlags& common);

struct PredictFlags {
  ModelFlags model;
  std::vector<Path> inputs;
  /// The models that follow the first.
  std::vector<Path> then;
  std::optional<Path> output;
  std::optional<Path> draw;
  /// "coco" or "yolo", for boxes as labels.
  std::optional<std::string> format;
  bool embed = false;
  int64_t top = 1;
  std::optional<int64_t> tile;
  bool skip_bad = false;
  bool force = false;
};
void predict(const PredictFlags& flags, const CommonFlags& common);

struct SampleFlags {
  ModelFlags model;
  Path output;
  std::optional<int64_t> count;
  bool force = false;
};
void sample(const SampleFlags& flags, const CommonFlags& common);

struct InfoFlags {
  /// Its path may be that of data instead.
  ModelFlags model;
  bool recipe = false;
  bool duplicates = false;
  LocatedAttributes columns;
};
void info(const InfoFlags& flags, const CommonFlags& common);
void describe_data(const Path& path, const Choices& chosen, const CommonFlags& common);
void list_duplicates(const Path& path, const Choices& chosen, const CommonFlags& common);

struct ExportFlags {
  ModelFlags model;
  Path output;
  bool stores_float16 = false;
  bool force = false;
};
void export_onnx(const ExportFlags& flags, const CommonFlags& common);

struct QuantizeFlags {
  ModelFlags model;
  Path data, output;
  /// As for `eval`.
  LocatedAttributes layout;
  bool skip_bad = false;
  bool force = false;
};
void quantize(const QuantizeFlags& flags, const CommonFlags& common);

struct BenchFlags {
  std::string workload;
  std::optional<int64_t> batch;
  bool infer = false;
  bool profile = false;
  LocatedAttributes settings;
  std::chrono::steady_clock::time_point process_start = std::chrono::steady_clock::now();
};
void bench(const BenchFlags& flags, const CommonFlags& common);

}  // namespace convoy::detail::cli
