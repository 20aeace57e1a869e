// What pictures that pair by their names look like.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/layouts/picture_group.hpp"

namespace convoy::detail {

/// Decodes a few of the pairs, each file once. Unreadable pictures are no evidence.
class PairInspector {
 public:
  /// Whether the pictures are photographs, and their partners masks or depth maps of the same size.
  /// Partners that could as well be drawings must outline their pictures, unless `are_named_so`.
  bool are_masked(const FilePairs& pairs, bool are_named_so = false);
  /// Whether the partners have few values, which form areas.
  bool hold_masks(const FilePairs& pairs);
  /// Whether every partner has one value alone. It reads until it finds one with more.
  static bool are_all_blank(const FilePairs& pairs);
  /// Whether each shows what its partner shows, as a noisy or smaller copy does.
  bool look_alike(const FilePairs& pairs);
  /// Whether each has more outlines in common with its partner than with the other partners.
  bool share_outlines(const FilePairs& pairs);

  struct Glance {
    std::array<int64_t, 2> size;
    bool is_blank;
    bool is_mask;
    /// Mostly black and white, with soft edges between.
    bool is_matte;
    bool is_photograph;
    bool is_colour;
    bool is_deep_grey;
    /// Too dark to be meant for the eye.
    bool is_dark;
    /// Small pictures of the grey levels and of their gradient's magnitude, each less its mean.
    std::vector<double> thumbnail, outlines;
  };

 private:
  std::vector<std::array<Glance, 2>> glance_at(const FilePairs& pairs);

  std::map<std::string, std::optional<Glance>> glances_;
};

}  // namespace convoy::detail
