#include "data/tables/picture_list.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "data/pictures/picture.hpp"
#include "data/tables/cell.hpp"

namespace convoy::detail {

PictureFinder::PictureFinder(const Path& table) : folders_{table.parent_path()} {
  const Path stem = has_suffix(table, ".gz") ? table.stem().stem() : table.stem();
  // The table's own folder of pictures comes first: train/ and test/ may both have a 1.png.
  for (const Path& name :
       {stem, Path(stem.string() + "_images"), "images" / stem, Path("images")}) {
    const Path folder = table.parent_path() / name;
    std::error_code absent;
    if (is_directory(folder, absent) && std::ranges::count(folders_, folder) == 0) {
      folders_.push_back(folder);
    }
  }
}

std::optional<Path> PictureFinder::find(std::string name) const {
  std::ranges::replace(name, '\\', '/');
  if (std::optional<Path> file = find_as_spelt(name)) return file;
  for (const std::string& spelling : {composed(name), decomposed(name)}) {
    if (spelling == name) continue;
    if (std::optional<Path> file = find_as_spelt(spelling)) return file;
  }
  return std::nullopt;
}

std::optional<Path> PictureFinder::find_as_spelt(const std::string& name) const {
  static constexpr std::array suffixes = {".jpg",  ".png", ".jpeg", ".webp", ".tif",
                                          ".tiff", ".bmp", ".ppm",  ".pgm",  ".pnm",
                                          ".JPG",  ".PNG", ".JPEG", ".TIF",  ".BMP"};
  if (name.empty()) return std::nullopt;
  const bool has_suffix = is_named_like_a_picture(name);
  for (const Path& folder : folders_) {
    Path file = folder / name;
    std::error_code absent;
    if (is_regular_file(file, absent) && (has_suffix || holds_picture(file))) return file;
    if (has_suffix) continue;
    for (const char* suffix : suffixes) {
      if (Path whole = file.string() + suffix; is_regular_file(whole, absent)) return whole;
    }
  }
  return std::nullopt;
}

std::string PictureFinder::folders() const {
  std::string list;
  for (const Path& folder : folders_) {
    list += (list.empty() ? "" : " or ") + (folder.empty() ? "this folder" : folder.string());
  }
  return list;
}

}  // namespace convoy::detail
