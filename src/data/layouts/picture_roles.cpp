#include "data/layouts/picture_roles.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/text.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/roles.hpp"

namespace convoy::detail {
namespace {

/// Among more for each that is named for targets, "mask" is just another class.
constexpr size_t few_others = 16;

class TargetFinder {
 public:
  explicit TargetFinder(const Inventory& inventory) : inventory_(inventory) {}

  /// Without the inputs.
  PictureRoles find() && {
    PicturePlaces all(inventory_.listing().files.size());
    std::iota(all.begin(), all.end(), 0);
    sort_folders(all, 0);
    if (found_.targets.empty()) sort_names(all);
    std::ranges::sort(found_.targets);
    std::ranges::sort(found_.others);
    return std::move(found_);
  }

 private:
  using Subfolders = std::map<std::string_view, PicturePlaces>;

  /// By the name that follows so many letters of their paths; loose pictures under "".
  [[nodiscard]] Subfolders subfolders_of(const PicturePlaces& pictures, size_t prefix) const {
    Subfolders folders;
    for (const int64_t place : pictures) {
      const std::string_view rest = inventory_.relative(inventory_.picture(place)).substr(prefix);
      const size_t slash = rest.find('/');
      folders[rest.substr(0, slash == std::string_view::npos ? 0 : slash)].push_back(place);
    }
    return folders;
  }

  /// By its own name, or by those of all that it holds. But `seg_train/` may hold `images/`.
  [[nodiscard]] bool is_for_targets(const Subfolders::value_type& folder, size_t prefix) const {
    if (folder.first.empty()) return false;
    const NameWords name = tokens_of(folder.first);
    const size_t inside = prefix + folder.first.size() + 1;
    const Subfolders inner = subfolders_of(folder.second, inside);
    if (names_a_target(name) || names_a_restoration(name))
      return std::ranges::none_of(inner,
                                  [](const auto& one) { return is_named_for_pictures(one.first); });
    return !is_named_for_pictures(folder.first) &&
           std::ranges::all_of(inner, [&](const auto& one) { return is_for_targets(one, inside); });
  }

  void sort_folders(const PicturePlaces& pictures, size_t prefix) {
    const Subfolders folders = subfolders_of(pictures, prefix);
    const auto holds_targets = [&](const auto& folder) { return is_for_targets(folder, prefix); };
    const size_t count = std::ranges::count_if(folders, holds_targets);
    const bool splits = count < folders.size() && few_others * count >= folders.size();
    const auto usual = splits ? usual_pair_among(folders, prefix) : std::nullopt;
    found_.has_usual_names = found_.has_usual_names || usual;
    for (const auto& folder : folders) {
      const auto& [name, members] = folder;
      if (usual && is_beside_the_pair(name, *usual)) {
        found_.others.insert(found_.others.end(), members.begin(), members.end());
      } else if (splits && holds_targets(folder)) {
        found_.targets.insert(found_.targets.end(), members.begin(), members.end());
      } else if (!name.empty() && !(splits && is_named_for_pictures(name))) {
        sort_folders(members, prefix + name.size() + 1);
      }
    }
  }

  using FolderPair = std::array<std::string_view, 2>;

  [[nodiscard]] std::optional<FolderPair> usual_pair_among(const Subfolders& folders,
                                                           size_t prefix) const {
    const auto called = [&](std::string_view name) {
      return std::ranges::find(folders, name,
                               [](const auto& folder) { return lower_case(folder.first); });
    };
    const auto inputs = std::ranges::find_if(
        folders, [](const auto& folder) { return is_named_for_pictures(folder.first); });
    for (const std::string_view name :
         {"masks", "mask", "target", "targets", "labels", "annotations", "hr"}) {
      const auto first = name == "hr" ? called("lr") : inputs, second = called(name);
      if (first != folders.end() && second != folders.end() && is_for_targets(*second, prefix))
        return FolderPair{first->first, second->first};
    }
    return std::nullopt;
  }

  /// Such as `predictions/`. But what was drawn by hand may be meant in place of `mask/`.
  static bool is_beside_the_pair(std::string_view folder, const FolderPair& pair) {
    const NameWords name = tokens_of(folder);
    return std::ranges::count(pair, folder) == 0 && !part_among_tokens(name) &&
           !has_any(name, {"manual"});
  }

  void sort_names(const PicturePlaces& pictures) {
    const auto is_target = [&](int64_t place) {
      const NameWords name = tokens_of(stem_of(inventory_.picture(place)));
      return names_a_target(name) || names_a_restoration(name);
    };
    // A few runs of neighbours show whether a million names are worth reading.
    constexpr size_t runs = 64, run = 8;
    bool has_some = false;
    for (size_t i = 0; i < runs * run && !pictures.empty() && !has_some; ++i)
      has_some =
          is_target(pictures[(i / run * pictures.size() / runs + i % run) % pictures.size()]);
    if (has_some) std::ranges::copy_if(pictures, std::back_inserter(found_.targets), is_target);
    if (few_others * found_.targets.size() < pictures.size()) found_.targets.clear();
  }

  const Inventory& inventory_;
  PictureRoles found_;
};

PicturePlaces without(const PicturePlaces& places, const PicturePlaces& others) {
  PicturePlaces rest;
  std::ranges::set_difference(places, others, std::back_inserter(rest));
  return rest;
}

}  // namespace

bool names_a_restoration(const NameWords& words) {
  return has_any(words, {"clean", "sharp", "high"});
}

PictureRoles sort_by_role(const Inventory& inventory) {
  const LayoutChoices& choices = inventory.choices();
  PictureRoles roles = TargetFinder(inventory).find();
  roles.inputs = without(without(inventory.inputs(), roles.targets), roles.others);
  if (choices.inputs || roles.inputs.empty()) roles.inputs = inventory.inputs();
  roles.targets = choices.targets ? inventory.targets() : without(roles.targets, roles.inputs);
  roles.has_usual_names = roles.has_usual_names && !roles.targets.empty();
  return roles;
}

}  // namespace convoy::detail
