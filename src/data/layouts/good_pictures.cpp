// Pictures of good things to learn from, and perhaps of defective ones to score on, as in MVTec AD.
#include <algorithm>
#include <set>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "data/layouts/division.hpp"
#include "data/layouts/finders.hpp"
#include "data/pictures/pixels.hpp"

namespace convoy::detail {
namespace {

bool is_named_good(std::string_view folder) {
  const NameWords words = words_of(folder);
  const bool is_negated = has_any(words, {"no", "not", "non", "without", "free"});
  if (has_any(words, {"defect", "defects", "defective", "anomaly", "anomalies"})) return is_negated;
  return !is_negated &&
         has_any(words, {"good", "ok", "okay", "normal", "nominal", "pass", "passed"});
}

/// What a picture's path says of it.
struct Inspected {
  std::optional<Part> part;
  /// The nearest folder that is no part's; empty if there is none.
  std::string kind = {};
  bool is_good = false, is_mask = false;
  /// Without an ending such as `_mask`.
  std::string stem = {};
};

Inspected inspected(const Inventory& inventory, const std::string& file) {
  Inspected picture{.part = inventory.part_of(file), .stem = std::string(stem_of(file))};
  for (const Path& folder : Path(inventory.relative(file)).parent_path()) {
    const NameWords words = words_of(folder.native());
    if (has_any(words, {"truth", "groundtruth", "gt", "mask", "masks"})) {
      picture.is_mask = true;
    } else if (is_named_good(folder.native())) {
      picture.is_good = true;
    } else if (!without_parts(words).empty() && !is_named_for_pictures(folder)) {
      picture.kind = folder;
    }
  }
  for (const std::string_view ending : {"_mask", "-mask", "_gt", "_GT"}) {
    if (!picture.stem.ends_with(ending)) continue;
    picture.stem.resize(picture.stem.size() - ending.size());
    picture.is_mask = true;
  }
  return picture;
}

class Inspection {
 public:
  explicit Inspection(SharedInventory inventory) : inventory_(std::move(inventory)) {
    for (const int64_t place : inventory_->inputs()) {
      Inspected picture = inspected(*inventory_, inventory_->picture(place));
      if (picture.is_mask) {
        masks_.emplace(picture.stem, std::pair(picture.kind, place));
      } else {
        pictures_.emplace(place, std::move(picture));
      }
    }
  }

  /// Whether the folders say by themselves that only good pictures train.
  [[nodiscard]] bool trains_on_good_alone() const {
    std::set<bool> are_good;
    for (const auto& [place, picture] : pictures_) {
      if (trains(picture)) are_good.insert(picture.is_good);
    }
    // Masks of the good pictures themselves are there to be learnt.
    return are_good == std::set{true} && std::ranges::none_of(pictures_, [&](const auto& entry) {
             return trains(entry.second) && masks_.count(entry.second.stem) > 0 &&
                    masks_.find(entry.second.stem)->second.first.empty();
           });
  }

  /// Defective pictures never train, and the part that scores gets good ones if it has none.
  void settle_parts() {
    const auto any = [&](const auto& holds) {
      return std::ranges::any_of(pictures_, [&](const auto& entry) { return holds(entry.second); });
    };
    const bool names_good = any([&](const Inspected& one) { return trains(one) && one.is_good; });
    const Part scored =
        any([](const Inspected& one) { return one.part == Part::val; }) ? Part::val : Part::test;
    for (auto& [place, picture] : pictures_) {
      if (picture.part == Part::val && picture.kind.empty()) picture.is_good = true;
      if (!trains(picture)) continue;
      picture.is_good = picture.is_good || !names_good;
      picture.part = picture.is_good || picture.kind.empty() ? Part::train : scored;
    }
    if (!any([&](const Inspected& one) { return one.part == scored && !one.kind.empty(); }) ||
        any([&](const Inspected& one) { return one.part == scored && one.is_good; }))
      return;
    std::multimap<uint64_t, Inspected*> shuffled;
    for (auto& [place, picture] : pictures_) {
      if (trains(picture) && picture.is_good) shuffled.emplace(digest_of(picture.stem), &picture);
    }
    constexpr size_t one_in = 5;
    for (size_t taken = 0; const auto& [digest, picture] : shuffled) {
      if (taken++ < shuffled.size() / one_in) picture->part = scored;
    }
  }

  [[nodiscard]] Findings findings() const {
    Findings found{.layout = "good and defective pictures", .ignores_lists = true};
    for (const auto& [place, picture] : pictures_) {
      if (picture.is_good || !picture.kind.empty() || !trains(picture))
        found.members.push_back({place, picture.part, picture.is_good || !picture.kind.empty()});
      if (const std::optional<int64_t> mask = mask_of(picture))
        found.used.push_back(inventory_->picture(*mask));
    }
    return found;
  }

  [[nodiscard]] Samples read(PicturePlaces places) const {
    Samples samples{.marks_defects = true, .is_as_told = true};
    std::erase_if(places, [&](int64_t place) {
      const Inspected& picture = pictures_.at(place);
      if (picture.is_good || !picture.kind.empty()) return false;
      samples.skipped.push_back({inventory_->picture(place), "no folder says whether it is good"});
      return true;
    });
    samples.pictures = PictureSet(inventory_->listing().files).select(places);
    std::vector<std::string> kinds, masks;
    int64_t masked = 0, defective = 0;
    for (const int64_t place : places) {
      const Inspected& picture = pictures_.at(place);
      const std::optional<int64_t> mask = mask_of(picture);
      kinds.emplace_back(picture.is_good ? good_label : picture.kind);
      masks.push_back(inventory_->picture(mask.value_or(place)));
      masked += mask ? 1 : 0;
      defective += picture.is_good ? 0 : 1;
    }
    samples.labels = Labels::from_texts(kinds);
    if (masked > 0 && masked < defective) {
      samples.warnings.push_back(fmt::format("only {} of {} have a mask, so pixels are not scored",
                                             masked, counted(defective, "defective picture")));
    }
    if (masked == 0 || masked < defective) return samples;
    samples.paired = PictureSet(masks, [masks, kinds](int64_t i) {
      Picture mask = read_picture(masks[i]);
      if (kinds[i] != good_label) return mask;
      mask = {blank_picture(DType::u8, 1, size_of(mask.pixels))};
      std::ranges::fill(levels_of<uint8_t>(mask.pixels), 0);
      return mask;
    });
    return samples;
  }

 private:
  static bool trains(const Inspected& picture) {
    return picture.part.value_or(Part::train) == Part::train;
  }

  [[nodiscard]] std::optional<int64_t> mask_of(const Inspected& picture) const {
    const auto [first, end] = masks_.equal_range(picture.stem);
    const auto own = std::find_if(first, end, [&](const auto& mask) {
      return mask.second.first == picture.kind || mask.second.first.empty();
    });
    return picture.is_good || own == end ? std::nullopt : std::optional(own->second.second);
  }

  SharedInventory inventory_;
  std::map<int64_t, Inspected> pictures_;
  /// By their stems: the kind of defect, and the place.
  std::multimap<std::string, std::pair<std::string, int64_t>> masks_;
};

}  // namespace

PartReaders find_good_pictures(const SharedInventory& inventory) {
  const LayoutChoices& choices = inventory->choices();
  const bool is_asked = choices.wish == LayoutChoices::Wish::defects;
  if (!is_asked &&
      (choices.wish != LayoutChoices::Wish::any || choices.targets || choices.is_for_format_1))
    return {};
  const auto inspection = std::make_shared<Inspection>(inventory);
  if (!is_asked &&
      (!inspection->trains_on_good_alone() || !inventory->files({".csv", ".tsv", ".xml"}).empty()))
    return {};
  inspection->settle_parts();
  Findings found = inspection->findings();
  found.read = [inspection](const PicturePlaces& places, const ReadOptions&) {
    return inspection->read(places);
  };
  return divide(inventory, found);
}

}  // namespace convoy::detail
