#include "data/tables/picture_list.hpp"

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/layouts/roles.hpp"
#include "data/pictures/picture.hpp"
#include "data/tables/cell.hpp"

namespace convoy::detail {
namespace {

/// The folders at most three deep below `root` that hold pictures. The search is bounded, since a
/// table may lie anywhere.
std::vector<Path> picture_folders_below(const Path& root) {
  namespace fs = std::filesystem;
  constexpr int deepest = 3;
  int64_t entries_left = 20'000;
  std::vector<Path> found;
  std::vector<std::pair<Path, int>> open{{root, 0}};
  for (size_t next = 0; next < open.size(); ++next) {
    const auto [folder, depth] = open[next];
    std::error_code error;
    for (fs::directory_iterator entry(folder / ".", error);
         !error && entry != fs::end(entry) && entries_left-- > 0; entry.increment(error)) {
      const Path name = entry->path().filename();
      if (is_hidden(name.native())) continue;
      if (depth > 0 && is_named_like_a_picture(name)) {
        found.push_back(folder);
        break;
      }
      if (std::error_code broken; depth < deepest && entry->is_directory(broken))
        open.emplace_back(folder / name, depth + 1);
    }
  }
  std::ranges::sort(found);
  return found;
}

/// How well a folder's names fit the table: its part counts most, and masks count against it.
int likelihood_of(const Path& folder, const Path& table) {
  NameWords words;
  for (const Path& name : folder.lexically_relative(table.parent_path()))
    std::ranges::copy(tokens_of(name.native()), std::back_inserter(words));
  const std::optional<Part> part = part_named_in(words);
  const Part wanted = part_named_in(words_of(table.stem().native())).value_or(Part::train);
  return (part == wanted ? 4 : (part ? 0 : 2)) - (names_a_target(words) ? 3 : 0);
}

bool may_name_a_class(const Path& folder) {
  const NameWords words = tokens_of(folder.filename().native());
  return !has_kind(words, WordKind::part) && !has_kind(words, WordKind::input);
}

}  // namespace

PictureFinder::PictureFinder(const Path& table) : table_(table), folders_{table.parent_path()} {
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

void PictureFinder::search_for(const std::vector<std::string>& names, bool spares_classes) {
  if (std::ranges::any_of(names, [&](const std::string& name) { return find(name).has_value(); }))
    return;
  std::vector<Path> likeliest;
  const std::vector<Path> folders = picture_folders_below(table_.parent_path());
  const bool has_classes = std::ranges::count_if(folders, may_name_a_class) > 1;
  for (const Path& folder : folders) {
    if (spares_classes && has_classes && may_name_a_class(folder)) continue;
    PictureFinder there = *this;
    there.folders_ = {folder};
    size_t missing = 0;
    for (auto name = names.begin(); name != names.end() && 10 * missing <= names.size(); ++name)
      missing += there.find(*name) ? 0 : 1;
    if (10 * missing > names.size()) continue;
    const int lead =
        likeliest.empty() ? 1 : likelihood_of(folder, table_) - likelihood_of(likeliest[0], table_);
    if (lead > 0) likeliest.clear();
    if (lead >= 0) likeliest.push_back(folder);
  }
  if (likeliest.size() > 1) {
    fail<UsageError>("both {} and {} have the pictures that {} lists; write their paths in full",
                     likeliest[0].string(), likeliest[1].string(), table_.string());
  }
  if (!likeliest.empty()) folders_ = likeliest;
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
