#include "data/layouts/division.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/errors.hpp"
#include "data/layouts/roles.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/text_file.hpp"

namespace convoy::detail {
namespace {

using ListFiles = std::map<Part, std::string>;

bool joins_train_and_val(std::string_view file) {
  const NameWords tokens = tokens_of(stem_of(file));
  return has_any(tokens, {"train"}) && has_any(tokens, {"val"});
}

std::map<std::string, ListFiles> sets_of_lists(const Inventory& inventory) {
  std::unordered_set<std::string_view> stems;
  std::map<std::string, ListFiles> sets;
  for (const std::string& file : inventory.files({".txt", ".lst"})) {
    const std::optional<Part> part = part_among_tokens(tokens_of(stem_of(file)));
    if (!part) continue;
    if (stems.empty()) {
      for (const std::string& picture : inventory.listing().files) stems.insert(stem_of(picture));
    }
    if (stems.contains(stem_of(file))) continue;  // it is about that picture
    std::string& chosen = sets[set_of(file)][*part];
    if (chosen.empty() || joins_train_and_val(chosen)) chosen = file;
  }
  return sets;
}

PartLists read_part_lists(const ListFiles& files, const PictureIndex& index,
                          const TextChoices& text) {
  PartLists set;
  for (const auto& [part, file] : files) {
    if (auto list = read_part_list(file, index, text)) set.lists.emplace(part, std::move(*list));
  }
  const auto train = set.lists.find(Part::train), val = set.lists.find(Part::val);
  if (train != set.lists.end() && val != set.lists.end() &&
      joins_train_and_val(train->second.file)) {
    std::erase_if(train->second.pictures, [&](int64_t picture) {
      return std::ranges::binary_search(val->second.pictures, picture);
    });
  }
  return set;
}

}  // namespace

std::optional<PartLists::List> read_part_list(const std::string& file, const PictureIndex& index,
                                              const TextChoices& choices) {
  constexpr size_t enough_lines = 32;
  const auto pictures_in = [&](std::string_view line) {
    const auto mention = index.find_in_line(line, file);
    return mention ? PicturePlaces{mention->picture} : index.in_folder(line);
  };
  std::string text;
  try {
    text = read_text_file(file, choices.encoding);
  } catch (const EncodingError&) {
    // It matters only if it is a list.
    const std::string start = first_bytes(file, 1 << 12);
    if (std::ranges::all_of(lines_of(start), &PicturePlaces::empty, pictures_in))
      return std::nullopt;
    throw;
  }
  PartLists::List list{file};
  int64_t number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    if (line.empty() || line.starts_with('#')) continue;
    const PicturePlaces pictures = pictures_in(line);
    list.pictures.insert(list.pictures.end(), pictures.begin(), pictures.end());
    if (pictures.empty())
      list.faults.push_back({fmt::format("{}:{}", file, number),
                             fmt::format("no one picture is called {}", excerpt(line))});
    if (list.pictures.empty() && list.faults.size() == enough_lines) break;
  }
  std::ranges::sort(list.pictures);
  list.pictures.erase(std::ranges::unique(list.pictures).begin(), list.pictures.end());
  return list.pictures.empty() ? std::nullopt : std::optional(std::move(list));
}

std::string set_of(std::string_view file) {
  NameWords tokens = tokens_of(file.substr(0, file.rfind('.')));
  std::erase_if(tokens,
                [](const std::string& token) { return part_among_tokens({token}).has_value(); });
  return fmt::to_string(fmt::join(tokens, "/"));
}

std::optional<Part> part_of_file(const Inventory& inventory, std::string_view file) {
  const std::optional<Part> named = part_among_tokens(tokens_of(stem_of(file)));
  return named ? named : inventory.part_of(file);
}

PartLists find_part_lists(const Inventory& inventory, const std::vector<Member>& members) {
  const std::map<std::string, ListFiles> sets = sets_of_lists(inventory);
  if (sets.empty()) return {};
  PicturePlaces pictures;
  std::vector<bool> have_targets(inventory.listing().files.size());
  for (const Member& member : members) {
    pictures.push_back(member.picture);
    have_targets[member.picture] = member.has_target;
  }
  const PictureIndex index(inventory, pictures);
  // The share of the entries that have targets, and then their number.
  const auto fit_of = [&](const PartLists& set) {
    double entries = 0, usable = 0;
    for (const auto& [part, list] : set.lists) {
      const auto count = std::ranges::count_if(
          list.pictures, [&](int64_t picture) { return have_targets[picture]; });
      if (part == Part::test && count == 0) continue;
      entries += static_cast<double>(list.pictures.size() + list.faults.size());
      usable += static_cast<double>(count);
    }
    return std::pair(usable / std::max(entries, 1.0), usable);
  };
  PartLists best;
  std::pair best_fit(0.5, 0.0);
  for (const auto& [name, files] : sets) {
    PartLists set = read_part_lists(files, index, inventory.choices().text);
    const auto fit = fit_of(set);
    if (fit > best_fit) {
      best = std::move(set);
      best_fit = fit;
    } else if (fit == best_fit && best.warnings.empty() &&
               set.lists.begin()->second.pictures != best.lists.begin()->second.pictures) {
      best.warnings = {
          fmt::format("the parts follow {} and the lists beside it, and not others such as {}",
                      best.lists.begin()->second.file, set.lists.begin()->second.file)};
    }
  }
  return best;
}

}  // namespace convoy::detail
