#include "ops/window.hpp"

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

void require_range(Size2 values, int64_t least, std::string_view role) {
  // The bound keeps every product of two of these within 64 bits.
  constexpr int64_t most = 1 << 24;
  for (const int64_t value : values) {
    if (value < least || value > most) {
      fail<ShapeError>("the {} must be from {} to {}, not {}", role, least, most, value);
    }
  }
}

}  // namespace

void Window::validate(Size2 size) const {
  require_range(size, 1, "window's size");
  require_range(stride, 1, "stride");
  require_range(dilation, 1, "dilation");
  require_range(padding, 0, "padding");
}

Size2 Window::slide(const TensorType& x, Size2 size, bool overhang) const {
  validate(size);
  Size2 places{};
  for (const int axis : {0, 1}) {
    const int64_t extent = x.dim(2 + axis);
    const int64_t slack = extent + 2 * padding[axis] - (size[axis] - 1) * dilation[axis] - 1 +
                          (overhang ? stride[axis] - 1 : 0);
    if (slack < 0 || extent == 0) {
      fail<ShapeError>("a {}x{} window does not fit the {}x{} pictures of {}", size[0], size[1],
                       x.dim(2), x.dim(3), x);
    }
    places[axis] = slack / stride[axis] + 1;
    if (overhang && source(axis, places[axis] - 1, 0) >= extent) --places[axis];
  }
  return places;
}

}  // namespace convoy::detail
