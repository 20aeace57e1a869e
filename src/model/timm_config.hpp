// The config.json that timm saves beside a network's weights.
#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"
#include "data/preprocessing.hpp"

namespace convoy::detail {

struct TimmConfig {
  Preprocessing preprocessing;
  /// What the file asks for, where Convoy has no such filter or fit.
  std::optional<std::string> unknown_filter = {};
  std::optional<std::string> unknown_fit = {};
};

/// Nothing if there is no such file, or if it is another tool's. Throws unless it describes a plain
/// ResNet. Without a head, the pooling before that does not matter.
std::optional<TimmConfig> read_timm_config(const Path& path, bool has_head);

/// That of timm's a1_in1k weights.
Preprocessing usual_resnet_preprocessing();

}  // namespace convoy::detail
