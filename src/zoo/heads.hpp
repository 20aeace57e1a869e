// What turns any backbone's features into a task's output.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace convoy::detail {

class Backbone;

enum class HeadName : uint8_t {
  linear,    ///< The backbone's own classifier.
  coord,     ///< Pools features that know their place in the picture.
  fpn,       ///< A top-down pyramid, which answers for each pixel.
  detector,  ///< A pyramid whose points at the strides 8 to 32 each answer, as [N, outputs, P, 1].
};
inline std::vector<std::string_view> names_of(HeadName) {
  return {"linear", "coord", "fpn", "detector"};
}

/// The names of a new head's layers begin with its own.
void attach_head(Backbone& backbone, HeadName head, int64_t outputs);

}  // namespace convoy::detail
