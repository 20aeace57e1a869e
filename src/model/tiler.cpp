#include "model/tiler.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "graph/trace.hpp"
#include "model/predictor.hpp"
#include "ops/random.hpp"
#include "plan/program.hpp"

namespace convoy::detail {
namespace {

/// A tile along one axis.
struct Stretch {
  Range window, core;
};

/// Windows of one length. The first and the last end where the picture does, so that the network
/// pads there just as it would without tiles. `padded` is the picture's size as the network gets
/// it.
std::vector<Stretch> cut_axis(int64_t size, int64_t padded, const Footprint& footprint,
                              int64_t side) {
  const int64_t margin = round_up(footprint.reach.value_or(padded), footprint.period);
  const int64_t longest = std::max({side, 6 * margin, footprint.period});
  if (padded <= longest) return {{{0, padded}, {0, size}}};

  const int64_t inside = padded - 2 * margin;
  const int64_t step = round_up(even_share(inside, longest - 2 * margin), footprint.period);
  const int64_t length = step + 2 * margin + padded % footprint.period;
  if (padded <= length) return {{{0, padded}, {0, size}}};
  std::vector<Stretch> stretches;
  for (int64_t start = 0, done = 0; done < size; start = std::min(start + step, padded - length)) {
    const int64_t end = start + length == padded ? size : std::min(start + length - margin, size);
    stretches.push_back({{start, start + length}, {std::exchange(done, end), end}});
  }
  return stretches;
}

Region region_of(const Range& rows, const Range& columns) {
  return {{rows.begin, columns.begin}, {rows.end - rows.begin, columns.end - columns.begin}};
}

}  // namespace

Tiler::Tiler(TensorFunction map, const Footprint& footprint, int64_t scale, Device device,
             bool bfloat16, int64_t seed, int64_t side)
    : map_(std::move(map)),
      footprint_(footprint),
      scale_(scale),
      device_(device),
      bfloat16_(bfloat16),
      seed_(seed),
      side_(side) {}

bool Tiler::takes(const Tensor& picture, Size2 size) const try {
  Trace trace(Trace::Purpose::store);
  const TensorType type{picture.dtype(), {1, picture.dim(1), size[0], size[1]}};
  return size_of(map_(trace.add_argument(type, device_))) ==
         Region{.size = size}.scaled(scale_).size;
} catch (const Error&) {
  return false;
}

Size2 Tiler::padded_size(const Tensor& picture) const {
  const Size2 own = size_of(picture);
  const Size2 even{round_up(own[0], footprint_.period), round_up(own[1], footprint_.period)};
  if (own == even) return own;
  const std::scoped_lock lock(mutex_);
  const auto [known, is_new] = padded_sizes_.try_emplace(own, even);
  if (!is_new) return known->second;
  for (const Size2 size : {own, Size2{own[0], even[1]}, Size2{even[0], own[1]}}) {
    if (size != even && takes(picture, size)) return known->second = size;
  }
  return even;
}

std::vector<Tiler::Tile> Tiler::tiles_of(size_t picture, const Tensor& pixels) const {
  const Size2 size = size_of(pixels);
  const Size2 padded = padded_size(pixels);
  std::vector<Tile> tiles;
  for (const Stretch& rows : cut_axis(size[0], padded[0], footprint_, side_)) {
    for (const Stretch& columns : cut_axis(size[1], padded[1], footprint_, side_)) {
      tiles.push_back(
          {picture, region_of(rows.window, columns.window), region_of(rows.core, columns.core)});
    }
  }
  return tiles;
}

void Tiler::run(const Tensors& pictures, const std::function<void(const Piece&)>& take) const {
  std::vector<Tile> batch;
  for (size_t i = 0; i < pictures.size(); ++i) {
    for (const Tile& tile : tiles_of(i, pictures[i])) {
      const auto [height, width] = tile.window.size;
      if (!batch.empty() &&
          (batch.front().window.size != tile.window.size ||
           (std::ssize(batch) + 1) * height * width > pixels_in_a_batch(device_))) {
        run_batch(pictures, std::exchange(batch, {}), take);
      }
      batch.push_back(tile);
    }
  }
  if (!batch.empty()) run_batch(pictures, batch, take);
}

Body Tiler::compiled_for(Size2 size) const {
  const std::scoped_lock lock(mutex_);
  const auto body = [map = map_, size](const Tensors& windows_and_places) {
    const NoisePlaces noise(windows_and_places[1], size);
    return Tensors{map(windows_and_places[0])};
  };
  if (std::exchange(compiled_size_, size) != size) compiled_ = compile_inference(body, bfloat16_);
  return compiled_;
}

void Tiler::run_batch(const Tensors& pictures, std::span<const Tile> tiles,
                      const std::function<void(const Piece&)>& take) const {
  const Size2 size = tiles.front().window.size;
  Tensors windows;
  std::vector<int64_t> places;
  for (const Tile& tile : tiles) {
    windows.push_back(cut_out(pictures[tile.picture], tile.window));
    places.insert(places.end(), {seed_, tile.window.corner[0], tile.window.corner[1]});
  }
  const Tensors inputs{stack_pictures(windows).to(device_),
                       Tensor::from_values({std::ssize(tiles), 3}, places, device_)};
  const Tensor results = downloads_.download(compiled_for(size)(inputs).front());
  if (size_of(results) != Region{.size = size}.scaled(scale_).size) {
    fail<ShapeError>(
        "the network turns a picture of {} into one of {}, so it cannot take that size",
        fmt::join(size, "x"), fmt::join(size_of(results), "x"));
  }
  for (int64_t i = 0; const Tile& tile : tiles) {
    const Region kept{
        {tile.core.corner[0] - tile.window.corner[0], tile.core.corner[1] - tile.window.corner[1]},
        tile.core.size};
    take({tile.picture, tile.core.scaled(scale_).corner,
          cut_out(picture_at(results, i++), kept.scaled(scale_))});
  }
}

}  // namespace convoy::detail
