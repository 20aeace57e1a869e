#include "data/layouts/finders.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace convoy::detail {
namespace {

struct FolderPair {
  Path inputs;
  Path targets;
  bool are_masks;
};

/// One folder's pictures, by their paths below it without the suffix.
class PicturesByStem {
 public:
  explicit PicturesByStem(const Path& folder)
      : folder_(folder),
        prefix_length_((folder / "").native().size()),
        listing_(list_pictures(Folder(folder))) {
    for (const std::string& file : listing_.files) by_stem_[stem_of(file)].push_back(file);
  }
  PicturesByStem(const PicturesByStem&) = delete;
  PicturesByStem& operator=(const PicturesByStem&) = delete;

  [[nodiscard]] const PictureListing& listing() const { return listing_; }

  /// Why one of these files has no single partner among the others; nothing if it has.
  [[nodiscard]] std::optional<std::string> obstacle(std::string_view file,
                                                    const PicturesByStem& others) const {
    const std::string stem = stem_of(file);
    if (!others.by_stem_.contains(stem)) {
      return fmt::format("{} has no picture with the stem '{}'", others.folder_.string(), stem);
    }
    for (const PicturesByStem* side : {this, &others}) {
      if (const auto& files = side->by_stem_.at(stem); files.size() > 1) {
        return fmt::format("{} and {} have the same stem", files[0], files[1]);
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string_view partner(std::string_view file,
                                         const PicturesByStem& others) const {
    return others.by_stem_.at(stem_of(file)).front();
  }

 private:
  [[nodiscard]] std::string stem_of(std::string_view file) const {
    const size_t last = file.find_last_of("./");
    if (file[last] == '.') file = file.substr(0, last);
    return composed(file.substr(prefix_length_));
  }

  Path folder_;
  size_t prefix_length_;
  PictureListing listing_;
  /// Views of the listing's strings.
  std::unordered_map<std::string, std::vector<std::string_view>> by_stem_;
};

Samples read_pairs(const FolderPair& folders, const ReadOptions& options) {
  if (options.targets == TargetKind::none) {
    return read_plain_pictures(list_pictures(Folder(folders.inputs)), options);
  }
  const PicturesByStem inputs(folders.inputs);
  const PicturesByStem targets(folders.targets);
  Samples samples{.are_masks = folders.are_masks};
  report_listing(samples, inputs.listing(), options);
  report_listing(samples, targets.listing(), options);

  std::vector<std::string> pictures;
  std::vector<std::string> partners;
  for (const std::string& file : inputs.listing().files) {
    if (const auto reason = inputs.obstacle(file, targets)) {
      skip_or_refuse(samples, {file, *reason}, options);
    } else {
      pictures.push_back(file);
      partners.emplace_back(inputs.partner(file, targets));
    }
  }
  for (const std::string& file : targets.listing().files) {
    if (const auto reason = targets.obstacle(file, inputs)) {
      skip_or_refuse(samples, {file, *reason}, options);
    }
  }
  samples.pictures = PictureSet(std::move(pictures));
  samples.paired = PictureSet(std::move(partners));
  return samples;
}

PartReader pair_reader(std::optional<Part> part, const FolderPair& folders) {
  return {part,
          folders.are_masks ? "pictures with masks" : "pictures with target pictures",
          {folders.inputs, folders.targets},
          std::bind_front(read_pairs, folders)};
}

std::optional<FolderPair> find_folder_pair(const Folder& folder) {
  const std::vector<Path> subfolders = folder.subfolders();
  const auto find = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find_if(subfolders, [&](const Path& path) {
      return has_any({lower_case(path.filename().string())}, names);
    });
  };
  const auto none = subfolders.end();
  if (const auto inputs = std::ranges::find_if(subfolders, is_named_for_pictures); inputs != none) {
    if (const auto masks = find({"masks", "mask"}); masks != none) return {{*inputs, *masks, true}};
    if (const auto targets = find({"target", "targets"}); targets != none)
      return {{*inputs, *targets, false}};
    // These may as well hold text, such as boxes.
    if (const auto masks = find({"labels", "annotations"});
        masks != none && !list_pictures(Folder(*masks)).files.empty()) {
      return {{*inputs, *masks, true}};
    }
  }
  // Not "noisy" and "clean", which may be classes.
  const auto small = find({"lr"});
  const auto large = find({"hr"});
  if (small != none && large != none) return {{*small, *large, false}};
  return std::nullopt;
}

}  // namespace

PartReaders find_paired_folders(const Folder& folder) {
  const std::optional<FolderPair> pair = find_folder_pair(folder);
  if (!pair) return {};
  const std::vector<PartFolder> input_parts = find_part_folders(Folder(pair->inputs));
  if (input_parts.empty()) return {pair_reader(std::nullopt, *pair)};

  const std::vector<PartFolder> target_parts = find_part_folders(Folder(pair->targets));
  PartReaders readers;
  for (const auto& [part, inputs] : input_parts) {
    const auto targets = std::ranges::find(target_parts, part, &PartFolder::part);
    if (targets != target_parts.end()) {
      readers.push_back(pair_reader(part, {inputs, targets->path, pair->are_masks}));
    } else if (part == Part::test) {  // often published without its answers
      readers.push_back({part,
                         std::string(plain_pictures_layout),
                         {inputs},
                         [path = inputs](const ReadOptions& options) {
                           return read_plain_pictures(list_pictures(Folder(path)), options);
                         }});
    } else {
      fail("{} has no partner: {} has no {} folder", inputs.string(), pair->targets.string(),
           to_string(part));
    }
  }
  return readers;
}

}  // namespace convoy::detail
