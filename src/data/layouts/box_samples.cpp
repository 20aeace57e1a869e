#include "data/layouts/box_samples.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/text.hpp"
#include "data/reading.hpp"
#include "data/targets/class_matching.hpp"

namespace convoy::detail {
namespace {

/// One picture, on its way to being a sample.
struct BoxedSample {
  int64_t place = 0;
  BoxAnnotation annotation = {};
  PictureGeometry geometry = {};
  /// As its own annotation shows.
  std::optional<BoxFrame> frame = {};
  PlacedBoxes placed = {};
  /// What is wrong with its annotation, or with the picture itself.
  std::optional<std::string> fault = {}, damage = {};

  [[nodiscard]] bool is_sound() const { return !fault && !damage; }
  [[nodiscard]] bool has_boxes() const {
    return is_sound() && annotation.picture && !annotation.picture->boxes.empty();
  }
  [[nodiscard]] bool has_open_frame() const {
    return has_boxes() && geometry.is_turned() && !frame;
  }
};
using BoxedSamples = std::vector<BoxedSample>;

BoxedSamples read_annotations(const Inventory& inventory, const BoxAnnotator& annotator,
                              const PicturePlaces& places) {
  BoxedSamples all(places.size());
  for_each_in_parallel(std::ssize(places), [&](int64_t i) {
    BoxedSample& sample = all[i];
    sample.place = places[i];
    try {
      sample.annotation = annotator.read(sample.place);
      if (sample.annotation.picture) sample.fault = sample.annotation.picture->fault;
    } catch (const Error& error) {
      sample.fault = error.what();
    }
    if (!sample.has_boxes()) return;
    try {
      sample.geometry = read_geometry(inventory.picture(sample.place));
      sample.frame = frame_shown_by(*sample.annotation.picture, sample.geometry);
    } catch (const Error& error) {
      sample.damage = error.what();
    }
  });
  return all;
}

std::set<BoxFrame> frames_shown_in(const BoxedSamples& samples) {
  std::set<BoxFrame> frames;
  for (const BoxedSample& sample : samples) {
    if (sample.frame) frames.insert(*sample.frame);
  }
  return frames;
}

/// Names that were copied from a web page have no-break spaces, and look like those without.
std::string with_plain_spaces(std::string name) {
  constexpr std::string_view no_break = "\u00a0";
  for (size_t at = name.find(no_break); at != std::string::npos; at = name.find(no_break, at))
    name.replace(at, no_break.size(), " ");
  return name;
}

/// The classes of one part, from those of its files.
class BoxClassList {
 public:
  /// `told` are those of --classes, if any.
  BoxClassList(const BoxedSamples& samples, const std::vector<std::string>& told) {
    std::set<std::string> undeclared;
    std::set<const BoxClasses*> declared;
    for (const BoxedSample& sample : samples) {
      const BoxClasses* classes = sample.annotation.classes.get();
      if (!sample.is_sound() || classes == nullptr) continue;
      if (classes->are_declared) {
        if (declared.insert(classes).second) declare(*classes);
        continue;
      }
      for (const DrawnBox& box : sample.annotation.picture->boxes)
        undeclared.insert(classes->names[box.label]);
    }
    std::vector<std::string> rest(undeclared.begin(), undeclared.end());
    std::ranges::sort(rest, precedes_naturally);
    BoxClasses found{rest};
    for (const std::string& name : rest) {
      if (const auto number = number_in<int64_t>(name)) found.ids.push_back(*number);
    }
    declare(found);
    if (!are_numbered_) ids_.clear();
    if (!told.empty()) follow(told);
  }

  /// -1 for one that --classes does not have.
  [[nodiscard]] int32_t label_of(const std::string& name) const {
    return labels_.at(with_plain_spaces(name));
  }
  [[nodiscard]] Boxes without_boxes() const { return {names_, {}, ids_}; }

 private:
  /// Numbers count only if all the files have them, and agree.
  void declare(const BoxClasses& classes) {
    are_numbered_ = are_numbered_ && classes.ids.size() == classes.names.size();
    const size_t earlier = names_.size();
    for (size_t i = 0; i < classes.names.size(); ++i) {
      const std::string name = with_plain_spaces(classes.names[i]);
      const auto [label, is_new] = labels_.emplace(name, names_.size());
      if (is_new) names_.push_back(name);
      if (!are_numbered_) continue;
      const int64_t id = classes.ids[i];
      if (is_new) {
        are_numbered_ = taken_ids_.insert(id).second;
        ids_.push_back(id);
      } else if (std::cmp_less(label->second, earlier)) {
        are_numbered_ = ids_[label->second] == id;
      }
    }
  }

  void follow(const std::vector<std::string>& told) {
    std::vector<std::string> plain(told.size());
    std::ranges::transform(told, plain.begin(), with_plain_spaces);
    const std::vector<int64_t> places = match_classes(names_, plain);
    std::map<int64_t, int64_t> ids;
    for (size_t i = 0; i < names_.size(); ++i) {
      labels_[names_[i]] = static_cast<int32_t>(places[i]);
      if (places[i] >= 0 && !ids_.empty()) ids.emplace(places[i], ids_[i]);
    }
    names_ = told;
    ids_.clear();
    for (const auto& [place, id] : ids) ids_.push_back(id);
    if (ids_.size() != names_.size()) ids_.clear();
  }

  std::vector<std::string> names_;
  std::vector<int64_t> ids_;
  std::set<int64_t> taken_ids_;
  bool are_numbered_ = true;
  std::unordered_map<std::string, int32_t> labels_;
};

class BoxedPart {
 public:
  BoxedPart(const Inventory& inventory, const BoxAnnotator& annotator, const PicturePlaces& places)
      : inventory_(inventory),
        annotator_(annotator),
        all_(read_annotations(inventory, annotator, places)) {}

  Samples read(const ReadOptions& options) && {
    refuse_shares_as_pixels();
    const BoxFrame usual = usual_frame();
    const BoxClassList classes(all_, inventory_.choices().classes);
    for_each_in_parallel(std::ssize(all_), [&](int64_t i) {
      try {
        if (all_[i].has_boxes()) place(all_[i], usual, classes);
      } catch (const Error& error) {
        all_[i].fault = error.what();
      }
    });
    warn_of_doubts();
    Boxes boxes = classes.without_boxes();
    std::vector<std::string> pictures;
    for (BoxedSample& sample : all_) {
      const std::string& picture = inventory_.picture(sample.place);
      if (sample.fault) {
        skip_or_refuse(samples_, {name_of(sample), *sample.fault}, options);
      } else if (sample.damage) {
        if (!options.skip_bad) fail("{}; --skip-bad leaves such files out", *sample.damage);
        samples_.skipped.push_back({picture, *sample.damage, true});
      } else {
        pictures.push_back(picture);
        boxes.sets.push_back(std::move(sample.placed.boxes));
      }
    }
    samples_.pictures = PictureSet(std::move(pictures));
    samples_.target_columns = annotator_.target_columns;
    if (!std::ranges::all_of(boxes.sets, &std::vector<LabelledBox>::empty))
      samples_.boxes = std::move(boxes);
    return std::move(samples_);
  }

 private:
  [[nodiscard]] std::string name_of(const BoxedSample& sample) const {
    return annotator_.name(sample.place);
  }

  /// `message` has places for the number of such pictures, and for the first.
  void warn_of(const std::function<bool(const BoxedSample&)>& test,
               fmt::format_string<std::string, std::string> message) {
    const auto is_meant = [&](const BoxedSample& one) { return one.is_sound() && test(one); };
    const auto first = std::ranges::find_if(all_, is_meant);
    if (first == all_.end()) return;
    samples_.warnings.push_back(fmt::format(
        message, counted(std::ranges::count_if(all_, is_meant), "picture"), name_of(*first)));
  }

  void refuse_shares_as_pixels() const {
    const auto has_pixels = [](const BoxedSample& sample) {
      const auto is_large = [](const DrawnBox& drawn) {
        return !(drawn.box.right <= 1.5 && drawn.box.bottom <= 1.5) || drawn.box.empty();
      };
      return sample.has_boxes() &&
             (sample.annotation.picture->is_normalized ||
              std::ranges::any_of(sample.annotation.picture->boxes, is_large));
    };
    const auto first = std::ranges::find_if(all_, &BoxedSample::has_boxes);
    if (first != all_.end() && std::ranges::none_of(all_, has_pixels))
      fail("the boxes of {} and the others run from 0 to 1, and their format has them in pixels",
           name_of(*first));
  }

  /// For the turned pictures whose own annotations do not show it. Today's tools show pictures
  /// upright, so only the other pictures can tell that this one did not.
  BoxFrame usual_frame() {
    if (std::ranges::none_of(all_, &BoxedSample::has_open_frame)) return BoxFrame::upright;
    std::set<BoxFrame> shown = frames_shown_in(all_);
    const auto may_show_it = [](const BoxedSample& sample) {
      return sample.has_boxes() && !sample.annotation.picture->is_normalized;
    };
    if (shown.empty() && annotator_.pictures.size() > all_.size() &&
        std::ranges::any_of(all_, may_show_it))
      shown = frames_shown_in(read_annotations(inventory_, annotator_, annotator_.pictures));
    if (!shown.contains(BoxFrame::stored)) return BoxFrame::upright;
    if (shown.size() > 1) {
      warn_of(&BoxedSample::has_open_frame,
              "some boxes follow EXIF's orientation and some do not; in {} that cannot show which, "
              "such as {}, they are taken to follow it");
      return BoxFrame::upright;
    }
    warn_of(&BoxedSample::has_open_frame,
            "the labelling tool has ignored EXIF's orientation; the boxes are also turned in {} "
            "that cannot show this, such as {}");
    return BoxFrame::stored;
  }

  static void place(BoxedSample& sample, BoxFrame usual, const BoxClassList& classes) {
    const auto& [drawn, own] = sample.annotation;
    BoxedPicture relabelled = *drawn;
    for (DrawnBox& box : relabelled.boxes) {
      const std::string& name = own->names[box.label];
      box.label = classes.label_of(name);
      if (box.label < 0) fail("{}: its class {} is not in --classes", box.entry, excerpt(name));
    }
    sample.placed = place_boxes(relabelled, sample.geometry, sample.frame.value_or(usual));
  }

  void warn_of_doubts() {
    std::vector<std::string> empty;
    for (const BoxedSample& sample : all_) {
      for (const std::string& entry : sample.placed.empty)
        empty.push_back(fmt::format("{} of {}", entry, name_of(sample)));
    }
    if (!empty.empty()) {
      samples_.warnings.push_back(fmt::format("left out {} empty box{}: {}", empty.size(),
                                              empty.size() == 1 ? "" : "es", list_some(empty)));
    }
    warn_of([](const BoxedSample& sample) { return !sample.annotation.picture; },
            "took {} without an annotation for background, such as {}");
    warn_of([](const BoxedSample& sample) { return sample.placed.are_rescaled; },
            "scaled the boxes of {} that had another size when they were drawn, such as {}");
    warn_of(
        [](const BoxedSample& sample) {
          return sample.frame &&
                 fits_only_other_frame(*sample.annotation.picture, sample.geometry, *sample.frame);
        },
        "clipped the boxes of {} that would fit if the stated width and height were swapped, such "
        "as {}; the stated size may be wrong about EXIF's orientation");
  }

  const Inventory& inventory_;
  const BoxAnnotator& annotator_;
  BoxedSamples all_;
  Samples samples_;
};

}  // namespace

Samples read_boxed(const SharedInventory& inventory, const BoxAnnotator& annotator,
                   const PicturePlaces& places, const ReadOptions& options) {
  return BoxedPart(*inventory, annotator, places).read(options);
}

}  // namespace convoy::detail
