#include "data/layouts/inventory.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "data/layouts/roles.hpp"
#include "data/tables/cell.hpp"

namespace convoy::detail {
namespace {

constexpr std::string_view cell_ends = " \t,;";

/// With one kind of slash and of accent, and without quotes.
std::string plain_path(std::string_view name) {
  if (name.size() > 1 && name.front() == '"' && name.back() == '"')
    name = name.substr(1, name.size() - 2);
  std::string path = composed(name);
  std::ranges::replace(path, '\\', '/');
  return path;
}

std::string_view without_picture_suffix(std::string_view path) {
  return is_named_like_a_picture(path) ? path.substr(0, path.rfind('.')) : path;
}

/// "a/b/c", "b/c" and "c".
std::vector<std::string> ends_of(std::string_view path) {
  std::vector<std::string> ends{std::string(path)};
  for (size_t slash = path.find('/'); slash != std::string_view::npos;
       slash = path.find('/', slash + 1))
    ends.emplace_back(path.substr(slash + 1));
  return ends;
}

std::string_view without_cell_ends(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(cell_ends), text.size()));
  return text.substr(0, text.find_last_not_of(cell_ends) + 1);
}

}  // namespace

PictureIndex::PictureIndex(const Inventory& inventory, const PicturePlaces& pictures)
    : inventory_(&inventory) {
  for (const int64_t place : pictures) {
    const std::string path = composed(inventory.relative(inventory.picture(place)));
    for (std::string& end : ends_of(without_picture_suffix(path)))
      by_end_[std::move(end)].push_back(place);
    by_folder_[ends_of(folder_of(path)).back()].push_back(place);
  }
}

std::optional<int64_t> PictureIndex::find(std::string_view name, std::string_view list) const {
  constexpr size_t most_rivals = 16;
  const std::string path = plain_path(name);
  const std::vector<std::string> ends = ends_of(without_picture_suffix(path));
  const auto end =
      std::ranges::find_if(ends, [&](const std::string& one) { return by_end_.contains(one); });
  if (end == ends.end()) return std::nullopt;
  const PicturePlaces& places = by_end_.at(*end);
  if (places.size() > most_rivals) return std::nullopt;
  // Where `cat/1.jpg` is missing, `dog/1.jpg` is not meant.
  if (end != ends.begin()) {
    const std::string folder = end[-1].substr(0, end[-1].find('/'));
    const auto is_whole = [&](int64_t place) {
      return without_picture_suffix(composed(inventory_->relative(inventory_->picture(place)))) ==
             *end;
    };
    if (by_folder_.contains(folder) && std::ranges::none_of(places, is_whole)) return std::nullopt;
  }
  if (places.size() == 1) return places.front();

  std::optional<Part> part = part_among_tokens(tokens_of(stem_of(list)));
  if (!part) part = inventory_->part_of(list);
  const auto fit_of = [&](int64_t place) {
    const std::string& file = inventory_->picture(place);
    const auto shared = std::ranges::mismatch(file, list).in1;
    return std::tuple(inventory_->part_of(file).value_or(Part::train) == part.value_or(Part::train),
                      !names_a_target(tokens_of(folder_of(inventory_->relative(file)))),
                      Path(file).extension() == Path(path).extension(),
                      std::count(file.begin(), shared, '/'));
  };
  const int64_t best = std::ranges::max(places, {}, fit_of);
  return std::ranges::count(places, fit_of(best), fit_of) == 1 ? std::optional(best) : std::nullopt;
}

PicturePlaces PictureIndex::in_folder(std::string_view name) const {
  const auto found = by_folder_.find(plain_path(name));
  return found == by_folder_.end() ? PicturePlaces() : found->second;
}

std::optional<PictureIndex::Mention> PictureIndex::find_in_line(std::string_view line,
                                                                std::string_view list) const {
  constexpr size_t most_cuts = 16;
  // A name, and the rest of the line. The shortest come first, since any start of a path may be
  // missing.
  std::vector<std::array<std::string_view, 2>> starts, ends;
  for (size_t cut = line.find_first_of(cell_ends);
       cut != std::string_view::npos && starts.size() < most_cuts;
       cut = line.find_first_of(cell_ends, cut + 1))
    starts.push_back({line.substr(0, cut), line.substr(cut)});
  for (size_t cut = line.find_last_of(cell_ends);
       cut != std::string_view::npos && cut > 0 && ends.size() < most_cuts;
       cut = line.find_last_of(cell_ends, cut - 1))
    ends.push_back({line.substr(cut + 1), line.substr(0, cut)});
  const auto has_suffix = [](const auto& cut) {
    return is_named_like_a_picture(plain_path(cut[0]));
  };
  // A name with a suffix is sure to be one, so nothing else on its line may stand in for it.
  const bool is_led = std::ranges::any_of(starts, has_suffix);
  if (is_led) {
    std::erase_if(starts, std::not_fn(has_suffix));
    starts.resize(1);
  } else if (has_suffix(std::array{line})) {
    starts = std::move(ends);
  }
  if (!is_led) starts.push_back({line, ""});
  for (const auto& [name, rest] : starts) {
    if (const auto picture = find(without_cell_ends(name), list))
      return Mention{*picture, without_cell_ends(rest)};
  }
  return std::nullopt;
}

}  // namespace convoy::detail
