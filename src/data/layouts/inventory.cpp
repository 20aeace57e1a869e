#include "data/layouts/inventory.hpp"

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/layouts/path_pattern.hpp"
#include "data/layouts/roles.hpp"

namespace convoy::detail {

std::string_view folder_of(std::string_view file) {
  const size_t slash = file.rfind('/');
  return file.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view stem_of(std::string_view file) {
  file.remove_prefix(file.rfind('/') + 1);
  return file.substr(0, file.rfind('.'));
}

Inventory::Inventory(const Path& root, LayoutChoices choices)
    : root_(root),
      choices_(std::move(choices)),
      listing_(list_pictures(Folder(root))),
      prefixes_{root / ""} {
  settle(choices_.inputs, "--inputs");
  settle(choices_.targets, "--targets");
  find_part_names();
}

void Inventory::settle(std::optional<std::string>& given, std::string_view flag) {
  if (!given) return;
  const auto names_a_file = [&] {
    const auto is_named = [&](const std::string& file) { return is_named_by(given, file); };
    return std::ranges::any_of(listing_.files, is_named) ||
           std::ranges::any_of(listing_.skipped, is_named, &Skipped::file);
  };
  const std::string typed = *given;
  const Path path = (Path(typed) / "").lexically_normal().parent_path();
  const auto fits = [&](const Path& pattern) {
    given = composed(pattern.native());
    if (names_a_file()) return true;
    given = literal_pattern(*given);
    return names_a_file();
  };
  if (fits(path)) return;
  // It may also be a path from the working folder, as a shell completes it.
  std::error_code absent;
  const Path real = weakly_canonical(absolute(path, absent), absent), top = canonical(root_ / ".");
  if (is_within(real, top) && fits(real == top ? "*" : real.lexically_relative(top))) return;
  if (!choices_.may_not_fit && exists(path, absent) && !is_within(real, top)) {
    add_outside(path);
    if (fits(path.filename())) return;
  }
  // Of other data, only its last name can hold.
  if (choices_.may_not_fit && fits(path.filename())) return;
  given.reset();
  if (!choices_.may_not_fit)
    fail<UsageError>("{} '{}' names no folder or file in {}", flag, typed, root_.string());
}

void Inventory::add_outside(const Path& path) {
  prefixes_.push_back(path.parent_path() / "");
  if (!is_directory(path)) return listing_.skipped.push_back({path, "it is not a picture"});
  PictureListing more = list_pictures(Folder(path));
  std::ranges::move(more.files, std::back_inserter(listing_.files));
  std::ranges::move(more.skipped, std::back_inserter(listing_.skipped));
  std::ranges::move(more.missing, std::back_inserter(listing_.missing));
  std::ranges::move(more.warnings, std::back_inserter(listing_.warnings));
}

/// Among many clips or classes, one that is called `train` is no part.
void Inventory::find_part_names() {
  std::map<std::string_view, std::set<std::string_view>> subfolders;
  const auto note = [&](std::string_view file) {
    std::string_view folder = folder_of(relative(file));
    while (!folder.empty() && subfolders[folder_of(folder)].insert(folder).second)
      folder = folder_of(folder);
  };
  std::ranges::for_each(listing_.files, note);
  std::ranges::for_each(listing_.skipped, note, &Skipped::file);
  for (const auto& [parent, folders] : subfolders) {
    std::map<std::string_view, Part> named;
    std::set<Part> parts;
    size_t others = 0;
    for (const std::string_view folder : folders) {
      const NameWords name = tokens_of(folder.substr(folder.rfind('/') + 1));
      if (const auto part =
              choices_.is_for_format_1 ? part_named_in(name) : part_among_tokens(name)) {
        named.emplace(folder, *part);
        parts.insert(*part);
      } else if (!has_kind(name, WordKind::input) && !names_a_target(name)) {
        ++others;
      }
    }
    // The one folder beside `eval/` needs no name to be for training.
    const bool leaves_one = others == 1 && !parts.empty() && !parts.contains(Part::train);
    if (others >= named.size() * (parts.size() > 1 ? 3 : 1) && !leaves_one) continue;
    for (const auto& [folder, part] : named)
      part_folders_.emplace(folder, PartName{part, parts.size() > 1});
  }
}

bool Inventory::is_named_by(const std::optional<std::string>& pattern,
                            std::string_view file) const {
  return pattern && matches_pattern(*pattern, relative(file));
}

PicturePlaces Inventory::inputs() const {
  PicturePlaces places;
  for (int64_t i = 0; i < std::ssize(listing_.files); ++i) {
    if ((!choices_.inputs || is_named_by(choices_.inputs, picture(i))) &&
        !is_named_by(choices_.targets, picture(i)))
      places.push_back(i);
  }
  return places;
}

PicturePlaces Inventory::targets() const {
  PicturePlaces places;
  for (int64_t i = 0; i < std::ssize(listing_.files); ++i) {
    if (is_named_by(choices_.targets, picture(i))) places.push_back(i);
  }
  return places;
}

std::vector<std::string> Inventory::files(std::initializer_list<std::string_view> suffixes) const {
  std::vector<std::string> found;
  for (const Skipped& skipped : listing_.skipped) {
    const std::string name = lower_case(skipped.file);
    if (std::ranges::any_of(suffixes,
                            [&](std::string_view suffix) { return name.ends_with(suffix); }))
      found.push_back(skipped.file);
  }
  return found;
}

std::vector<std::string> Inventory::annotations(
    std::initializer_list<std::string_view> suffixes) const {
  std::vector<std::string> found = files(suffixes);
  if (choices_.targets)
    std::erase_if(found,
                  [&](const std::string& file) { return !is_named_by(choices_.targets, file); });
  return found;
}

std::string_view Inventory::relative(std::string_view file) const {
  const auto prefix = std::ranges::find_if(
      prefixes_, [&](const std::string& one) { return file.starts_with(one); });
  return file.substr(prefix == prefixes_.end() ? 0 : prefix->size());
}

/// The outermost counts, but `train_data/` may hold `train/` and `val/`.
std::optional<Part> Inventory::part_of(std::string_view file) const {
  std::optional<PartName> found;
  for (std::string_view folder = folder_of(relative(file)); !folder.empty();
       folder = folder_of(folder)) {
    const auto named = part_folders_.find(folder);
    if (named != part_folders_.end() &&
        (named->second.has_siblings || !found || !found->has_siblings))
      found = named->second;
  }
  return found ? std::optional(found->part) : std::nullopt;
}

}  // namespace convoy::detail
