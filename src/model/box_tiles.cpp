#include "model/box_tiles.hpp"

#include <algorithm>

#include "data/pictures/framing.hpp"

namespace convoy::detail {
namespace {

constexpr int64_t overlaps_in_a_tile = 4;
/// Two tiles' boxes of one object differ more than one tile's do.
constexpr float agreeing_iou = 0.5F;

/// Evenly spread, from one end to the other.
std::vector<int64_t> starts_of_tiles(int64_t extent, int64_t side) {
  const int64_t gaps = ceil_div(extent - side, side - side / overlaps_in_a_tile);
  std::vector<int64_t> starts{0};
  for (int64_t k = 1; k <= gaps; ++k) starts.push_back((extent - side) * k / gaps);
  return starts;
}

/// Whether the box keeps clear of the tile's edges, but for those that are the picture's.
bool is_whole_in(const Box& box, const Box& tile, const Box& picture) {
  const float margin = std::max(tile.width(), tile.height()) / 100;
  return (tile.left == picture.left || box.left > tile.left + margin) &&
         (tile.top == picture.top || box.top > tile.top + margin) &&
         (tile.right == picture.right || box.right < tile.right - margin) &&
         (tile.bottom == picture.bottom || box.bottom < tile.bottom - margin);
}

/// A box that a seam has cut.
struct CutBox {
  FoundBox found;
  Box tile;

  /// Whether the two are alike where both tiles see them.
  [[nodiscard]] bool continues(const CutBox& other) const {
    return found.label == other.found.label && tile != other.tile &&
           iou(found.box.within(other.tile), other.found.box.within(tile)) > agreeing_iou;
  }
};

/// The box around each set of pieces that continue each other, with the best of their scores.
std::vector<FoundBox> joined_pieces(const std::vector<CutBox>& pieces) {
  std::vector<FoundBox> objects;
  std::vector<bool> is_taken(pieces.size());
  for (size_t first = 0; first < pieces.size(); ++first) {
    if (is_taken[first]) continue;
    is_taken[first] = true;
    FoundBox& object = objects.emplace_back(pieces[first].found);
    for (std::vector<size_t> open{first}; !open.empty();) {
      const CutBox& piece = pieces[open.back()];
      open.pop_back();
      const Box &all = object.box, &own = piece.found.box;
      object.box = {std::min(all.left, own.left), std::min(all.top, own.top),
                    std::max(all.right, own.right), std::max(all.bottom, own.bottom)};
      object.score = std::max(object.score, piece.found.score);
      for (size_t k = first + 1; k < pieces.size(); ++k) {
        if (is_taken[k] || !piece.continues(pieces[k])) continue;
        is_taken[k] = true;
        open.push_back(k);
      }
    }
  }
  return objects;
}

}  // namespace

std::vector<Region> tiles_for_boxes(Size2 picture, Size2 frame, int64_t side) {
  Size2 size{};
  for (int axis = 0; axis < 2; ++axis) {
    size.at(axis) =
        std::clamp<int64_t>(side * frame.at(axis) / std::ranges::max(frame), 1, picture.at(axis));
  }
  std::vector<Region> tiles;
  for (const int64_t top : starts_of_tiles(picture[0], size[0])) {
    for (const int64_t left : starts_of_tiles(picture[1], size[1]))
      tiles.push_back({{top, left}, size});
  }
  if (tiles.size() > 1) tiles.push_back({.size = picture});
  return tiles;
}

std::vector<FoundBox> merged_across_seams(std::span<const TileBoxes> tiles) {
  if (tiles.size() == 1) return tiles.front().boxes;
  const TileBoxes& overview = tiles.back();
  tiles = tiles.first(tiles.size() - 1);
  const Box picture = box_of(overview.region);
  const auto fits_a_tile = [&](const Box& box) {
    return std::ranges::any_of(tiles, [&](const TileBoxes& tile) {
      return is_whole_in(box, box_of(tile.region), picture);
    });
  };

  // Whatever a tile can see whole is left to that tile.
  std::vector<FoundBox> all;
  std::vector<CutBox> pieces;
  for (const auto& [region, boxes] : tiles) {
    for (const FoundBox& found : boxes) {
      if (is_whole_in(found.box, box_of(region), picture)) {
        all.push_back(found);
      } else if (!fits_a_tile(found.box)) {
        pieces.push_back({found, box_of(region)});
      }
    }
  }
  std::vector<FoundBox> large;
  std::ranges::copy_if(overview.boxes, std::back_inserter(large),
                       [&](const FoundBox& found) { return !fits_a_tile(found.box); });
  for (const FoundBox& part : joined_pieces(pieces)) {
    const auto holds_it = [&](const FoundBox& whole) {
      return whole.label == part.label && whole.score >= part.score / 2 &&
             part.box.within(whole.box).area() > 0.8F * part.box.area() &&
             iou(part.box, whole.box) <= agreeing_iou;
    };
    if (std::ranges::none_of(large, holds_it)) all.push_back(part);
  }
  all.insert(all.end(), large.begin(), large.end());

  std::ranges::stable_sort(all, std::greater{}, &FoundBox::score);
  std::vector<FoundBox> kept;
  for (const size_t place : surviving(all, agreeing_iou)) kept.push_back(all[place]);
  return kept;
}

}  // namespace convoy::detail
