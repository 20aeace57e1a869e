// What pictures that pair by their names look like.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/readers/picture_group.hpp"

namespace convoy::detail {

/// Decodes a few of the pairs, each file once. Unreadable pictures are no evidence.
class PairInspector {
 public:
  /// Whether the pictures are photographs, and their partners masks or depth maps of the same size.
  bool are_masked(const FilePairs& pairs);
  /// Whether each shows what its partner shows, as a noisy or smaller copy does.
  bool look_alike(const FilePairs& pairs);

  struct Glance {
    std::array<int64_t, 2> size;
    bool is_blank;
    bool is_mask;
    bool is_photograph;
    bool is_colour;
    bool is_deep_grey;
    /// Grey, less its mean.
    std::vector<double> thumbnail;
  };

 private:
  std::vector<std::array<Glance, 2>> glance_at(const FilePairs& pairs);

  std::map<std::string, std::optional<Glance>> glances_;
};

}  // namespace convoy::detail
