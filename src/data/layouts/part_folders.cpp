#include "data/layouts/finders.hpp"

#include <algorithm>
#include <map>

namespace convoy::detail {
namespace {

bool has_loose_pictures(const Path& folder) { return Folder(folder).has(Folder::Kind::picture); }

bool looks_like_a_class(const Path& candidate, const std::vector<Path>& siblings) {
  return siblings.size() > 1 && has_loose_pictures(candidate) &&
         std::ranges::any_of(siblings, [&](const Path& sibling) {
           return sibling != candidate && has_loose_pictures(sibling);
         });
}

}  // namespace

std::vector<PartFolder> find_part_folders(const Folder& folder) {
  const std::vector<Path> subfolders = folder.subfolders();
  // The names of parts differ in nothing else. Bare names sort first.
  std::map<NameWords, std::vector<PartFolder>> families;
  for (const Path& path : subfolders) {
    const NameWords words = words_of(path.filename().native());
    if (const auto part = part_named_in(words)) {
      families[without_parts(words)].push_back({*part, path});
    }
  }
  for (const auto& [other_words, family] : families) {
    if (family.size() > 1) return family;
    if (other_words.empty() && !looks_like_a_class(family[0].path, subfolders)) return family;
  }
  return {};
}

}  // namespace convoy::detail
