#pragma once

#include <libheif/heif.h>

namespace convoy::detail {

#define CONVOY_HEIF_FUNCTIONS(EACH)             \
  EACH(init)                                    \
  EACH(context_alloc)                           \
  EACH(context_free)                            \
  EACH(context_set_max_decoding_threads)        \
  EACH(context_read_from_memory_without_copy)   \
  EACH(context_get_number_of_top_level_images)  \
  EACH(context_get_list_of_top_level_image_IDs) \
  EACH(context_get_primary_image_ID)            \
  EACH(context_get_image_handle)                \
  EACH(image_handle_release)                    \
  EACH(image_handle_get_height)                 \
  EACH(image_handle_get_width)                  \
  EACH(image_handle_is_premultiplied_alpha)     \
  EACH(image_handle_get_raw_color_profile_size) \
  EACH(image_handle_get_raw_color_profile)      \
  EACH(decode_image)                            \
  EACH(image_release)                           \
  EACH(image_has_channel)                       \
  EACH(image_get_height)                        \
  EACH(image_get_width)                         \
  EACH(image_get_bits_per_pixel_range)          \
  EACH(image_get_plane_readonly)

/// libheif's functions, without their prefix. It is loaded when first needed: it brings several
/// video codecs along, which slow every start, and of which one is under the GPL.
struct HeifLibrary {
  /// Throws if the system has no libheif, or one that is too old.
  static const HeifLibrary& get();

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name
#define CONVOY_HEIF_MEMBER(name) decltype(&heif_##name) name = nullptr;
  CONVOY_HEIF_FUNCTIONS(CONVOY_HEIF_MEMBER)
#undef CONVOY_HEIF_MEMBER
};

}  // namespace convoy::detail
