#include "cpu/products/windows.hpp"

#include <algorithm>

namespace convoy::detail::cpu {

Windows::Windows(const ConvSizes& conv, int64_t most_lines, int64_t workers, Workspace& workspace)
    : conv_(conv),
      copies_(conv.groups > 1 || conv.window.padding != Size2{0, 0}),
      width_(conv.x.w + 2 * conv.window.padding[1]) {
  const int64_t rows =
      most_lines * conv.window.stride[0] + pictures_in(most_lines, conv.y.h) * conv.size[0];
  if (copies_) copy_ = workspace.reserve(rows * row_step(), workers);
}

const float* Windows::prepare(const Launch& launch, const float* x, int64_t worker, int64_t group,
                              Range lines, int64_t* line_offsets) const {
  const Window& window = conv_.window;
  float* copy = copy_.of(launch, worker);
  int64_t copied = 0;
  for_each_picture(lines, conv_.y.h, [&](int64_t sample, Range rows) {
    const int64_t top = window.source(0, rows.begin, 0);
    const int64_t first = copies_ ? copied : sample * conv_.x.h + top;
    for (int64_t k = 0; k < length_of(rows); ++k)
      *line_offsets++ = (first + k * window.stride[0]) * row_step();
    for (int64_t row = top; copies_ && row < window.source(0, rows.end - 1, conv_.size[0]); ++row)
      copy_row(x + group * conv_.channels, sample, row, copy + copied++ * row_step());
  });
  return copies_ ? copy : x;
}

void Windows::copy_row(const float* x, int64_t sample, int64_t row, float* to) const {
  if (row < 0 || row >= conv_.x.h) {
    std::fill_n(to, row_step(), 0.0F);
    return;
  }
  const int64_t margin = conv_.window.padding[1] * conv_.channels;
  std::fill_n(to, margin, 0.0F);
  routines().deliver({x + conv_.x.index(sample, 0, row, 0), conv_.x.c, 1}, conv_.x.w,
                     conv_.channels, {to + margin}, conv_.channels);
  std::fill_n(to + row_step() - margin, margin, 0.0F);
}

}  // namespace convoy::detail::cpu
