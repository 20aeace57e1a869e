// How a product shares out its work and its workspace.
#pragma once

#include <functional>
#include <limits>
#include <memory>

#include "cpu/routines.hpp"
#include "cpu/threads.hpp"
#include "graph/backend.hpp"
#include "ops/window.hpp"

namespace convoy::detail::cpu {

inline int64_t length_of(Range range) { return range.end - range.begin; }
inline Range shifted(Range range, int64_t by) { return {range.begin + by, range.end + by}; }

/// One of `parts` nearly equal parts of 0 to `count`, which meet at multiples of `unit`.
inline Range part_of(int64_t count, int64_t part, int64_t parts, int64_t unit = 1) {
  const int64_t units = ceil_div(count, unit);
  return {units * part / parts * unit, std::min(units * (part + 1) / parts * unit, count)};
}

/// Calls `body(block)` on nearly equal blocks of at most `most`, which is a multiple of `unit`.
template <class Body>
void for_blocks(Range range, int64_t most, int64_t unit, const Body& body) {
  const int64_t blocks = ceil_div(length_of(range), most);
  for (int64_t i = 0; i < blocks; ++i) {
    const Range block = part_of(length_of(range), i, blocks, unit);
    body(Range{range.begin + block.begin, range.begin + block.end});
  }
}

/// An odd number of cache lines that holds `floats`. Rows this far apart share no set of a cache.
inline int64_t pitch_for(int64_t floats) { return (ceil_div(floats, 16) | 1) * 16; }

/// The width of the panels for a matrix.
inline int64_t panel_width(int64_t columns) {
  return std::min(routines().widest_panel, round_up(columns, routines().lanes));
}

/// The same for a product's weights, which may come packed.
inline int64_t panel_width_for(const KernelRequest& request, int64_t columns) {
  return request.inputs[1].is_packed() ? request.inputs[1].panel_width : panel_width(columns);
}

/// Panels that follow one another without gaps.
template <class Float>
PanelsOf<Float> dense_panels(Float* data, int64_t rows, int64_t width) {
  return {data, width, width, rows * width};
}

/// How many threads are worth waking for so many multiplications.
int64_t workers_for(int64_t multiplications);

/// Cuts a result into parts by rows and by columns. It is fixed with the plan, so neither the
/// results nor the workspace depend on which thread takes a part.
struct Grid {
  int64_t row_parts = 1;
  int64_t column_parts = 1;
  int64_t workers = 1;

  /// The one with a part for each worker in which `cost(rows, columns)` is least for the largest.
  static Grid cheapest(int64_t workers, int64_t rows, int64_t columns, int64_t column_unit,
                       const std::function<double(double, double)>& cost);

  /// Cuts each part again, into blocks of at most so many rows. With several for each
  /// worker, the faster ones can help the rest.
  void cut_rows(int64_t rows, int64_t most) {
    row_parts = std::min(row_parts * ceil_div(rows, row_parts * most), rows);
  }

  /// Calls `body(worker, row_part, column_part)` for all, in parallel.
  template <class Body>
  void run(const Body& body) const {
    share_tasks(workers, row_parts * column_parts, [&](int64_t worker, int64_t part) {
      body(worker, part / column_parts, part % column_parts);
    });
  }
};

/// Hands out the regions of a workspace while a kernel is being made.
class Workspace {
 public:
  template <class T>
  struct Region {
    int64_t offset = 0;
    int64_t bytes_each = 0;

    [[nodiscard]] T* of(const Launch& launch, int64_t owner = 0) const {
      return reinterpret_cast<T*>(static_cast<std::byte*>(launch.workspace) + offset +
                                  owner * bytes_each);
    }
  };

  template <class T = float>
  Region<T> reserve(int64_t count, int64_t owners = 1) {
    constexpr int64_t two_cache_lines = 128;
    const Region<T> region{bytes_, round_up(count * int64_t{sizeof(T)}, two_cache_lines)};
    bytes_ += owners * region.bytes_each;
    return region;
  }
  [[nodiscard]] int64_t bytes() const { return bytes_; }

 private:
  int64_t bytes_ = 0;
};

using FloatRegion = Workspace::Region<float>;
using OffsetRegion = Workspace::Region<int64_t>;

/// A product's second operand, packed: once if it is constant, and otherwise on every run. One that
/// comes packed is taken as it is.
class PackedWeights {
 public:
  using Pack = std::function<void(const float* weights, float* packed)>;

  PackedWeights(const KernelRequest& request, int64_t floats, Workspace& workspace, Pack pack);
  [[nodiscard]] const float* get(const Launch& launch) const;

  static bool are_constant(const KernelRequest& request) {
    return request.constants.size() > 1 && request.constants[1];
  }

 private:
  Pack pack_;
  bool comes_packed_;
  std::shared_ptr<void> kept_;
  FloatRegion region_;
};

/// Calls `body(group, columns)` for each panel of each group, in parallel if that is worth it.
template <class Body>
void for_each_panel(int64_t groups, int64_t rows, int64_t columns, int64_t width,
                    const Body& body) {
  const int64_t panels = ceil_div(columns, width);
  parallel_for(groups * panels, rows * width, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t first = i % panels * width;
      body(i / panels, Range{first, std::min(first + width, columns)});
    }
  });
}

/// A kernel from a class that is made from a request, and has `workspace` and `run(launch)`.
template <class Method, class... More>
Kernel kernel_of(std::string name, const KernelRequest& request, More... more) {
  const auto method = std::make_shared<const Method>(request, std::move(more)...);
  return {std::move(name), method->workspace.bytes(),
          [method](const Launch& launch) { method->run(launch); }};
}

inline const float* operand(const Launch& launch, size_t index) {
  return static_cast<const float*>(launch.inputs[index]);
}

}  // namespace convoy::detail::cpu
