// The gradient that reaches four pixels of a chain's x through its pooling, for each kind of
// window. A constructor starts the loads that it can, and `gradient` adds up one pixel's.
#pragma once

#include "cuda/chain/forms.cuh"

namespace convoy::detail::cuda {

template <class T>
struct UpstreamSource {
  const T* dy;
  const uint8_t* slots;
  ChainShape shape;
  /// What the items, or their pixels, are numbered over.
  PixelGrid grid;
  int items;

  UpstreamSource(const ChainGradOperands<T>& operands, const ChainShape& shape, int window)
      : dy(operands.dy),
        slots(operands.slots),
        shape(shape),
        grid(grid_of(shape, window)),
        items(items_of(shape, window)) {}

  /// With a window that moves by two, an item is a cell of 2x2 pixels of the padded picture.
  static PixelGrid grid_of(const ChainShape& shape, int window) {
    const auto count = [&](const PoolAxis& axis) {
      return window > no_window ? ceil_div(axis.sources + axis.padding, 2) : axis.sources;
    };
    return {count(shape.rows), count(shape.columns)};
  }
  static int items_of(const ChainShape& shape, int window) {
    const PixelGrid cells = grid_of(shape, window);
    return window > no_window ? shape.samples * cells.height.value * cells.width.value
                              : runs_of(shape.x_pixels());
  }
};

/// A cell lies under the window that starts at it and, if the side is 3, under the three before.
template <class T, int Width, int Window>
class Upstream {
 public:
  PixelPlaces places;

  __device__ Upstream(const UpstreamSource<T>& source, int item, int c) {
    const ChainShape& shape = source.shape;
    const PixelGrid::Place cell = source.grid.place(item);
#pragma unroll
    for (int pixel = 0; pixel < pixels_in_run; ++pixel) {
      const int i = 2 * cell.i + pixel / 2 - shape.rows.padding;
      const int j = 2 * cell.j + pixel % 2 - shape.columns.padding;
      places.exists[pixel] =
          i >= 0 && i < shape.rows.sources && j >= 0 && j < shape.columns.sources;
      places.at[pixel] = shape.in_x(cell.n, i, j, c);
    }
#pragma unroll
    for (int back = 0; back < reach * reach; ++back) {
      const int p = cell.i - back / reach;
      const int q = cell.j - back % reach;
      if (p >= 0 && p < shape.rows.places && q >= 0 && q < shape.columns.places)
        windows_[back] = {source.dy, source.slots, shape.in_y(cell.n, p, q, c)};
    }
  }

  __device__ void gradient(int pixel, float (&sums)[Width]) const {
#pragma unroll
    for (int back = 0; back < reach * reach; ++back) {
      const int u = 2 * (back / reach) + pixel / 2;
      const int v = 2 * (back % reach) + pixel % 2;
      if (u < Window && v < Window) windows_[back].add_to(sums, u * Window + v);
    }
  }

 private:
  static constexpr int reach = Window - 1;
  RoutedGradient<T, Width> windows_[reach * reach];
};

template <class T, int Width>
class Upstream<T, Width, no_window> {
 public:
  PixelPlaces places;

  __device__ Upstream(const UpstreamSource<T>& source, int item, int c)
      : places(PixelPlaces::of_run(item, source.shape.x_pixels(), source.shape.channels, c)),
        dy_(places.load<Width>(source.dy)) {}

  __device__ void gradient(int pixel, float (&sums)[Width]) const {
#pragma unroll
    for (int k = 0; k < Width; ++k) sums[k] = dy_[pixel][k];
  }

 private:
  std::array<Pack<T, Width>, pixels_in_run> dy_;
};

template <class T, int Width>
class Upstream<T, Width, any_window> {
 public:
  PixelPlaces places;

  __device__ Upstream(const UpstreamSource<T>& source, int item, int c)
      : places(PixelPlaces::of_run(item, source.shape.x_pixels(), source.shape.channels, c)),
        source_(source),
        c_(c) {
#pragma unroll
    for (int pixel = 0; pixel < pixels_in_run; ++pixel) {
      const PixelGrid::Place at = source.grid.place(item * pixels_in_run + pixel);
      const Cover& cover =
          covers_[pixel] = {at.n, {source.shape.rows, at.i}, {source.shape.columns, at.j}};
      if (places.exists[pixel] && cover.rows.has(0) && cover.columns.has(0))
        last_[pixel] = window_at(cover, 0, 0);
    }
  }

  __device__ void gradient(int pixel, float (&sums)[Width]) const {
    const Cover& cover = covers_[pixel];
    const ChainShape& shape = source_.shape;
#pragma unroll 1
    for (int a = 0; cover.rows.has(a); ++a) {
#pragma unroll 1
      for (int b = 0; cover.columns.has(b); ++b) {
        const int u = cover.rows.tap + a * shape.rows.stride.value;
        const int v = cover.columns.tap + b * shape.columns.stride.value;
        (a + b == 0 ? last_[pixel] : window_at(cover, a, b))
            .add_to(sums, u * shape.columns.size + v);
      }
    }
  }

 private:
  /// The windows over one coordinate: the last, the tap of it that lies there, and their number.
  struct Covering {
    int last, tap, count;

    Covering() = default;
    __device__ Covering(const PoolAxis& axis, int source) {
      last = min(axis.stride.divide(source + axis.padding).quotient, axis.places - 1);
      tap = source + axis.padding - last * axis.stride.value;
      count =
          tap >= axis.size ? 0 : min(axis.stride.divide(axis.size - 1 - tap).quotient, last) + 1;
    }
    [[nodiscard]] __device__ bool has(int back) const { return back < count; }
  };
  struct Cover {
    int n;
    Covering rows, columns;
  };

  [[nodiscard]] __device__ RoutedGradient<T, Width> window_at(const Cover& cover, int a,
                                                              int b) const {
    return {source_.dy, source_.slots,
            source_.shape.in_y(cover.n, cover.rows.last - a, cover.columns.last - b, c_)};
  }

  const UpstreamSource<T>& source_;
  int c_;
  Cover covers_[pixels_in_run];
  RoutedGradient<T, Width> last_[pixels_in_run];
};

}  // namespace convoy::detail::cuda
