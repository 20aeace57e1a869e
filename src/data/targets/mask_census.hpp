#pragma once

#include <array>
#include <map>
#include <string>
#include <tuple>
#include <vector>
#include "data/samples.hpp"
#include "data/targets/mask_format.hpp"

namespace convoy::detail {

/// The values that some masks hold.
class CONVOY_EXPORT MaskCensus {
 public:
  MaskCensus() = default;
  /// Throws, with the cause, for a picture that cannot be a mask.
  explicit MaskCensus(const Picture& mask);

  /// The order does not matter.
  void add(const MaskCensus& other);
  /// For other ranks.
  [[nodiscard]] std::vector<uint8_t> to_bytes() const;
  static MaskCensus from_bytes(const std::vector<uint8_t>& bytes);

  /// `ignore` names values as `MaskFormat::name_of` does. Throws if the masks have no classes.
  [[nodiscard]] MaskFormat format(const std::vector<std::string>& ignore) const;
  /// Signs that some of the values are no classes at all.
  [[nodiscard]] std::vector<std::string> doubts() const;

  struct Tally {
    /// For each class.
    std::vector<int64_t> pixels;
    /// Pixels whose values the format lacks.
    int64_t unknown = 0;
  };
  [[nodiscard]] Tally tally(const MaskFormat& format) const;

 private:
  using Counts = std::map<int64_t, int64_t>;
  using Histogram = std::array<int64_t, 256>;

  static auto fields_of(auto& self) {
    return std::tie(self.colours_, self.deep_levels_, self.indices_, self.all_, self.flat_,
                    self.palette_, self.shares_a_palette_, self.has_colour_, self.is_lossy_,
                    self.has_one_beside_white_);
  }

  void count_flat_pixels(const Tensor& pixels);
  [[nodiscard]] MaskFormat::Form form() const;
  [[nodiscard]] Counts counts_as(const MaskFormat& format) const;
  [[nodiscard]] bool is_two_tone() const;

  /// By 0xRRGGBB or, for grey of 16 bits, by level. They stop growing far beyond any class count.
  Counts colours_, deep_levels_;
  Counts indices_;
  /// By brightness: all pixels, and those that begin a 2x2 block of one brightness. Classes form
  /// areas, and what blending has made does not.
  Histogram all_{}, flat_{};
  std::vector<int64_t> palette_;
  bool shares_a_palette_ = true;
  bool has_colour_ = false;
  bool is_lossy_ = false;
  bool has_one_beside_white_ = false;
};

// Whether the values that a format takes for classes are classes.

/// Throws if the masks number their objects, and warns of a value that is ignored though `ignore`
/// does not name it.
CONVOY_EXPORT void check_mask_classes(const MaskFormat& format, const PictureSet& masks,
                                      const std::vector<std::string>& ignore, Warnings& warnings);

}  // namespace convoy::detail
