#include "data/tables/picture_list.hpp"

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/layouts/folder.hpp"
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

constexpr int named_for_the_table = 4;

/// How well a folder's names fit the table: its part counts most, and masks count against it.
int likelihood_of(const Path& folder, const Path& table) {
  NameWords words;
  for (const Path& name : folder.lexically_relative(table.parent_path()))
    std::ranges::copy(tokens_of(name.native()), std::back_inserter(words));
  NameWords own = tokens_of(table.stem().native());
  if (has_any(own, {"submission"})) own.emplace_back("test");
  std::erase_if(own, [](const std::string& word) { return kind_of_word(word) != WordKind::part; });
  if (own.empty()) own.emplace_back("train");
  const std::optional<Part> part = part_named_in(words), wanted = part_named_in(own);
  int fit = 2;
  if (part ? part == wanted : std::ranges::find_first_of(words, own) != words.end()) {
    fit = named_for_the_table;
  } else if (has_kind(words, WordKind::part)) {
    fit = part || wanted == Part::train ? 0 : 1;  // "holdout" may be val or test
  }
  return fit - (names_a_target(words) ? 3 : 0);
}

/// The pictures in these folders by their names and their stems. One that recurs has no path.
std::map<std::string, Path> index_of(const std::vector<Path>& folders) {
  std::map<std::string, Path> index;
  for (const Path& folder : folders) {
    const Folder listing(folder);
    for (const Folder::Entry& entry : listing.entries()) {
      if (entry.kind != Folder::Kind::picture) continue;
      for (const Path& name : {Path(entry.name), Path(entry.name).stem()}) {
        const auto [place, is_new] = index.emplace(name, folder / entry.name);
        if (!is_new) place->second.clear();
      }
    }
  }
  return index;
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
  std::optional<Path> found;
  for (auto name = names.begin(); name != names.end() && !found; ++name) found = find(*name);
  // test.csv may mean test_imgs/1.png, although there is an images/1.png.
  const bool names_a_part = has_kind(tokens_of(table_.stem().native()), WordKind::part);
  if (found && !(names_a_part && found->parent_path() == table_.parent_path() / "images")) return;

  std::vector<Path> folders = picture_folders_below(table_.parent_path());
  if (spares_classes && std::ranges::count_if(folders, may_name_a_class) > 1)
    std::erase_if(folders, may_name_a_class);
  const auto likelihood = [&](const Path& folder) { return likelihood_of(folder, table_); };
  if (found)
    std::erase_if(folders, [&](const Path& one) { return likelihood(one) < named_for_the_table; });
  std::vector<Path> likeliest;
  for (const Path& folder : folders) {
    if (!within({folder}).finds_nearly_all(names)) continue;
    const int lead = likeliest.empty() ? 1 : likelihood(folder) - likelihood(likeliest[0]);
    if (lead > 0) likeliest.clear();
    if (lead >= 0) likeliest.push_back(folder);
  }
  if (likeliest.size() > 1) {
    fail<UsageError>("both {} and {} have the pictures that {} lists; write their paths in full",
                     likeliest[0].string(), likeliest[1].string(), table_.string());
  }
  if (!likeliest.empty()) folders_ = likeliest;
  if (found || !likeliest.empty()) return;

  // Large sets come in several archives, each of which unpacks to a folder.
  std::erase_if(folders, [&](const Path& folder) { return likelihood(folder) < 1; });
  const PictureFinder anywhere = within(folders);
  if (!anywhere.find(names.front()) && !anywhere.find(names.back())) return;
  PictureFinder indexed = within({});
  indexed.scattered_ = index_of(folders);
  if (indexed.finds_nearly_all(names)) *this = std::move(indexed);
}

PictureFinder PictureFinder::within(std::vector<Path> folders) const {
  PictureFinder finder = *this;
  finder.folders_ = std::move(folders);
  return finder;
}

bool PictureFinder::finds_nearly_all(const std::vector<std::string>& names) const {
  size_t missing = 0;
  for (auto name = names.begin(); name != names.end() && 10 * missing <= names.size(); ++name)
    missing += find(*name) ? 0 : 1;
  return 10 * missing <= names.size();
}

std::optional<Path> PictureFinder::find(std::string name) const {
  if (given_) return given_(name);
  std::ranges::replace(name, '\\', '/');
  if (std::optional<Path> file = find_as_spelt(name)) return file;
  for (const std::string& spelling : {composed(name), decomposed(name)}) {
    if (spelling == name) continue;
    if (std::optional<Path> file = find_as_spelt(spelling)) return file;
  }
  return std::nullopt;
}

std::optional<Path> PictureFinder::find_as_spelt(const std::string& name) const {
  static constexpr std::array suffixes = {
      ".jpg", ".png", ".jpeg", ".webp", ".tif", ".tiff", ".bmp",  ".ppm",  ".pgm",  ".pnm",
      ".JPG", ".PNG", ".JPEG", ".TIF",  ".BMP", ".heic", ".HEIC", ".heif", ".avif", ".gif"};
  if (name.empty()) return std::nullopt;
  if (const auto file = scattered_.find(name); file != scattered_.end() && !file->second.empty())
    return file->second;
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
  if (given_) return "exactly one of the data's folders";
  if (!scattered_.empty()) return "exactly one of the folders beside the table";
  std::string list;
  for (const Path& folder : folders_) {
    list += (list.empty() ? "" : " or ") + (folder.empty() ? "this folder" : folder.string());
  }
  return list;
}

}  // namespace convoy::detail
