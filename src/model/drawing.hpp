// What `predict --draw` writes: a picture, on which a task draws its answer.
#pragma once

#include <span>

#include "data/pictures/picture.hpp"
#include "ops/box_geometry.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

using Colour = std::array<uint8_t, 3>;

/// Colours that are easy to tell apart. The first is black, since class 0 is mostly the background.
Palette distinct_colours(int64_t count);

class CONVOY_EXPORT Drawing {
 public:
  /// A frame of a video keeps its picture's size: it is never enlarged, and its legend lies on it.
  enum class Use : bool { file, frame };

  /// It shows the picture in 8-bit colour. A deeper one is stretched from its least level to its
  /// greatest, and of one that is neither grey nor RGB only the first channel is shown.
  explicit Drawing(const Picture& picture, Use use = Use::file);

  /// Mixes each pixel with the colour that `labels` numbers for it, and outlines the regions. The
  /// labels are u8[1, 1, H, W], and are stretched over the picture.
  void tint(const Tensor& labels, std::span<const Colour> colours);

  static constexpr Colour hottest{255, 20, 0};
  /// Lays heat from 0 to 1 on the picture: clear, then blue, yellow and red. It is f32[1, 1, h, w],
  /// and is stretched smoothly over that box.
  void glow(const Tensor& heat, const Box& over);

  /// Repeats each pixel until the longer side has that length, and says how often.
  int64_t enlarge_to(int64_t least_side);

  /// Draws the edges of a box, just around it where there is room. Without a thickness, their
  /// lines suit the picture's size.
  void outline(const Box& box, Colour colour, std::optional<int64_t> thickness = {});

  /// Lays lettering on a plate of that colour, as far as it lies within the picture.
  void caption(const Tensor& lettering, Size2 corner, Colour colour);

  void add_to_legend(Colour colour, std::string text);

  /// A file has the legend below the picture, so that it hides nothing. A picture that is narrower
  /// than its legend gets a margin at its right.
  [[nodiscard]] Picture finish() const;

 private:
  struct Entry {
    Colour colour;
    std::string text;
  };

  [[nodiscard]] Tensor with_legend_below() const;

  Use use_;
  Tensor pixels_;
  std::string colour_profile_;
  std::vector<Entry> legend_;
};

}  // namespace convoy::detail
