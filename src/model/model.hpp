#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/files.hpp"
#include "data/preprocessing.hpp"
#include "nn/network.hpp"

namespace convoy::detail {

/// The data that a run was given, and which of its samples were kept out of training.
struct HoldOutRecord {
  /// Zero when the run was scored on other data.
  double fraction = 0;
  int64_t seed = 0;
  /// Samples::fingerprint of the data before the split.
  int64_t fingerprint = 0;

  friend bool operator==(const HoldOutRecord&, const HoldOutRecord&) = default;
  void attributes(auto& visit) {
    visit("fraction", fraction);
    visit("seed", seed);
    visit("fingerprint", fingerprint);
  }
};

/// Everything that it takes to use a trained classifier. docs/formats.md describes its file.
struct Model {
  static constexpr int format_version = 1;
  static constexpr std::string_view task = "classify";

  std::shared_ptr<Network> network;
  Preprocessing preprocessing;
  std::vector<std::string> classes;
  /// TOML that repeats the run.
  std::string recipe;
  std::optional<HoldOutRecord> hold_out;

  [[nodiscard]] TensorType input_type(int64_t batch) const {
    return {DType::f32, preprocessing.input_shape(batch)};
  }
  /// Throws unless the network takes the preprocessing's pictures to one score for each class.
  void validate(Device device) const;
};

std::vector<std::string> numbered_classes(int64_t count);

void save_model(const Path& path, const Model& model);
/// Its network is on `device`, in evaluation mode.
Model load_model(const Path& path, Device device);

/// A network alone, with no task. `load_network` also takes the network out of any model.
void save_network(const Path& path, const Network& network);
Network load_network(const Path& path, Device device);

/// Gives the network the values of a safetensors file, which must have each of its tensors.
/// Returns the names in the file that it had no use for.
std::vector<std::string> load_weights(const Path& path, const Network& network);

}  // namespace convoy::detail
