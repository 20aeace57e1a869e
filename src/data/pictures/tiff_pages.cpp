#include "data/pictures/tiff_file.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <vector>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/pictures/picture.hpp"
#include "graph/tensor_type.hpp"

namespace convoy::detail {
namespace {

struct TiffPage {
  explicit TiffPage(const TiffFile& tiff)
      : height(tiff.get<uint32_t>(TIFFTAG_IMAGELENGTH)),
        width(tiff.get<uint32_t>(TIFFTAG_IMAGEWIDTH)),
        type(tiff.get<uint32_t>(TIFFTAG_SUBFILETYPE)) {}

  [[nodiscard]] bool is_marked_auxiliary() const {
    return (type & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
  }
  /// Slide scanners do not mark their pyramids' levels, which keep the picture's proportions.
  [[nodiscard]] bool serves(const TiffPage& picture) const {
    if (is_marked_auxiliary()) return true;
    return (type & FILETYPE_PAGE) == 0 && 1.5 * width <= picture.width &&
           std::abs(height * picture.width - width * picture.height) <=
               std::max(picture.height, picture.width);
  }

  double height, width;
  uint32_t type;
};

/// A volume may lie in one page: by SGI's depth tag, or as ImageJ saves its largest stacks.
int64_t slices_in_page(const TiffFile& tiff) {
  constexpr std::string_view key = "\nimages=";
  const char* text = "";
  TIFFGetField(tiff.handle(), TIFFTAG_IMAGEDESCRIPTION, &text);
  const std::string_view description = text;
  const size_t found = description.find(key);
  if (!description.starts_with("ImageJ=") || found == std::string_view::npos) {
    return tiff.get<uint32_t>(TIFFTAG_IMAGEDEPTH, 1);
  }
  const std::string_view rest = description.substr(found + key.size());
  const int64_t slices = number_in<int64_t>(rest.substr(0, rest.find('\n'))).value_or(1);
  // A slice that was saved by itself may keep its stack's description.
  const bool has_room = tiff.get<uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_NONE &&
                        static_cast<double>(tiff.size()) >=
                            static_cast<double>(slices) *
                                static_cast<double>(TIFFScanlineSize64(tiff.handle())) *
                                tiff.get<uint32_t>(TIFFTAG_IMAGELENGTH);
  return has_room ? slices : 1;
}

bool has_subordinate_pages(const TiffFile& tiff) {
  uint16_t count = 0;
  const uint64_t* offsets = nullptr;
  return TIFFGetField(tiff.handle(), TIFFTAG_SUBIFD, &count, &offsets) == 1 && count > 0;
}

}  // namespace

void turn_to_only_picture(TiffFile& tiff) {
  std::vector<TiffPage> pages{TiffPage(tiff)};
  while (tiff.turn_page()) pages.emplace_back(tiff);
  const auto picture = std::ranges::max_element(pages, {}, [](const TiffPage& page) {
    return std::pair(!page.is_marked_auxiliary(), page.height * page.width);
  });
  const int64_t count = std::ranges::count_if(
      pages, [&](const TiffPage& page) { return &page == &*picture || !page.serves(*picture); });
  if (count > 1) fail("it has {} pages; save each as a file of its own", count);

  if (pages.size() > 1) tiff.turn_to_page(picture - pages.begin());
  if (const int64_t slices = slices_in_page(tiff); slices > 1) {
    fail("it has {} slices; save each as a file of its own", slices);
  }
  if (picture->is_marked_auxiliary() && has_subordinate_pages(tiff)) {
    fail("{}", undecoded_reason(camera_raw));
  }
}

}  // namespace convoy::detail
