// The config.json that timm saves beside a network's weights.
#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"
#include "data/preprocessing.hpp"
#include "zoo/backbone.hpp"

namespace convoy::detail {

struct TimmConfig {
  Preprocessing preprocessing;
  /// What the file asks for, where Convoy has no such filter or fit.
  std::optional<std::string> unknown_filter = {};
  std::optional<std::string> unknown_fit = {};
};

/// Nothing if there is no such file, or if it is another tool's. Throws unless it describes a
/// member of the family that Convoy builds. Without a head, the pooling before that does not
/// matter.
std::optional<TimmConfig> read_timm_config(const Path& path, Family family, bool has_head);

/// With ImageNet's mean and deviation.
Preprocessing usual_timm_preprocessing(double crop_fraction);

}  // namespace convoy::detail
