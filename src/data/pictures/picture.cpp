#include "data/pictures/picture.hpp"

#include "graph/errors.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {

Tensor read_picture(const Path& path) {
  const std::string bytes = read_file(path);
  try {
    if (bytes.starts_with("\x89PNG")) return decode_png(bytes);
    if (bytes.starts_with("\xff\xd8\xff")) return decode_jpeg(bytes);
    fail("it is neither a PNG nor a JPEG picture");
  } catch (const Error& error) {
    fail("cannot read {}: {}", path.string(), error.what());
  }
}

Tensor allocate_picture(DType dtype, int64_t channels, int64_t height, int64_t width) {
  constexpr int64_t most_pixels = int64_t{1} << 29;
  if (height * width > most_pixels) {
    fail("it has {}x{} pixels, and the limit is {} in all", height, width, most_pixels);
  }
  return allocate_tensor({dtype, {1, channels, height, width}}, Device::cpu());
}

}  // namespace convoy::detail
