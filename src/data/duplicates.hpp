// Finds pictures that are nearly the same, such as resized or recompressed copies.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "data/pictures/picture.hpp"

namespace convoy::detail {

/// What is left of a picture at any size and quality: about a kilobyte.
class CONVOY_EXPORT Likeness {
 public:
  static constexpr int side = 32;
  using Sketch = std::array<uint8_t, 16>;

  Likeness() = default;
  explicit Likeness(const Picture& picture);

  /// Those of two copies are near each other.
  [[nodiscard]] Sketch sketch() const;
  [[nodiscard]] bool is_near(const Likeness& other) const;

 private:
  /// Its lightness, standardized, and the mean colour of each quarter.
  std::array<int8_t, size_t{side} * side> levels_{};
  std::array<float, 12> colours_{};
  float deviation_ = 0;
  /// The shorter side of the picture itself.
  int64_t pixels_ = 0;
};

/// The groups of pictures that copies join, each ascending. `parts` has a small number for each
/// picture; copies in two parts always share a group.
CONVOY_EXPORT std::vector<std::vector<int64_t>> groups_of_copies(std::span<const Likeness> pictures,
                                                                 std::span<const uint8_t> parts);

}  // namespace convoy::detail
