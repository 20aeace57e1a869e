#include "data/layouts/finders.hpp"

#include <algorithm>
#include <map>
#include <set>
#include "base/text.hpp"

namespace convoy::detail {
namespace {

bool has_loose_pictures(const Path& folder) { return Folder(folder).has(Folder::Kind::picture); }

bool looks_like_a_class(const Path& candidate, const std::vector<Path>& siblings) {
  return siblings.size() > 1 && has_loose_pictures(candidate) &&
         std::ranges::any_of(siblings, [&](const Path& sibling) {
           return sibling != candidate && has_loose_pictures(sibling);
         });
}

std::vector<PartFolder> find_family(const std::vector<Path>& subfolders) {
  // The names of parts differ in nothing else. Bare names sort first.
  std::map<NameWords, std::vector<PartFolder>> families, but_for_numbers;
  for (const Path& path : subfolders) {
    NameWords words = words_of(path.filename().native());
    if (const auto part = part_named_in(words))
      families[without_parts(words)].push_back({*part, path});
    for (std::string& word : words) word.erase(word.find_last_not_of("0123456789") + 1);
    std::erase(words, "");
    if (const auto part = part_named_in(words))
      but_for_numbers[without_parts(words)].push_back({*part, path});
  }
  for (const auto& [other_words, family] : families) {
    if (family.size() > 1) return family;
    const bool is_alone = other_words.empty() && but_for_numbers[{}].size() == 1;
    if (is_alone && !looks_like_a_class(family[0].path, subfolders)) return family;
  }
  // `train2017` and `val2017`, or `train` and `test1`; but `test1` and `test2` may be classes.
  for (const auto& [other_words, family] : but_for_numbers) {
    std::set<Part> parts;
    for (const PartFolder& member : family) parts.insert(member.part);
    if (family.size() > 1 && parts.size() == family.size()) return family;
  }
  const std::vector<PartFolder>& bare = families[{}];
  if (!bare.empty() && !looks_like_a_class(bare[0].path, subfolders)) return bare;
  return {};
}

}  // namespace

bool stands_in_for_val(const Path& folder) {
  return has_any({lower_case(folder.filename().native())}, {"dev", "eval", "evaluation"});
}

std::vector<PartFolder> find_part_folders(const Folder& folder) {
  const std::vector<Path> subfolders = folder.subfolders();
  std::vector<PartFolder> parts = find_family(subfolders);
  const auto stand_in = std::ranges::find_if(subfolders, stands_in_for_val);
  if (!parts.empty() && stand_in != subfolders.end() &&
      std::ranges::count(parts, Part::val, &PartFolder::part) == 0)
    parts.push_back({Part::val, *stand_in});
  return parts;
}

}  // namespace convoy::detail
