#include "data/layouts/folder_doubts.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <unordered_set>

#include "base/errors.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/pair_inspector.hpp"
#include "data/layouts/roles.hpp"
#include "graph/tensor_type.hpp"

namespace convoy::detail {
namespace {

namespace fs = std::filesystem;
using Doubt = std::optional<std::string>;

/// Only so many folders are compared. Among more, a name such as "mask" is just another class.
constexpr size_t few_folders = 8;

constexpr std::string_view how_to_pair =
    "name the pictures with --inputs and their targets with --targets, by folder or pattern";

NameWords name_of(const Path& folder) { return tokens_of(folder.filename().native()); }

NameWords without_kinds(NameWords tokens, std::initializer_list<WordKind> kinds) {
  std::erase_if(tokens, [&](const std::string& token) {
    return std::ranges::count(kinds, kind_of_word(token)) > 0;
  });
  return tokens;
}

/// "image" and "label", or "train" and "trainannot"; but not "face" and "face_mask".
bool are_named_as_a_pair(const NameWords& inputs, const NameWords& targets) {
  return !names_a_target(inputs) && names_a_target(targets) &&
         (has_kind(inputs, WordKind::input) || has_kind(inputs, WordKind::part)) &&
         without_roles(inputs) == without_roles(targets);
}

/// "gt", or "lungs_gt" beside "lungs"; but not "ford_gt" beside "ford_focus".
bool is_named_for_annotations(const NameWords& inputs, const NameWords& targets) {
  const NameWords rest = without_roles(targets);
  return has_kind(targets, WordKind::annotation) && (rest.empty() || rest == without_roles(inputs));
}

/// "train2017" and "val2017"; but not "train" and "test_tube".
bool are_named_as_parts(const NameWords& a, const NameWords& b) {
  using enum WordKind;
  const auto rest = [](const NameWords& name) {
    return without_kinds(without_roles(name), {part, number, division});
  };
  return has_kind(a, part) && has_kind(b, part) && rest(a) == rest(b);
}

/// "fold_1" or "images_001"; but not "class_1", or "1".
bool is_named_as_a_division(const NameWords& name) {
  using enum WordKind;
  return name.size() > 1 && kind_of_word(name.back()) == number &&
         (kind_of_word(name[name.size() - 2]) == division ||
          without_kinds(name, {input, filler, number}).empty()) &&
         !without_kinds(name, {number}).empty();
}

/// "images" or "JPEGImages"; but not "photos" or "image", which may stand beside "drawings" or
/// "text".
bool names_all_pictures(const NameWords& name) {
  return without_roles(name).empty() && has_any(name, {"images", "imgs", "img", "inputs", "input"});
}

std::string describe_pair(const FilePairs& pairs) {
  return fmt::format("{} seems to be the mask or target of {}; {}", pairs[0].second, pairs[0].first,
                     how_to_pair);
}

/// The pictures of one folder by what sets kinds of them apart: words for roles, the format, and
/// an addition to another picture's name, as in `1_L.png` beside `1.png`.
std::map<NameWords, std::vector<std::string>> sort_into_kinds(const PictureGroup& group) {
  const auto without_suffix = [](std::string_view file) { return file.substr(0, file.rfind('.')); };
  std::unordered_set<std::string_view> stems;
  for (const std::string& file : group.files()) stems.insert(without_suffix(file));
  const NameWords own_name = name_of(group.folder());
  const size_t prefix = (group.folder() / "").native().size();

  std::map<NameWords, std::vector<std::string>> kinds;
  for (const std::string& file : group.files()) {
    const std::string_view stem = without_suffix(file);
    NameWords kind = tokens_of(stem.substr(std::min(prefix, stem.size())));
    std::erase_if(kind, [&](const std::string& word) {
      return std::ranges::count(own_name, word) > 0 ||
             !(names_a_target({word}) || kind_of_word(word) == WordKind::input);
    });
    const size_t addition = stem.find_last_of("_-. ");
    if (addition != std::string_view::npos && stems.contains(stem.substr(0, addition))) {
      kind.emplace_back("+");
    }
    kind.push_back(Path(file).extension());
    kinds[kind].push_back(file);
  }
  return kinds;
}

/// Pictures by the folder directly below `prefix` that holds them; the others, under "".
std::map<std::string, std::vector<std::string>> sort_into_folders(std::vector<std::string> files,
                                                                  size_t prefix) {
  std::map<std::string, std::vector<std::string>> folders;
  for (std::string& file : files) {
    const size_t slash = file.find('/', prefix);
    auto& pictures = folders[slash == std::string::npos ? "" : file.substr(0, slash)];
    pictures.push_back(std::move(file));
  }
  return folders;
}

std::map<std::string, std::vector<std::string>> subfolders_of(const PictureGroup& group) {
  auto folders = sort_into_folders(group.files(), group.folder().native().size() + 1);
  folders.erase("");
  return folders;
}

std::string describe_folders_in_pairs(const PictureGroup& first, const PictureGroup& second,
                                      const FilePairs& pairs) {
  return fmt::format("{} and {} seem to hold pairs, such as {} and {}; {}", first.folder().string(),
                     second.folder().string(), pairs[0].first, pairs[0].second, how_to_pair);
}

/// The pictures of one part, as they lie in the deepest folder that holds them all.
class PictureTree {
 public:
  explicit PictureTree(const Samples& samples) : samples_(&samples) {
    const PictureSet& pictures = samples.pictures;
    std::string shared = pictures.name(0);
    for (int64_t i = 0; i < pictures.count(); ++i) {
      const std::string& file = all_.emplace_back(pictures.name(i));
      shared.erase(std::ranges::mismatch(shared, file).in1, shared.end());
    }
    const size_t prefix = shared.rfind('/') + 1;
    root_ = Path(shared.substr(0, prefix)).parent_path();
    folders_ = sort_into_folders(all_, prefix);
    if (auto loose = folders_.extract("")) loose_ = std::move(loose.mapped());
    std::vector<const decltype(folders_)::value_type*> by_size;
    by_size.reserve(folders_.size());
    for (const auto& folder : folders_) by_size.push_back(&folder);
    std::ranges::stable_sort(by_size, std::greater(),
                             [](const auto* folder) { return folder->second.size(); });
    by_size.resize(std::min(by_size.size(), few_folders));
    for (const auto* folder : by_size) largest_.emplace_back(folder->first, folder->second);
  }

  /// Some of the pictures are the targets of others, by their names or as plain masks.
  Doubt targets_among_pictures() {
    for (const PictureGroup& inputs : largest_) {
      for (const PictureGroup& targets : largest_) {
        if (&inputs == &targets) continue;
        if (Doubt doubt = targets_in(targets, inputs)) return doubt;
      }
    }
    // One stray pair in a class proves nothing.
    size_t found = 0;
    for (const PictureGroup& group : largest_) {
      const FilePairs pairs = targets_within(group);
      found += pairs.size();
      if (found >= 3) return describe_pair(pairs);
    }
    const FilePairs pairs = targets_within({root_, loose_});
    return pairs.size() >= 3 ? Doubt(describe_pair(pairs)) : std::nullopt;
  }

  /// Folders have pictures of the same names, and that is no accident of counting.
  Doubt pictures_in_pairs() {
    if (Doubt doubt = find_pairs_among(largest_, folders_.size() <= 3)) return doubt;
    for (const PictureGroup& group : largest_) {
      auto inner = subfolders_of(group);
      if (inner.size() < 2 || inner.size() > few_folders) continue;
      std::vector<PictureGroup> groups;
      groups.reserve(inner.size());
      for (auto& [folder, files] : inner) groups.emplace_back(folder, std::move(files));
      if (Doubt doubt = find_pairs_among(groups, false)) return doubt;
    }
    return std::nullopt;
  }

  /// Each folder is one sample, whose pictures are named for what they are.
  Doubt folders_of_one_sample() {
    // A few classes may well have the same few views each.
    if (largest_.empty() || largest_[0].files().size() > few_folders ||
        folders_.size() <= 2 * largest_[0].files().size()) {
      return std::nullopt;
    }
    const auto words_in = [](const PictureGroup& group) {
      std::set<NameWords> names;
      for (const Path file : group.files()) {
        NameWords words = tokens_of(file.stem().native());
        std::erase_if(words, [](const std::string& word) {
          return word.size() < 2 || kind_of_word(word) == WordKind::number;
        });
        names.insert(std::move(words));
      }
      return names;
    };
    const std::set<NameWords> names = words_in(largest_[0]);
    if (names.size() < 2 || names.size() < largest_[0].files().size() ||
        std::ranges::count(largest_, names, words_in) < std::ssize(largest_)) {
      return std::nullopt;
    }
    return fmt::format(
        "folders such as {} seem to hold one sample each, as all have the same files; {}",
        largest_[0].folder().string(), how_to_pair);
  }

  Doubt names_of_parts() {
    constexpr std::string_view remedy = "name the parts train/, val/ and test/, at the top";
    for (const PictureGroup& group : largest_) {
      const auto inner = subfolders_of(group);
      const auto names = std::views::keys(inner);
      if (const auto parts = find_parts_among({names.begin(), names.end()})) {
        return fmt::format("{}, which lie inside a class; {}", *parts, remedy);
      }
    }
    const auto names = std::views::keys(folders_);
    if (const auto parts = find_parts_among({names.begin(), names.end()})) {
      return fmt::format("{}; {}", *parts, remedy);
    }
    return std::nullopt;
  }

  Doubt names_of_no_class() {
    if (folders_.size() < 2) return std::nullopt;
    const auto names = std::views::keys(folders_);
    const auto tokens = [](const std::string& folder) { return name_of(folder); };
    if (std::ranges::all_of(names, is_named_as_a_division, tokens)) {
      return fmt::format("folders such as {} seem only to divide the pictures; sort them by class",
                         names.front());
    }
    const auto plain = std::ranges::find_if(names, names_all_pictures, tokens);
    if (plain == names.end() || folders_.size() > few_folders) return std::nullopt;
    return fmt::format("{} is named for pictures of any class; give it as DATA, or {}", *plain,
                       how_to_pair);
  }

  /// What the reader passed over: a folder of targets, annotations, or a table.
  Doubt targets_beside() {
    std::vector<Path> files, outside;
    for (const Skipped& skipped : samples_->skipped) {
      const Path path = skipped.file;
      std::error_code ignored;
      if (!fs::is_directory(path, ignored)) {
        files.push_back(path);
        if (is_within(root_, path.parent_path())) outside.push_back(path);
      } else if (!is_within(fs::weakly_canonical(root_, ignored), fs::canonical(path, ignored))) {
        if (Doubt doubt = look_into(path, files)) return doubt;
      }
    }
    if (const auto file = find_annotations(files, samples_->pictures)) {
      return fmt::format(
          "{} seems to annotate the pictures, but not with boxes or outlines in a format that "
          "Convoy reads; convert it to COCO's format or, to segment, draw masks, and {}",
          file->string(), how_to_pair);
    }
    return find_rival_table(outside, *samples_);
  }

  /// A few pictures beside the folders are a cover or a preview.
  Doubt loose_pictures() {
    constexpr size_t few_pictures = 3;
    std::vector<std::string> loose = loose_;
    for (const Skipped& skipped : samples_->skipped) {
      const Path path = skipped.file;
      if (path.parent_path() == root_ && is_named_like_a_picture(path)) loose.push_back(path);
    }
    if (folders_.size() < 2 || loose.size() <= std::max(few_pictures, all_.size() / 10)) {
      return std::nullopt;
    }
    return fmt::format("{} pictures, such as {}, lie in no class folder; move them into one",
                       loose.size(), loose[0]);
  }

 private:
  static Doubt find_parts_among(std::vector<Path> folders) {
    const size_t others = std::erase_if(
        folders, [](const Path& path) { return !has_kind(name_of(path), WordKind::part); });
    // Among many places, "train" and "gallery" are classes.
    if (others > folders.size()) return std::nullopt;
    folders.resize(std::min(folders.size(), few_folders));
    for (auto first = folders.begin(); first != folders.end(); ++first) {
      for (auto second = first + 1; second != folders.end(); ++second) {
        if (!are_named_as_parts(name_of(*first), name_of(*second))) continue;
        return fmt::format("{} and {} are named like parts", first->string(), second->string());
      }
    }
    return std::nullopt;
  }

  /// Among many classes, `trusts_names` would mistake poses or views that all of them have.
  Doubt find_pairs_among(const std::vector<PictureGroup>& groups, bool trusts_names) {
    constexpr size_t beyond_chance = 6;
    for (const PictureGroup& first : groups) {
      for (const PictureGroup& second : groups) {
        if (&first == &second) continue;
        const FilePairs pairs = first.pair_with(second);
        const size_t larger = std::max(first.files().size(), second.files().size());
        const bool share_names = trusts_names && pairs.size() >= beyond_chance &&
                                 10 * pairs.size() >= 9 * larger && !first.is_only_numbered();
        if (inspector_.look_alike(pairs) || inspector_.are_masked(pairs, share_names) ||
            (share_names && inspector_.share_outlines(pairs))) {
          return describe_folders_in_pairs(first, second, pairs);
        }
      }
    }
    return std::nullopt;
  }

  Doubt targets_in(const PictureGroup& targets, const PictureGroup& inputs) {
    const NameWords input_name = name_of(inputs.folder()), target_name = name_of(targets.folder());
    const FilePairs pairs = inputs.pair_with(targets);
    const bool are_few = folders_.size() <= few_folders;
    if (pairs.empty()) {
      if (!are_few || !are_named_as_a_pair(input_name, target_name)) return std::nullopt;
      return fmt::format("{} is named like the targets of {}; {}", targets.folder().string(),
                         inputs.folder().string(), how_to_pair);
    }
    const bool names_tell =
        are_few && !names_a_target(input_name) &&
        (is_named_for_annotations(input_name, target_name) ||
         (is_named_for_pictures(inputs.folder()) && folders_.size() == 2) ||
         (has_kind(input_name, WordKind::input) && names_a_target(target_name) &&
          !has_kind(target_name, WordKind::input)) ||
         are_named_as_a_pair(input_name, target_name));
    const bool are_targets =
        names_tell || inspector_.are_masked(pairs, names_a_target(target_name));
    return are_targets ? Doubt(describe_pair(pairs)) : std::nullopt;
  }

  FilePairs targets_within(const PictureGroup& group) {
    auto kinds = sort_into_kinds(group);
    // A kind that few pictures have is an accident of their names.
    std::erase_if(kinds, [&](const auto& kind) {
      return 2 * few_folders * kind.second.size() < group.files().size();
    });
    if (kinds.size() < 2) return {};
    std::map<NameWords, PictureGroup> groups;
    for (auto& [kind, files] : kinds) groups.try_emplace(kind, group.folder(), std::move(files));
    for (const auto& [input_kind, inputs] : groups) {
      for (const auto& [target_kind, targets] : groups) {
        if (&inputs == &targets || names_a_target(input_kind)) continue;
        FilePairs pairs = inputs.pair_with(targets);
        if (!pairs.empty() && (names_a_target(target_kind) || inspector_.are_masked(pairs, true))) {
          return pairs;
        }
      }
    }
    return {};
  }

  /// Adds a passed-over folder's files to `files`. Only one that is named for targets or for a part
  /// is searched to its depth, as any other may be large and unrelated.
  Doubt look_into(const Path& path, std::vector<Path>& files) try {
    const Folder folder(path);
    const NameWords name = name_of(path);
    if (!names_a_target(name) && !has_kind(name, WordKind::part)) {
      std::ranges::copy(folder.other_files(), std::back_inserter(files));
      return std::nullopt;
    }
    PictureListing listing = list_pictures(folder);
    for (const Skipped& skipped : listing.skipped) files.emplace_back(skipped.file);
    for (const Skipped& missing : listing.missing) listing.files.push_back(missing.file);
    if (listing.files.empty()) return std::nullopt;
    const FilePairs pairs = PictureGroup(root_, all_).pair_with({path, listing.files});
    // "seg_pred" beside "seg_train" is no folder of targets.
    const bool is_named_so =
        !names_a_target(name_of(root_)) &&
        (pairs.empty() ? has_kind(name, WordKind::annotation) : names_a_target(name));
    if (!is_named_so && !inspector_.are_masked(pairs) && !inspector_.look_alike(pairs)) {
      return std::nullopt;
    }
    return fmt::format("{} seems to hold masks or targets, such as {}; {}", path.string(),
                       listing.files[0], how_to_pair);
  } catch (const FileError&) {
    return std::nullopt;  // it is listed as skipped
  }

  const Samples* samples_;
  Path root_;
  std::vector<std::string> all_;
  /// The pictures below each subfolder, and those that are in none.
  std::map<std::string, std::vector<std::string>> folders_;
  std::vector<std::string> loose_;
  std::vector<PictureGroup> largest_;
  PairInspector inspector_;
};

bool were_found_by_listing(const Samples& samples, const Path& data) {
  std::error_code ignored;
  return !samples.is_as_told && !samples.pictures.empty() && !samples.pictures.is_array() &&
         samples.paired.empty() && samples.boxes.empty() && samples.target_columns.empty() &&
         fs::is_directory(data, ignored) &&
         samples.pictures.name(0).starts_with((data / "").native());
}

}  // namespace

Doubt doubt_about_folders(const Samples& samples, const Path& data) {
  if (!were_found_by_listing(samples, data)) return std::nullopt;
  PictureTree tree(samples);
  for (const auto check : {&PictureTree::targets_among_pictures, &PictureTree::targets_beside,
                           &PictureTree::names_of_parts, &PictureTree::pictures_in_pairs,
                           &PictureTree::folders_of_one_sample, &PictureTree::names_of_no_class,
                           &PictureTree::loose_pictures}) {
    if (Doubt doubt = (tree.*check)()) return doubt;
  }
  return std::nullopt;
}

Doubt doubt_about_pictures(const Samples& samples, const Path& data) {
  if (!were_found_by_listing(samples, data)) return std::nullopt;
  return PictureTree(samples).targets_among_pictures();
}

}  // namespace convoy::detail
