#pragma once

#include "data/pictures/picture.hpp"

namespace convoy::detail {

/// What a file format can store, beyond 8-bit RGB.
struct FormatHolds {
  bool grey = false;
  bool sixteen_bits = false;
  bool alpha = false;
  /// Indices, for a picture without alpha.
  bool palette = false;
  /// Indices, for a picture whose alpha follows from them.
  bool palette_opacities = false;
};

/// A picture as the rows of interleaved samples that an encoder takes, one at a time, in the
/// nearest form that its format holds: 16 bits are rounded to 8, grey and indices become RGB, and
/// what is transparent is laid over white.
class OutputRows {
 public:
  /// Throws unless the picture's parts fit each other. It must outlive this.
  OutputRows(const Picture& picture, FormatHolds holds);

  [[nodiscard]] int64_t height() const { return source_.dim(2); }
  [[nodiscard]] int64_t width() const { return source_.dim(3); }
  [[nodiscard]] int bits() const { return bits_; }
  [[nodiscard]] bool is_indexed() const { return is_indexed_; }
  [[nodiscard]] bool is_grey() const { return colours_ == 1; }
  [[nodiscard]] bool has_alpha() const { return has_alpha_; }
  [[nodiscard]] int channels() const { return is_indexed_ ? 1 : colours_ + (has_alpha_ ? 1 : 0); }
  /// For indexed rows: the alpha of each colour of the palette, or nothing.
  [[nodiscard]] const std::vector<uint8_t>& opacities() const { return opacities_; }
  /// Nothing if the picture's profile does not describe these rows.
  [[nodiscard]] std::string_view colour_profile() const;

  /// In the machine's byte order. The encoder may overwrite it, and the next call does.
  uint8_t* row(int64_t y);

 private:
  void load_colours(int64_t y);
  void load_alpha(int64_t y);

  const Picture& picture_;
  /// The indices if there are any, and otherwise the pixels.
  const Tensor& source_;
  int bits_ = 8, colours_ = 3;
  bool is_indexed_ = false, has_alpha_ = false;
  std::vector<uint8_t> opacities_;
  /// A row on its way, on a scale of 65535.
  std::vector<uint16_t> wide_;
  std::vector<uint8_t> row_;
};

}  // namespace convoy::detail
