// The seal of a picture that Convoy wrote: a comment at its end, with the CRC-32 of all before it.
#pragma once

#include "data/files.hpp"

namespace convoy::detail {

enum class SealForm : uint8_t {
  trailer,  ///< After the picture, where readers of TIFF do not look.
  png,      ///< A text chunk before the closing one.
  jpeg,     ///< A comment before the closing marker.
  webp,     ///< A last chunk.
};

/// The file holds a whole picture.
void seal_picture(PendingFile& file, SealForm form);

bool has_intact_picture_seal(std::string_view bytes, SealForm form);

}  // namespace convoy::detail
