// What turns any backbone's features into a task's output.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "convoy/module.hpp"

namespace convoy::detail {

class Backbone;
struct Architecture;

/// docs/pretrained.md says what each is.
enum class HeadName : uint8_t {
  linear,
  coord,
  encoding,
  fpn,
  fcn,
  psp,
  deeplab,
  encnet,
  detector,
  memory
};
inline std::vector<std::string_view> names_of(HeadName) {
  return {"linear", "coord",   "encoding", "fpn",      "fcn",
          "psp",    "deeplab", "encnet",   "detector", "memory"};
}

/// Whether it answers for each pixel.
inline bool is_dense(HeadName head) { return head >= HeadName::fpn && head <= HeadName::encnet; }
/// Whether its backbone is dilated to `dilated_stride`, and trains with an auxiliary classifier.
inline bool dilates(HeadName head) { return is_dense(head) && head != HeadName::fpn; }
inline constexpr int64_t dilated_stride = 8;

/// The names of a new head's layers begin with its own.
Backbone with_head(const Architecture& architecture, HeadName head, int64_t outputs);

/// A small classifier of each place of some features.
nn::Sequential auxiliary_classifier(int64_t outputs);
/// The layer of `encnet` that gives one code for the whole picture.
inline constexpr std::string_view encnet_code = "encnet.code";
/// The layer of `memory` that gives a picture's patches, and the tensor [M, D, 1, 1] of good ones.
inline constexpr std::string_view memory_features = "memory.features",
                                  memory_patches = "memory.nearest.patches";

}  // namespace convoy::detail
