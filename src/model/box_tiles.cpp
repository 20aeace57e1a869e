#include "model/box_tiles.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "base/errors.hpp"
#include "data/pictures/framing.hpp"

namespace convoy::detail {
namespace {

constexpr int64_t overlaps_in_a_tile = 4;
constexpr int64_t most_tiles = 50'000;
/// Two tiles' boxes of one object differ more than one tile's do.
constexpr float agreeing_iou = 0.5F;
/// A box that comes nearer to a seam than this share of its tile's side may be cut by it.
constexpr float whole_clearance = 0.02F;
/// A tile that has a box this far from its seams sees it whole, even if it places it a little off.
constexpr float sure_clearance = 2 * whole_clearance;

/// Evenly spread, from one end to the other.
std::vector<int64_t> starts_of_tiles(int64_t extent, int64_t side) {
  const int64_t gaps = ceil_div(extent - side, side - side / overlaps_in_a_tile);
  std::vector<int64_t> starts{0};
  for (int64_t k = 1; k <= gaps; ++k) starts.push_back((extent - side) * k / gaps);
  return starts;
}

/// A box, as one tile has seen it.
struct Sighting {
  FoundBox found;
  size_t tile;
  float clearance;

  [[nodiscard]] bool is_cut() const { return clearance <= whole_clearance; }
};

/// The tiles of one picture. Their seams are those of their edges that are not the picture's.
class TileGrid {
 public:
  TileGrid(std::span<const TileBoxes> tiles, const Region& picture)
      : picture_(box_of(picture)), neighbours_(tiles.size()) {
    for (const TileBoxes& tile : tiles) tiles_.push_back(box_of(tile.region));
    for (size_t a = 0; a < tiles_.size(); ++a) {
      for (size_t b = a + 1; b < tiles_.size() && tiles_[b].top < tiles_[a].bottom; ++b) {
        if (tiles_[a].within(tiles_[b]).empty()) continue;
        neighbours_[a].push_back(b);
        neighbours_[b].push_back(a);
      }
    }
  }

  [[nodiscard]] size_t count() const { return tiles_.size(); }
  /// The tiles that overlap this one.
  [[nodiscard]] const std::vector<size_t>& neighbours(size_t tile) const {
    return neighbours_[tile];
  }

  /// From the box to the tile's nearest seam, as a share of its side. It is negative beyond one.
  [[nodiscard]] float clearance(const Box& box, size_t place) const {
    const Box& tile = tiles_[place];
    float least = INFINITY;
    if (tile.left != picture_.left) least = std::min(least, box.left - tile.left);
    if (tile.top != picture_.top) least = std::min(least, box.top - tile.top);
    if (tile.right != picture_.right) least = std::min(least, tile.right - box.right);
    if (tile.bottom != picture_.bottom) least = std::min(least, tile.bottom - box.bottom);
    return least / std::max(tile.width(), tile.height());
  }

  /// Whether one of those tiles surely sees all of the box.
  [[nodiscard]] bool is_left_to(const auto& places, const Box& box) const {
    return std::ranges::any_of(places,
                               [&](size_t tile) { return clearance(box, tile) > sure_clearance; });
  }

  /// Whether the two are alike where both of their tiles see them.
  [[nodiscard]] bool agree(const Sighting& a, const Sighting& b) const {
    const Box& tile = tiles_[a.tile];
    const Box own = a.found.box.within(tiles_[b.tile]), other = b.found.box.within(tile);
    if (a.found.label != b.found.label || own.empty() || other.empty()) return false;
    // A seam may leave a sliver that is no wider than the error of its edges.
    const float slack =
        a.is_cut() ? std::max(tile.width(), tile.height()) * whole_clearance / 2 : 0;
    const auto widened = [&](const Box& box) {
      return Box{box.left - slack, box.top - slack, box.right + slack, box.bottom + slack};
    };
    return iou(widened(own), widened(other)) > agreeing_iou;
  }

 private:
  Box picture_;
  std::vector<Box> tiles_;
  std::vector<std::vector<size_t>> neighbours_;
};

/// For each tile.
using Sightings = std::vector<std::vector<Sighting>>;

struct SortedSightings {
  /// One for each object that a tile sees whole.
  Sightings whole;
  /// The parts of the other objects.
  Sightings pieces;
};

/// An object is taken from the tile that has it farthest from the seams. One tile's boxes have been
/// through suppression, so they never displace each other.
SortedSightings sort_sightings(std::span<const TileBoxes> tiles, const TileGrid& grid) {
  std::vector<Sighting> all;
  for (size_t tile = 0; tile < tiles.size(); ++tile) {
    for (const FoundBox& found : tiles[tile].boxes)
      all.push_back({found, tile, grid.clearance(found.box, tile)});
  }
  std::ranges::stable_sort(all, std::greater{}, &Sighting::clearance);
  SortedSightings sorted{Sightings(tiles.size()), Sightings(tiles.size())};
  for (const Sighting& one : all) {
    const auto is_the_same = [&](const Sighting& kept) {
      return grid.agree(one, kept) && one.found.box.area() * agreeing_iou < kept.found.box.area();
    };
    const auto has_it = [&](size_t tile) {
      return std::ranges::any_of(sorted.whole[tile], is_the_same);
    };
    if (std::ranges::any_of(grid.neighbours(one.tile), has_it)) continue;
    if (!one.is_cut()) {
      sorted.whole[one.tile].push_back(one);
    } else if (!grid.is_left_to(grid.neighbours(one.tile), one.found.box)) {
      sorted.pieces[one.tile].push_back(one);
    }
  }
  return sorted;
}

/// Takes a piece and all that continue it, and gives the box around them with their best score.
FoundBox take_joined(Sightings& pieces, size_t first_tile, const TileGrid& grid) {
  std::vector<Sighting> open{pieces[first_tile].back()};
  pieces[first_tile].pop_back();
  FoundBox object = open.front().found;
  while (!open.empty()) {
    const Sighting piece = open.back();
    open.pop_back();
    const Box &all = object.box, &own = piece.found.box;
    object.box = {std::min(all.left, own.left), std::min(all.top, own.top),
                  std::max(all.right, own.right), std::max(all.bottom, own.bottom)};
    object.score = std::max(object.score, piece.found.score);
    const auto continues_it = [&](const Sighting& other) { return grid.agree(piece, other); };
    for (const size_t tile : grid.neighbours(piece.tile)) {
      std::ranges::copy_if(pieces[tile], std::back_inserter(open), continues_it);
      std::erase_if(pieces[tile], continues_it);
    }
  }
  return object;
}

bool are_alike(const FoundBox& a, const FoundBox& b) {
  return a.label == b.label && iou(a.box, b.box) > agreeing_iou;
}

/// Whether `part` is only a fragment of what the whole picture shows.
bool is_fragment_of(const FoundBox& part, const FoundBox& whole) {
  return whole.label == part.label && whole.score >= part.score / 2 && !are_alike(part, whole) &&
         part.box.within(whole.box).area() > 0.8F * part.box.area();
}

}  // namespace

std::vector<Region> tiles_for_boxes(Size2 picture, Size2 frame, int64_t side) {
  side = std::min(side, std::ranges::max(picture) * std::ranges::max(frame));
  Size2 size{};
  for (int axis = 0; axis < 2; ++axis) {
    size.at(axis) =
        std::clamp<int64_t>(side * frame.at(axis) / std::ranges::max(frame), 1, picture.at(axis));
  }
  const std::vector<int64_t> tops = starts_of_tiles(picture[0], size[0]);
  const std::vector<int64_t> lefts = starts_of_tiles(picture[1], size[1]);
  if (const int64_t count = std::ssize(tops) * std::ssize(lefts); count > most_tiles) {
    fail<UsageError>("a picture of {} has {} tiles of {} pixels, and may have {}; take larger ones",
                     fmt::join(picture, "x"), count, side, most_tiles);
  }
  std::vector<Region> tiles;
  for (const int64_t top : tops) {
    for (const int64_t left : lefts) tiles.push_back({{top, left}, size});
  }
  if (tiles.size() > 1) tiles.push_back({.size = picture});
  return tiles;
}

std::vector<FoundBox> merged_across_seams(std::span<const TileBoxes> tiles) {
  if (tiles.size() == 1) return tiles.front().boxes;
  const TileBoxes& overview = tiles.back();
  tiles = tiles.first(tiles.size() - 1);
  const TileGrid grid(tiles, overview.region);
  auto [whole, pieces] = sort_sightings(tiles, grid);

  // The whole picture is seen coarsely, so it speaks only for what no tile can.
  std::vector<FoundBox> large;
  std::ranges::copy_if(overview.boxes, std::back_inserter(large), [&](const FoundBox& found) {
    return !grid.is_left_to(std::views::iota(size_t{0}, grid.count()), found.box);
  });
  std::vector<FoundBox> all;
  for (size_t tile = 0; tile < grid.count(); ++tile) {
    for (const Sighting& one : whole[tile]) all.push_back(one.found);
    while (!pieces[tile].empty()) {
      const FoundBox joined = take_joined(pieces, tile, grid);
      if (std::ranges::none_of(large, std::bind_front(is_fragment_of, joined)))
        all.push_back(joined);
    }
  }
  std::erase_if(large, [&](const FoundBox& found) {
    const auto rival = std::ranges::find_if(all, std::bind_front(are_alike, found));
    if (rival != all.end() && found.score > rival->score) *rival = found;
    return rival != all.end();
  });
  all.insert(all.end(), large.begin(), large.end());
  std::ranges::stable_sort(all, std::greater{}, &FoundBox::score);
  return all;
}

}  // namespace convoy::detail
