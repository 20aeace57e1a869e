#include "data/layouts/division.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/errors.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/roles.hpp"

namespace convoy::detail {
namespace {

constexpr std::string_view unlisted = "no list of a part names it";

/// With a list for `test` alone, say, the other pictures are for training.
void complete(PartLists& set, const std::vector<Member>& members) {
  if (set.lists.empty() || set.lists.contains(Part::train)) return;
  PicturePlaces rest;
  for (const Member& member : members) {
    const auto names_it = [&](const auto& list) {
      return std::ranges::binary_search(list.second.pictures, member.picture);
    };
    if (member.has_target && std::ranges::none_of(set.lists, names_it))
      rest.push_back(member.picture);
  }
  if (rest.empty()) return set.lists.clear();
  const auto& [part, list] = *set.lists.begin();
  set.warnings.push_back(fmt::format("the pictures that {} names are {}, and the rest are train",
                                     list.file, to_string(part)));
  set.lists[Part::train].pictures = std::move(rest);
}

class Divider {
 public:
  Divider(const SharedInventory& inventory, const Findings& findings)
      : inventory_(inventory),
        findings_(findings),
        reasons_(findings.reasons),
        have_targets_(inventory->listing().files.size()) {
    std::set<std::optional<Part>> parts;
    for (const Member& member : findings.members) {
      if (!member.has_target) continue;
      have_targets_[member.picture] = true;
      parts.insert(member.part);
      used_folders_.insert(top_folder_of(inventory->picture(member.picture)));
    }
    for (const std::string& file : findings.used) used_folders_.insert(top_folder_of(file));
    PartLists set = parts.size() < 2 && !findings.ignores_lists
                        ? find_part_lists(*inventory, findings.members)
                        : PartLists();
    complete(set, findings.members);
    set.lists.empty() ? follow_folders(parts) : follow(std::move(set));
  }

  PartReaders readers() && {
    if (pieces_.empty()) return {};
    const auto& [first_part, first] = *pieces_.begin();
    if (!has_targets(first) && first_part.value_or(Part::train) == Part::train) return {};
    add_faults();
    PartReaders readers;
    for (const auto& [part, piece] : pieces_) readers.push_back(reader_of(part, piece));
    readers[0].passed_over = passed_over();
    readers[0].warnings = inventory_->listing().warnings;
    std::ranges::copy(warnings_, std::back_inserter(readers[0].warnings));
    return readers;
  }

 private:
  using Piece = PartLists::List;

  [[nodiscard]] std::string_view top_folder_of(std::string_view file) const {
    const std::string_view folder = folder_of(inventory_->relative(file));
    return folder.substr(0, folder.find('/'));
  }
  [[nodiscard]] bool is_near_samples(std::string_view file) const {
    return used_folders_.contains(top_folder_of(file));
  }
  [[nodiscard]] bool has_targets(const Piece& piece) const {
    return std::ranges::any_of(piece.pictures,
                               [&](int64_t picture) { return have_targets_[picture]; });
  }

  /// A folder without targets is no part of the data, unless its name is as plain as theirs are.
  void follow_folders(const std::set<std::optional<Part>>& with_targets) {
    const bool has_train = with_targets.contains(Part::train);
    const bool is_all_scored = !has_train && !with_targets.contains(std::nullopt);
    const auto is_plain = [](std::string_view folder) {
      const NameWords name = tokens_of(folder);
      return !name.empty() && without_roles(name) == name && !has_kind(name, WordKind::part);
    };
    const bool has_plain_folders = std::ranges::any_of(used_folders_, is_plain);
    for (const auto& [picture, part, has_target] : findings_.members) {
      const std::string& file = inventory_->picture(picture);
      const bool belongs =
          is_near_samples(file) ||
          (has_plain_folders && !inventory_->choices().targets && is_plain(top_folder_of(file)));
      if (part.value_or(Part::train) != Part::train || (part && is_all_scored) ||
          (part.has_value() == has_train && belongs))
        pieces_[part].pictures.push_back(picture);
    }
  }

  void follow(PartLists set) {
    for (const Member& member : findings_.members)
      reasons_.emplace(inventory_->picture(member.picture), unlisted);
    for (auto& [part, list] : set.lists) pieces_[part] = std::move(list);
    warnings_ = std::move(set.warnings);
    follows_lists_ = true;
  }

  void add_faults() {
    const auto add = [&](const Skipped& fault) {
      const auto own = pieces_.find(inventory_->part_of(fault.file));
      (own == pieces_.end() ? pieces_.begin() : own)->second.faults.push_back(fault);
    };
    // Lists excuse a stray file, but no fault within one that is read.
    const std::unordered_set<std::string_view> used(findings_.used.begin(), findings_.used.end());
    for (const Skipped& fault : findings_.faults) {
      if (!follows_lists_ || used.contains(fault.file)) add(fault);
    }
    for (const Skipped& missing : inventory_->listing().missing) {
      // Without a suffix, it may have been a folder of samples.
      if (is_near_samples(missing.file) || !Path(missing.file).has_extension()) add(missing);
    }
  }

  [[nodiscard]] std::vector<Skipped> passed_over() const {
    std::unordered_set<std::string_view> taken(findings_.used.begin(), findings_.used.end());
    for (const auto& [part, piece] : pieces_) {
      taken.insert(piece.file);
      for (const int64_t picture : piece.pictures) taken.insert(inventory_->picture(picture));
      for (const Skipped& fault : piece.faults) taken.insert(fault.file);
    }
    const PictureListing& listing = inventory_->listing();
    std::vector<Skipped> all;
    all.reserve(listing.files.size());
    for (const std::string& file : listing.files)
      all.push_back({file, "no part of the data is read from it"});
    all.insert(all.end(), listing.skipped.begin(), listing.skipped.end());
    all.insert(all.end(), listing.missing.begin(), listing.missing.end());
    std::erase_if(all, [&](const Skipped& file) { return taken.contains(file.file); });
    for (Skipped& file : all) {
      if (const auto reason = reasons_.find(file.file); reason != reasons_.end())
        file.reason = reason->second;
    }
    return all;
  }

  [[nodiscard]] PartReader reader_of(std::optional<Part> part, const Piece& piece) const {
    const bool is_labelled = has_targets(piece);
    PartReader reader{
        part,
        is_labelled ? findings_.layout : std::string(plain_pictures_layout),
        {inventory_->root()},
        [inventory = inventory_, read = findings_.read, piece,
         is_labelled](const ReadOptions& options) {
          if (!is_labelled || options.targets == TargetKind::none)
            return Samples{.pictures =
                               PictureSet(inventory->listing().files).select(piece.pictures)};
          Samples samples = read(piece.pictures, options);
          for (const Skipped& fault : piece.faults) skip_or_refuse(samples, fault, options);
          return samples;
        }};
    if (!piece.file.empty()) {
      reader.layout += fmt::format(", listed in {}", inventory_->relative(piece.file));
      reader.sources.emplace_back(piece.file);
    }
    return reader;
  }

  const SharedInventory& inventory_;
  const Findings& findings_;
  std::map<std::string, std::string> reasons_;
  std::vector<bool> have_targets_;
  std::set<std::string_view> used_folders_;
  std::map<std::optional<Part>, Piece> pieces_;
  bool follows_lists_ = false;
  Warnings warnings_;
};

/// The pictures that a list names, by the parts that their folders give.
PartLists folders_of_listed(const Inventory& inventory, const PartReader& list) try {
  const auto names_a_part = [&](const std::string& file) {
    return inventory.part_of(file).has_value();
  };
  if (std::ranges::none_of(inventory.listing().files, names_a_part)) return {};
  const PictureSet pictures =
      list.read({.targets = TargetKind::none, .skip_bad = true, .text = inventory.choices().text})
          .pictures;
  std::unordered_set<std::string> listed;
  for (int64_t i = 0; i < pictures.count(); ++i)
    listed.insert(Path(pictures.name(i)).lexically_normal());
  PartLists set;
  for (const int64_t place : inventory.inputs()) {
    const std::string& file = inventory.picture(place);
    if (listed.contains(Path(file).lexically_normal()))
      set.lists[inventory.part_of(file).value_or(Part::train)].pictures.push_back(place);
  }
  return set.lists.contains(Part::train) ? set : PartLists();
} catch (const Error&) {
  return {};  // reading it reports the cause
}

Samples keep_listed(const Samples& all, const Inventory& inventory, const PartLists& set, Part part,
                    const ReadOptions& options) {
  std::unordered_map<std::string, std::set<Part>> parts;
  for (const auto& [own, list] : set.lists) {
    for (const int64_t picture : list.pictures)
      parts[Path(inventory.picture(picture)).lexically_normal()].insert(own);
  }
  std::vector<int64_t> kept;
  std::vector<Skipped> left_out;
  for (int64_t i = 0; i < all.count(); ++i) {
    const auto own = parts.find(Path(all.pictures.name(i)).lexically_normal());
    if (own == parts.end()) {
      left_out.push_back({all.pictures.name(i), std::string(unlisted)});
    } else if (own->second.contains(part)) {
      kept.push_back(i);
    }
  }
  Samples samples = all.select(kept);
  if (part == Part::train) {
    std::erase_if(samples.skipped, [&](const Skipped& skipped) {
      return std::ranges::any_of(
          set.lists, [&](const auto& list) { return list.second.file == skipped.file; });
    });
    std::ranges::move(left_out, std::back_inserter(samples.skipped));
  } else {
    samples.skipped.clear();
    samples.warnings.clear();
  }
  for (const Skipped& fault : set.lists.at(part).faults) skip_or_refuse(samples, fault, options);
  return samples;
}

}  // namespace

PartReaders divide(const SharedInventory& inventory, const Findings& findings) {
  return Divider(inventory, findings).readers();
}

PartReaders divide_whole(const SharedInventory& inventory, const PartReader& whole) {
  std::vector<Member> members;
  for (const int64_t picture : inventory->inputs()) members.push_back({picture, {}, true});
  const auto set = std::make_shared<PartLists>(
      whole.layout == picture_list_layout ? folders_of_listed(*inventory, whole) : PartLists());
  if (set->lists.size() < 2) *set = find_part_lists(*inventory, members);
  complete(*set, members);
  if (set->lists.size() < 2) return {whole};
  PartReaders readers;
  for (const auto& [part, list] : set->lists) {
    PartReader& reader = readers.emplace_back(
        PartReader{part, whole.layout, whole.sources,
                   [inventory, set, own = part, read = whole.read](const ReadOptions& options) {
                     return keep_listed(read(options), *inventory, *set, own, options);
                   }});
    if (list.file.empty()) continue;
    reader.layout += fmt::format(", listed in {}", inventory->relative(list.file));
    reader.sources.emplace_back(list.file);
  }
  readers[0].passed_over = whole.passed_over;
  readers[0].warnings = whole.warnings;
  std::ranges::copy(set->warnings, std::back_inserter(readers[0].warnings));
  return readers;
}

}  // namespace convoy::detail
