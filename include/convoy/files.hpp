// Files: data to train on, models, and pictures to look at.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "convoy/fit.hpp"

namespace CONVOY_EXPORT convoy {

/// The pictures that a network takes. It sees (p - mean) / deviation, for pixels p from 0 to 1.
struct PictureFormat {
  int64_t channels = 1;
  int64_t height = 0;
  int64_t width = 0;
  std::vector<double> mean;
  std::vector<double> deviation;
};

/// The inputs are the pixels as they were stored, and the transform normalizes them.
struct LabelledPictures {
  Dataset train;
  Dataset validation;
  PictureFormat format;
  /// The targets are places in this list.
  std::vector<std::string> classes;
};

/// Reads, splits and sizes labelled pictures as `convoy train` does, and holds them all on the
/// device.
LabelledPictures read_pictures(const std::filesystem::path& path, Device device = {});

// The functions that write replace only what Convoy wrote in the same role, and throw a UsageError
// for any other file.

/// Saves a classifier that the command line can run. Its layers may be your own. Without names,
/// the classes are numbered.
void save(const std::filesystem::path& path, nn::Module& module, const PictureFormat& format,
          const std::vector<std::string>& classes = {});
/// Saves any module, for `load` alone. `example` shows it an input, whose sizes are not stored.
void save(const std::filesystem::path& path, nn::Module& module, const Tensor& example);

/// The network of any model file, without its preprocessing, in evaluation mode.
std::unique_ptr<nn::Module> load(const std::filesystem::path& path, Device device = {});

/// Writes [1, H, W] or [3, H, W], from 0 to 1, in 8 bits.
void write_png(const std::filesystem::path& path, const Tensor& picture);

}  // namespace convoy
