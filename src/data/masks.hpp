// Masks: pictures whose pixels stand for classes.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/pictures/picture.hpp"

namespace convoy::detail {

/// How masks write their classes. A model keeps it, and writes its own masks the same way.
struct MaskFormat {
  enum class Form : uint8_t {
    grey,     ///< A value is a level of 8 bits.
    grey16,   ///< A level of 16 bits.
    palette,  ///< A place in the palette.
    colour,   ///< 0xRRGGBB.
  };
  /// What `classes_of` gives for an ignored value, and for one that no class has.
  static constexpr uint8_t ignored_class = 255;
  static constexpr uint8_t unknown_class = 254;

  Form form = Form::grey;
  /// For each class.
  std::vector<int64_t> values = {};
  std::vector<int64_t> ignored = {};
  /// As 0xRRGGBB.
  std::vector<int64_t> palette = {};
  /// Whether the classes are black and white, and a pixel belongs to the one that is nearer.
  bool is_two_tone = false;

  void attributes(auto& visit) {
    visit("form", form);
    visit("values", values);
    visit("ignored", ignored);
    visit("palette", palette);
    visit("two_tone", is_two_tone);
  }

  /// Throws unless the fields describe usable masks. They may come from a damaged file.
  void validate() const;
  /// "255" or "#ff0000".
  [[nodiscard]] std::string name_of(int64_t value) const;
  [[nodiscard]] std::vector<std::string> class_names() const;

  /// u8[1, 1, H, W].
  [[nodiscard]] Tensor classes_of(const Picture& mask) const;
  /// The mask of such classes.
  [[nodiscard]] Picture mask_of(const Tensor& classes) const;
};
inline std::vector<std::string_view> names_of(MaskFormat::Form) {
  return {"grey", "grey16", "palette", "colour"};
}

/// The values that some masks hold.
class MaskCensus {
 public:
  MaskCensus() = default;
  /// Throws, with the cause, for a picture that cannot be a mask.
  explicit MaskCensus(const Picture& mask);

  /// The order does not matter.
  void add(const MaskCensus& other);

  /// `ignore` names values as `MaskFormat::name_of` does. Throws if the masks have no classes.
  [[nodiscard]] MaskFormat format(const std::vector<std::string>& ignore) const;
  /// For each class, its pixels. Throws for a value that the format lacks.
  [[nodiscard]] std::vector<int64_t> count_pixels(const MaskFormat& format) const;

 private:
  using Counts = std::map<int64_t, int64_t>;

  [[nodiscard]] MaskFormat::Form form() const;
  [[nodiscard]] Counts counts_as(const MaskFormat& format) const;
  [[nodiscard]] std::optional<MaskFormat> two_tones() const;

  /// By 0xRRGGBB or, for grey of 16 bits, by level. They stop growing far beyond any class count.
  Counts colours_, deep_levels_;
  Counts indices_;
  std::array<int64_t, 256> brightness_{};
  std::vector<int64_t> palette_;
  bool shares_a_palette_ = true;
  bool has_colour_ = false;
  bool is_lossy_ = false;
};

}  // namespace convoy::detail
