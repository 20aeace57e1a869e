// Masks: pictures whose pixels stand for classes.
#pragma once

#include <string>
#include <vector>

#include "data/pictures/picture.hpp"

namespace convoy::detail {

/// How masks write their classes. A model keeps it, and writes its own masks the same way.
struct CONVOY_EXPORT MaskFormat {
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

/// For masks whose levels from 0 on have these names: their format, and the names that `ignore`
/// leaves.
std::pair<MaskFormat, std::vector<std::string>> format_of_named_classes(
    const std::vector<std::string>& names, const std::vector<std::string>& ignore);

}  // namespace convoy::detail
