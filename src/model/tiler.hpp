#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "convoy/compile.hpp"
#include "data/pictures/pixels.hpp"
#include "data/scaling.hpp"
#include "model/download_pool.hpp"
#include "nn/analysis/footprint.hpp"

namespace convoy::detail {

/// Runs a function of pictures on pictures of any size, in bounded memory. Tiles overlap by all
/// that the function can see, and only their middles are kept, so the result is that of one whole
/// run.
class Tiler {
 public:
  static constexpr int64_t usual_side = 512;

  /// A part of a picture's result, on the host.
  struct Piece {
    size_t picture;
    /// In the result's pixels.
    Size2 corner;
    Tensor values;
  };

  /// `map` makes each side `scale` times as long. Tiles are about `side` long, or as much longer as
  /// the footprint needs. The seed and a pixel's place give its noise, in every picture alike.
  Tiler(TensorFunction map, const Footprint& footprint, int64_t scale, Device device, bool bfloat16,
        int64_t seed, int64_t side = usual_side);

  /// The pieces cover each result once, picture by picture. Tiles of one shape share a batch.
  /// Threads may call it at the same time.
  void run(const Tensors& pictures, const std::function<void(const Piece&)>& take) const;

 private:
  struct Tile {
    size_t picture;
    Region window;
    /// The part of the window whose result is kept.
    Region core;
  };

  /// Whether the function's shape rules take a picture like this one, of that size.
  [[nodiscard]] bool takes(const Tensor& picture, Size2 size) const;
  /// Padding changes the result, so a side is extended only if the function cannot take it.
  [[nodiscard]] Size2 padded_size(const Tensor& picture) const;
  [[nodiscard]] std::vector<Tile> tiles_of(size_t picture, const Tensor& pixels) const;
  [[nodiscard]] Body compiled_for(Size2 size) const;
  void run_batch(const Tensors& pictures, std::span<const Tile> tiles,
                 const std::function<void(const Piece&)>& take) const;

  TensorFunction map_;
  Footprint footprint_;
  int64_t scale_;
  Device device_;
  bool bfloat16_;
  int64_t seed_, side_;
  DownloadPool downloads_;
  /// For one size of window at a time, since each plan holds its memory.
  mutable Body compiled_;
  mutable Size2 compiled_size_{0, 0};
  mutable std::map<Size2, Size2> padded_sizes_;
  mutable std::mutex mutex_;
};

}  // namespace convoy::detail
