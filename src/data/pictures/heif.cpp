// HEIC and AVIF, which are one container around two video codecs.
#include <algorithm>
#include <memory>

#include "base/errors.hpp"
#include "data/pictures/codecs.hpp"
#include "data/pictures/heif_container.hpp"
#include "data/pictures/heif_library.hpp"
#include "data/pictures/pixels.hpp"
#include "data/pictures/raster.hpp"

namespace convoy::detail {
namespace {

template <class T>
using HeifOwned = std::unique_ptr<T, void (*)(const T*)>;

void require_heif_success(const heif_error& error) {
  if (error.code == heif_error_Ok) return;
  if (error.subcode == heif_suberror_Unsupported_codec ||
      error.code == heif_error_Plugin_loading_error) {
    fail(
        "libheif has no decoder for it; HEIC needs the package libheif-plugin-libde265, and AVIF "
        "libheif-plugin-dav1d");
  }
  const std::string_view text = error.message, cause = text.substr(0, text.find('\n'));
  if (error.code == heif_error_Invalid_input || error.code == heif_error_Decoder_plugin_error)
    fail("it is truncated or damaged ({})", cause);
  fail("libheif cannot decode it ({})", cause);
}

bool has_only_greys(const Tensor& rgb) {
  bool is_grey = true;
  visit_depth(rgb.dtype(), [&]<class Pixel>(std::type_identity<Pixel>) {
    const std::span<Pixel> levels = levels_of<Pixel>(rgb);
    for (size_t i = 0; is_grey && i < levels.size(); i += 3)
      is_grey = levels[i] == levels[i + 1] && levels[i] == levels[i + 2];
  });
  return is_grey;
}

/// For each stored level, the picture's.
std::vector<uint16_t> heif_scale(int bits, bool is_narrow, DType depth) {
  std::vector<uint16_t> scale(size_t{1} << bits);
  const uint32_t black = is_narrow ? 16 << (bits - 8) : 0;
  const uint32_t white = is_narrow ? 235 << (bits - 8) : scale.size() - 1;
  for (uint32_t level = 0; level < scale.size(); ++level) {
    scale[level] = rescale(std::clamp(level, black, white) - black, white - black,
                           depth == DType::u8 ? 255 : 65535);
  }
  return scale;
}

class HeifReader {
 public:
  /// The container must outlive this.
  explicit HeifReader(const HeifContainer& container)
      : context_(heif_.context_alloc(), heif_.context_free),
        is_narrow_grey_(container.is_narrow_grey) {
    if (!context_) throw std::bad_alloc();
    heif_.context_set_max_decoding_threads(context_.get(), 0);  // callers have a thread a picture
    require_heif_success(heif_.context_read_from_memory_without_copy(
        context_.get(), container.bytes.data(), container.bytes.size(), nullptr));
    require_heif_success(heif_.context_get_primary_image_ID(context_.get(), &primary_));
    require_only_picture(container.serving_items);
  }

  [[nodiscard]] Picture read() const {
    const HeifOwned<heif_image_handle> item = open(primary_);
    const auto [height, width] = size_of_item(item.get());
    require_plausible_size(height, width);
    heif_image* decoded = nullptr;
    require_heif_success(heif_.decode_image(
        item.get(), &decoded, is_narrow_grey_ ? heif_colorspace_monochrome : heif_colorspace_RGB,
        is_narrow_grey_ ? heif_chroma_monochrome : heif_chroma_444, nullptr));
    const HeifOwned<heif_image> image(decoded, heif_.image_release);
    const std::vector planes = is_narrow_grey_
                                   ? std::vector{heif_channel_Y}
                                   : std::vector{heif_channel_R, heif_channel_G, heif_channel_B};
    const bool is_deep = heif_.image_get_bits_per_pixel_range(decoded, planes.front()) > 8;
    const DType depth = is_deep ? DType::u16 : DType::u8;

    Picture picture{.pixels = joined(decoded, planes, depth, {height, width}),
                    .colour_profile = profile_of(item.get()),
                    .is_lossy = true};
    if (heif_.image_has_channel(decoded, heif_channel_Alpha)) {
      picture.alpha = joined(decoded, {heif_channel_Alpha}, depth, {height, width});
      if (heif_.image_handle_is_premultiplied_alpha(item.get()))
        picture.pixels = unpremultiplied(picture.pixels, picture.alpha);
    }
    // libheif 1.15 does not say which pictures are grey, and many encoders store them as colour.
    if (!is_narrow_grey_ && !profile_describes(picture.colour_profile, 3) &&
        has_only_greys(picture.pixels))
      picture.pixels = channel_of(picture.pixels, 0);
    return picture;
  }

 private:
  [[nodiscard]] HeifOwned<heif_image_handle> open(heif_item_id id) const {
    heif_image_handle* item = nullptr;
    require_heif_success(heif_.context_get_image_handle(context_.get(), id, &item));
    return {item, heif_.image_handle_release};
  }

  [[nodiscard]] Size2 size_of_item(const heif_image_handle* item) const {
    return {heif_.image_handle_get_height(item), heif_.image_handle_get_width(item)};
  }

  /// As in JPEG, a smaller picture of no stated purpose is taken for a preview.
  void require_only_picture(const std::set<uint32_t>& serving) const {
    const auto area_of = [&](heif_item_id id) {
      const auto [height, width] = size_of_item(open(id).get());
      return height * width;
    };
    std::vector<heif_item_id> items(heif_.context_get_number_of_top_level_images(context_.get()));
    heif_.context_get_list_of_top_level_image_IDs(context_.get(), items.data(),
                                                  static_cast<int>(items.size()));
    const int64_t count = std::ranges::count_if(items, [&](heif_item_id id) {
      return id == primary_ || (!serving.contains(id) && area_of(id) >= area_of(primary_));
    });
    if (count > 1) fail("it has {} pictures; save each as a file of its own", count);
  }

  [[nodiscard]] std::string profile_of(const heif_image_handle* item) const {
    std::string profile(heif_.image_handle_get_raw_color_profile_size(item), '\0');
    if (!profile.empty())
      require_heif_success(heif_.image_handle_get_raw_color_profile(item, profile.data()));
    return profile;
  }

  /// Each plane may have a number of bits of its own.
  [[nodiscard]] Tensor joined(const heif_image* image, const std::vector<heif_channel>& planes,
                              DType depth, Size2 size) const {
    const auto [height, width] = size;
    const int64_t channels = std::ssize(planes);
    Tensor raster = allocate_raster(depth, channels, height, width);
    std::vector<uint16_t> row(width * channels);
    std::vector<std::vector<uint16_t>> scales;
    for (const heif_channel plane : planes) {
      const int bits = heif_.image_get_bits_per_pixel_range(image, plane);
      if (heif_.image_get_height(image, plane) != height ||
          heif_.image_get_width(image, plane) != width || bits < 8 || bits > 16) {
        fail("it is damaged: its pixels are not the {}x{} that it promises", height, width);
      }
      scales.push_back(heif_scale(bits, plane == heif_channel_Y, depth));
    }
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t c = 0; c < channels; ++c) {
        int stride = 0;
        const uint8_t* line = heif_.image_get_plane_readonly(image, planes[c], &stride);
        line += y * stride;
        const std::vector<uint16_t>& scale = scales[c];
        const auto spread = [&](const auto* from) {
          for (int64_t x = 0; x < width; ++x)
            row[x * channels + c] = scale[std::min<size_t>(from[x], scale.size() - 1)];
        };
        scale.size() > 256 ? spread(reinterpret_cast<const uint16_t*>(line)) : spread(line);
      }
      store_row(raster, y, row);
    }
    return raster;
  }

  const HeifLibrary& heif_ = HeifLibrary::get();
  std::unique_ptr<heif_context, void (*)(heif_context*)> context_;
  bool is_narrow_grey_;
  heif_item_id primary_ = 0;
};

}  // namespace

StoredPicture decode_heif(std::string_view bytes) {
  const HeifContainer container(bytes);
  Picture picture = HeifReader(container).read();
  // The format says that these count, and not EXIF's orientation, which only repeats them.
  for (const int turn : container.turns) picture = turned_upright(std::move(picture), turn);
  return {std::move(picture)};
}

}  // namespace convoy::detail
