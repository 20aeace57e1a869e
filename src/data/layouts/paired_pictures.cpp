// Pictures whose targets are other pictures: masks, or what they should become.
#include <algorithm>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "data/layouts/division.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/pair_inspector.hpp"
#include "data/layouts/pairing.hpp"
#include "data/layouts/picture_roles.hpp"
#include "data/layouts/roles.hpp"

namespace convoy::detail {
namespace {

constexpr size_t input_side = 0, target_side = 1;

bool names_a_picture_to_make(const NameWords& words) {
  return names_a_restoration(words) || has_any(words, {"target", "targets", "output", "hr", "hq",
                                                       "depth", "disparity", "alpha", "matte"});
}

/// Of several kinds of target, the classes' numbers come before pictures of them, and those before
/// anything else that is known of the scene.
int rank_of_target(const NameWords& kind) {
  if (has_any(kind, {"instance", "instances", "inst", "object", "objects", "panoptic", "depth",
                     "disparity", "normal", "normals", "edge", "edges", "boundary", "overlay",
                     "vis", "viz", "visualization", "preview"}))
    return 0;
  const int rank =
      has_any(kind, {"color", "colour", "colored", "coloured", "colormap", "colormaps", "rgb"}) ? 1
                                                                                                : 2;
  return 4 * rank + (has_any(kind, {"coarse"}) ? 0 : 2) + (has_any(kind, {"train"}) ? 1 : 0);
}

/// Results are often written beside the data, under the pictures' own names.
int rank_of_input(const NameWords& kind) {
  return has_any(kind, {"pred", "preds", "predicted", "predictions", "results", "out", "drawn",
                        "drawings", "overlay", "overlays", "preview"})
             ? 0
             : 1;
}

class PairedPictures {
 public:
  explicit PairedPictures(const SharedInventory& inventory)
      : inventory_(inventory), roles_(sort_by_role(*inventory)) {
    for (const int64_t place : roles_.inputs)
      files_[input_side].push_back(inventory->picture(place));
    for (const int64_t place : roles_.targets)
      files_[target_side].push_back(inventory->picture(place));
    matches_ = match_files(*inventory, files_[input_side], files_[target_side]);
    if (has_rivals(target_side)) keep_best(target_side, rank_of_target);
    keep_kinds_of_training();
    if (has_rivals(input_side)) keep_best(input_side, rank_of_input);
    if (const auto scale = inventory->choices().scale; scale && has_rivals(input_side)) {
      const NameWords mark{"x", std::to_string(*scale)};
      keep_best(input_side, [&](const NameWords& kind) {
        return std::ranges::search(kind, mark).empty() ? 0 : 1;
      });
    }
  }

  [[nodiscard]] PairedLayout layout() {
    const LayoutChoices& choices = inventory_->choices();
    const bool is_certain = roles_.has_usual_names || (choices.targets && !roles_.targets.empty());
    if (matches_.empty()) {
      if (!is_certain || roles_.inputs.empty()) return {};
      const std::string lack = fmt::format(
          "{} and {} do not pair: no target has the name of a picture, or that name with an "
          "addition",
          files_[input_side][0], files_[target_side][0]);
      return {{{{}, "pictures with targets", {inventory_->root()}, refusal(lack)}},
              roles_.has_usual_names,
              roles_.inputs};
    }
    const std::optional<bool> are_masks = inspect(is_certain);
    if (!are_masks) return {};
    if (is_certain) require_targets_for_training();
    PairedLayout found{divide(inventory_, findings(*are_masks)), roles_.has_usual_names,
                       roles_.inputs};
    if (const auto doubt = doubt_about_kinds()) {
      for (PartReader& reader : found.parts) reader.read = refusal(*doubt);
    }
    return found;
  }

 private:
  /// For each file of the other side, its matches.
  [[nodiscard]] std::map<size_t, std::vector<const Match*>> candidates(size_t side) const {
    std::map<size_t, std::vector<const Match*>> all;
    for (const Match& match : matches_) all[match.files.at(1 - side)].push_back(&match);
    return all;
  }

  /// Two matches of one file, if that side has several kinds for many of the other's files.
  [[nodiscard]] std::optional<std::array<const Match*, 2>> rivals(size_t side) const {
    std::optional<std::array<const Match*, 2>> example;
    size_t count = 0;
    const auto all = candidates(side);
    for (const auto& [file, own] : all) {
      const auto other = std::ranges::find_if(own, [&, first = own[0]](const Match* match) {
        return match->kinds.at(side) != first->kinds.at(side);
      });
      if (other != own.end() && count++ == 0) example = {own[0], *other};
    }
    return 4 * count >= all.size() ? example : std::nullopt;
  }
  [[nodiscard]] bool has_rivals(size_t side) const { return rivals(side).has_value(); }

  void keep_best(size_t side, const auto& rank_of) {
    const auto rank = [&](const Match& match) { return rank_of(match.kinds.at(side)); };
    const auto best = std::ranges::max_element(matches_, {}, rank);
    const std::string reason = fmt::format("those like {} are read instead", file_of(*best, side));
    std::erase_if(matches_, [&, top = rank(*best)](const Match& match) {
      if (rank(match) < top) reasons_.emplace(file_of(match, side), reason);
      return rank(match) < top;
    });
  }

  /// A test part may have further kinds of target, as from a second observer.
  void keep_kinds_of_training() {
    std::set<NameWords> trained;
    std::set<size_t> served;
    for (const Match& match : matches_) {
      if (part_of(match).value_or(Part::train) == Part::train)
        trained.insert(match.kinds[target_side]);
    }
    const auto is_as_trained = [&](const Match& match) {
      return trained.contains(match.kinds[target_side]);
    };
    for (const Match& match : matches_) {
      if (is_as_trained(match)) served.insert(match.files[input_side]);
    }
    std::erase_if(matches_, [&](const Match& match) {
      const bool is_spare = !is_as_trained(match) && served.contains(match.files[input_side]);
      if (is_spare)
        reasons_.emplace(file_of(match, target_side), "training has no targets of its kind");
      return is_spare;
    });
  }

  [[nodiscard]] const std::string& file_of(const Match& match, size_t side) const {
    return files_.at(side)[match.files.at(side)];
  }

  [[nodiscard]] std::optional<std::string> doubt_about_kinds() const {
    for (const size_t side : {target_side, input_side}) {
      const auto two = rivals(side);
      if (!two) continue;
      const auto [first, second] = *two;
      const auto pattern = [&](const Match* match) {
        return pattern_like(*inventory_, file_of(*match, side), file_of(*match, 1 - side));
      };
      return fmt::format("both {0} and {1} go with {2}; choose with {3} '{4}' or {3} '{5}'",
                         file_of(*first, side), file_of(*second, side), file_of(*first, 1 - side),
                         side == target_side ? "--targets" : "--inputs", pattern(first),
                         pattern(second));
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Part> part_of(const Match& match) const {
    const std::optional<Part> own = inventory_->part_of(file_of(match, input_side));
    return own ? own : inventory_->part_of(file_of(match, target_side));
  }

  [[nodiscard]] FilePairs pairs_where(bool are_for_testing) const {
    FilePairs pairs;
    for (const Match& match : matches_) {
      if ((part_of(match) == Part::test) == are_for_testing)
        pairs.emplace_back(file_of(match, input_side), file_of(match, target_side));
    }
    return pairs;
  }

  /// Whether the targets are masks; nothing if they may be no targets at all.
  std::optional<bool> inspect(bool is_certain) {
    const auto& [input_kind, kind] = matches_.front().kinds;
    if (is_certain && names_a_mask(kind)) return true;
    FilePairs pairs = pairs_where(false);
    if (pairs.empty()) pairs = pairs_where(true);
    const bool look_like_masks = inspector_.hold_masks(pairs);
    const bool are_masks =
        names_a_mask(kind) || (look_like_masks && !names_a_picture_to_make(kind));
    if (is_certain) return are_masks;
    if (2 * matches_.size() <
        std::min(roles_.inputs.size(), roles_.targets.size() - reasons_.size()))
      return std::nullopt;

    const LayoutChoices& choices = inventory_->choices();
    const bool are_both_named =
        choices.inputs || (names_a_target(kind) && has_kind(input_kind, WordKind::input));
    const auto are_masked = [&] {
      return names_a_target(kind) && inspector_.are_masked(pairs, true);
    };
    if (!are_masks)
      return are_both_named || inspector_.look_alike(pairs) || are_masked() ? std::optional(false)
                                                                            : std::nullopt;
    const bool are_plain =
        look_like_masks && (are_both_named || has_kind(kind, WordKind::annotation) || are_masked());
    return are_plain || choices.wish == LayoutChoices::Wish::masks ? std::optional(true)
                                                                   : std::nullopt;
  }

  void require_targets_for_training() const {
    const auto is_trained_on = [](std::optional<Part> part) {
      return part.value_or(Part::train) == Part::train;
    };
    const auto& pictures = files_[input_side];
    const auto lone = std::ranges::find(
        pictures, Part::train, [&](const std::string& file) { return inventory_->part_of(file); });
    if (lone != pictures.end() &&
        std::ranges::none_of(matches_, is_trained_on,
                             [&](const Match& match) { return part_of(match); }))
      fail("no training picture, such as {}, has a target; only others do, such as {}", *lone,
           file_of(matches_.front(), input_side));
  }

  /// Competitions publish blank masks in place of the test part's.
  void drop_blank_test_masks() {
    const FilePairs pairs = pairs_where(true);
    if (pairs.empty() || pairs.size() == matches_.size() || !PairInspector::are_all_blank(pairs))
      return;
    for (const auto& [picture, mask] : pairs)
      reasons_.emplace(mask, "all the test part's masks are blank");
    std::erase_if(matches_, [&](const Match& match) { return part_of(match) == Part::test; });
  }

  Findings findings(bool are_masks) {
    if (are_masks) drop_blank_test_masks();
    const auto of_pictures = candidates(target_side), of_targets = candidates(input_side);
    Findings found{
        .layout = are_masks ? "pictures with masks" : "pictures with target pictures",
        .reasons = reasons_,
        .ignores_lists = inventory_->choices().is_for_format_1 && roles_.has_usual_names};
    const auto partners = std::make_shared<std::map<int64_t, Partner>>();
    for (size_t i = 0; i < roles_.inputs.size(); ++i) {
      const std::string& file = files_[input_side][i];
      const auto own = of_pictures.find(i);
      if (own == of_pictures.end()) {
        if (reasons_.contains(file)) continue;
        found.members.push_back({roles_.inputs[i], inventory_->part_of(file), false});
        (*partners)[roles_.inputs[i]].obstacle =
            fmt::format("no {} such as {} has its name", are_masks ? "mask" : "target",
                        file_of(matches_.front(), target_side));
        continue;
      }
      const Match& match = *own->second.front();
      found.members.push_back({roles_.inputs[i], part_of(match), true});
      Partner& partner = (*partners)[roles_.inputs[i]];
      partner.file = file_of(match, target_side);
      for (const size_t side : {input_side, target_side}) {
        const auto& all =
            side == target_side ? own->second : of_targets.at(match.files[target_side]);
        if (all.size() > 1)
          partner.obstacle = fmt::format("both {} and {} go with {}", file_of(*all[0], side),
                                         file_of(*all[1], side), file_of(match, 1 - side));
      }
    }
    add_targets(found, of_targets);
    found.read = std::bind_front(read_pairs, inventory_, partners, are_masks);
    return found;
  }

  /// One without a picture is a fault where it lies among others that have one.
  void add_targets(Findings& found,
                   const std::map<size_t, std::vector<const Match*>>& of_targets) const {
    std::set<std::string_view> folders;
    for (const auto& [target, own] : of_targets) {
      found.used.push_back(files_[target_side][target]);
      folders.insert(folder_of(files_[target_side][target]));
    }
    for (size_t i = 0; i < files_[target_side].size(); ++i) {
      const std::string& file = files_[target_side][i];
      if (!of_targets.contains(i) && !reasons_.contains(file) && folders.contains(folder_of(file)))
        found.faults.push_back({file, fmt::format("no picture such as {} has its name",
                                                  file_of(matches_.front(), input_side))});
    }
  }

  struct Partner {
    std::string file;
    std::optional<std::string> obstacle;
  };

  static Samples read_pairs(const SharedInventory& inventory,
                            const std::shared_ptr<const std::map<int64_t, Partner>>& partners,
                            bool are_masks, const PicturePlaces& places,
                            const ReadOptions& options) {
    Samples samples{.are_masks = are_masks};
    std::vector<std::string> pictures, targets;
    for (const int64_t place : places) {
      const auto& [file, obstacle] = partners->at(place);
      if (obstacle) {
        skip_or_refuse(samples, {inventory->picture(place), *obstacle}, options);
      } else {
        pictures.push_back(inventory->picture(place));
        targets.push_back(file);
      }
    }
    samples.pictures = PictureSet(std::move(pictures));
    samples.paired = PictureSet(std::move(targets));
    return samples;
  }

  SharedInventory inventory_;
  PictureRoles roles_;
  std::array<std::vector<std::string>, 2> files_;
  std::vector<Match> matches_;
  /// For the files of the kinds that were not chosen.
  std::map<std::string, std::string> reasons_;
  PairInspector inspector_;
};

}  // namespace

PairedLayout find_paired_pictures(const SharedInventory& inventory) {
  return PairedPictures(inventory).layout();
}

}  // namespace convoy::detail
