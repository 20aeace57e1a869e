#include "data/layouts/annotation_files.hpp"

#include <algorithm>
#include <set>

#include "data/annotations/formats.hpp"
#include "data/layouts/pairing.hpp"
#include "data/layouts/roles.hpp"

namespace convoy::detail {
namespace {

void add_named_pictures(const Inventory& inventory, const PictureIndex& index, size_t which,
                        NamedPictures& named) {
  const PictureNames& file = named.files[which];
  Findings& found = named.found;
  std::vector<std::optional<int64_t>> pictures;
  pictures.reserve(file.names.size());
  for (const std::string& name : file.names) pictures.push_back(index.find(name, file.path));
  if (std::ranges::count(pictures, std::optional<int64_t>()) == std::ssize(pictures)) {
    found.reasons[file.path] = "none of its pictures is here";
    return;
  }
  found.used.push_back(file.path);
  for (const std::string& fault : file.faults) found.faults.push_back({file.path, fault});
  const std::optional<Part> of_file = part_of_file(inventory, file.path);
  for (size_t i = 0; i < pictures.size(); ++i) {
    const std::optional<int64_t> place = pictures[i];
    if (!place) {
      found.faults.push_back(
          {file.path, fmt::format("no one picture is called {}", excerpt(file.names[i]))});
      continue;
    }
    const std::string& picture = inventory.picture(*place);
    std::optional<Part> part = of_file ? of_file : inventory.part_of(picture);
    if (!file.parts.empty() && file.parts[i]) part = file.parts[i];
    const auto [entry, is_new] = named.entries.try_emplace(*place, NamedPictures::Entry{which, i});
    const std::string& other = named.files[entry->second.file].path;
    if (!is_new && other == file.path) {
      found.faults.push_back({other, fmt::format("two of its images are {}", picture)});
      continue;
    }
    if (!is_new &&
        part_of_file(inventory, other).value_or(Part::train) == of_file.value_or(Part::train))
      fail<UsageError>("both {} and {} annotate {}; choose with --targets", other, file.path,
                       picture);
    found.members.push_back({*place, part, true});
  }
}

}  // namespace

std::vector<std::string> files_of_format(const std::vector<std::string>& files,
                                         IsOfFormat is_of_format) {
  constexpr size_t most_files = 256, start = 1 << 20;
  if (files.size() > most_files) return {};
  std::vector<std::string> found;
  for (const std::string& file : files) {
    if (is_of_format(start_of_text_file(file, start))) found.push_back(file);
  }
  return found;
}

std::vector<std::string> find_coco_files(const Inventory& inventory) {
  std::vector<std::string> paths = inventory.annotations({".json"});
  const auto name_has = [](std::initializer_list<std::string_view> words) {
    return [=](const std::string& path) { return has_any(tokens_of(stem_of(path)), words); };
  };
  // The same objects come with their points too, and beside the stuff around them.
  if (std::ranges::any_of(paths, name_has({"instances"})))
    std::erase_if(paths, name_has({"keypoints", "stuff", "captions", "panoptic", "densepose"}));
  return files_of_format(paths, begins_like_coco);
}

std::string NamedPictures::name(const Inventory& inventory, int64_t picture) const {
  if (!entries.contains(picture)) return inventory.picture(picture);
  const auto [file, image] = entry_of(picture);
  return fmt::format("{}[{}]", files[file].path, files[file].names[image]);
}

NamedPictures::Entry NamedPictures::entry_of(int64_t picture) const {
  const auto entry = entries.find(picture);
  if (entry == entries.end()) fail("no annotation names it");
  return entry->second;
}

NamedPictures find_named_pictures(const Inventory& inventory, std::vector<PictureNames> files) {
  const PicturePlaces inputs = inventory.inputs();
  const PictureIndex index(inventory, inputs);
  NamedPictures named{std::move(files)};
  std::vector<Member>& members = named.found.members;
  for (size_t i = 0; i < named.files.size(); ++i) add_named_pictures(inventory, index, i, named);
  if (members.empty()) {
    fail("the pictures that {} annotates are not in {}; name their folder with --inputs",
         named.files.front().path, inventory.root().string());
  }
  std::set<std::optional<Part>> parts;
  for (const Member& member : members) parts.insert(member.part);
  // Whoever has fetched one part alone means to learn from it.
  if (parts.size() == 1) {
    for (Member& member : members) member.part.reset();
  }
  for (const int64_t picture : inputs) {
    const std::optional<Part> part = inventory.part_of(inventory.picture(picture));
    if (part.value_or(Part::train) != Part::train && !parts.contains(part) &&
        !named.entries.contains(picture))
      members.push_back({picture, part, false});
  }
  std::ranges::stable_sort(members, {}, &Member::picture);
  return named;
}

const std::string& OwnFiles::name(const Inventory& inventory, int64_t picture) const {
  const auto own = files.lower_bound(picture);
  return own == files.end() || own->first != picture ? inventory.picture(picture) : own->second;
}

std::optional<std::string> OwnFiles::text(const Inventory& inventory, int64_t picture) const {
  const auto [first, end] = files.equal_range(picture);
  if (first == end) return std::nullopt;
  if (std::next(first) != end)
    fail("{} is about the same picture; choose with --targets", std::next(first)->second);
  return read_text_file(first->second, inventory.choices().text.encoding);
}

OwnFiles find_own_files(const Inventory& inventory, const std::vector<std::string>& files,
                        IsOfFormat is_of_format, bool may_lack_file) {
  const PicturePlaces inputs = inventory.inputs();
  std::vector<std::string> pictures;
  for (const int64_t place : inputs) pictures.push_back(inventory.picture(place));
  OwnFiles own;
  std::set<std::string_view> folders;
  std::vector<bool> are_used(files.size());
  for (const Match& match : match_files(inventory, pictures, files)) {
    const auto [picture, file] = match.files;
    own.files.emplace(inputs[picture], files[file]);
    folders.insert(folder_of(pictures[picture]));
    own.found.used.push_back(files[file]);
    are_used[file] = true;
  }
  if (own.files.empty()) return own;
  for (size_t i = 0; i < files.size(); ++i) {
    if (!are_used[i] && is_of_format(start_of_text_file(files[i], 1 << 16)))
      own.found.faults.push_back({files[i], "no picture has its name"});
  }
  for (const int64_t place : inputs) {
    const std::string& picture = inventory.picture(place);
    const bool has_file = own.files.contains(place);
    std::optional<Part> part = inventory.part_of(picture);
    if (!part && has_file) part = inventory.part_of(own.name(inventory, place));
    own.found.members.push_back(
        {place, part, has_file || (may_lack_file && folders.contains(folder_of(picture)))});
  }
  return own;
}

}  // namespace convoy::detail
