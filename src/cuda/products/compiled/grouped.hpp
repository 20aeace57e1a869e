// Convolution in narrow groups, on tensor cores. A block owns 64 channels (blockIdx.x) in one tile
// of whole rows after another (blockIdx.y). It holds the rows under a tile in shared memory, with a
// table of where each tap of each pixel lies there. A warp owns 16 of the channels. Groups that are
// narrower than that share it, with zeros for the weights between them.
#pragma once

#include "cuda/products/compiled/gather.hpp"

namespace convoy::detail::cuda {

struct GroupedWork {
  static constexpr int block_channels = 64;
  /// A pixel in shared memory. With nine chunks of 16 bytes, eight cells meet no bank twice.
  static constexpr int cell_bytes = 2 * block_channels + 16;
  /// Of two stages. Every GPU has that much for a block.
  static constexpr int most_shared_bytes = 99 << 10;

  Gather gather;
  int tile_rows, tiles;
  /// A tile's pixels, in whole steps of 16.
  int tile_pixels;
  /// A stage has a cell of zeros and the source's cells; then the table; and for the filters'
  /// gradient then the cells of dy.
  int table_offset, dy_offset, stage_bytes;

  /// Some pixels of the source or the target.
  struct Range {
    int first, count;
  };

  [[nodiscard]] CONVOY_HOST_DEVICE Range targets_of(int tile) const {
    const int whole = tile_rows * static_cast<int>(gather.grid.width.value), first = tile * whole;
    return {first, gather.pixels - first < whole ? gather.pixels - first : whole};
  }

  [[nodiscard]] CONVOY_HOST_DEVICE Range sources_under(Range targets) const {
    const int reach = (gather.rows.taps - 1) * gather.rows.dilation;
    const auto row = [&](int pixel, int down) {
      const PixelGrid::Place place = gather.grid.place(pixel);
      const int i = (gather.rows.start(place.i) + down) >> gather.shift,
                last = gather.rows.sources - 1;
      return place.n * gather.rows.sources + (i < 0 ? 0 : (i > last ? last : i));
    };
    const int first = row(targets.first, reach < 0 ? reach : 0);
    const int last = row(targets.first + targets.count - 1, reach < 0 ? 0 : reach);
    return {first * gather.columns.sources, (last + 1 - first) * gather.columns.sources};
  }
};

}  // namespace convoy::detail::cuda
