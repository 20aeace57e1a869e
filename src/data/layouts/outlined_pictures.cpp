// Pictures whose masks are drawn from the outlines in COCO's, LabelMe's or YOLO's files.
#include <algorithm>

#include "base/errors.hpp"
#include "data/annotations/drawn_masks.hpp"
#include "data/layouts/annotation_files.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/yolo_files.hpp"
#include "data/reading.hpp"
#include "data/tables/text_file.hpp"

namespace convoy::detail {
namespace {

/// What an annotation says of a picture. It throws the cause if that is of no use.
struct Annotator {
  std::function<std::string(int64_t picture)> name;
  std::function<Annotation(int64_t picture)> read;
};

Samples read_outlined(const SharedInventory& inventory, const Annotator& annotator,
                      const PicturePlaces& places, const ReadOptions& options) {
  std::vector<Annotation> all(places.size());
  std::vector<std::optional<std::string>> faults(places.size());
  for_each_in_parallel(std::ssize(places), [&](int64_t i) {
    try {
      all[i] = annotator.read(places[i]);
      if (const auto& fault = all[i].picture->fault) throw Error(*fault);
      if (all[i].picture->size[0] == 0 || all[i].picture->size[1] == 0) {
        OutlinedPicture sized = *all[i].picture;
        sized.size = size_of(read_picture(inventory->picture(places[i])).pixels);
        all[i].picture = std::make_shared<OutlinedPicture>(std::move(sized));
      }
      all[i].picture->require_fit();
    } catch (const Error& error) {
      faults[i] = error.what();
    }
  });
  Samples samples;
  std::vector<std::string> pictures, names;
  std::vector<Annotation> sound;
  for (size_t i = 0; i < places.size(); ++i) {
    if (const auto& fault = faults[i]) {
      skip_or_refuse(samples, {annotator.name(places[i]), *fault}, options);
      continue;
    }
    pictures.push_back(inventory->picture(places[i]));
    names.push_back(annotator.name(places[i]));
    sound.push_back(std::move(all[i]));
  }
  samples.pictures = PictureSet(std::move(pictures));
  set_drawn_masks(samples, std::move(names), std::move(sound), options);
  return samples;
}

/// Outlines among boxes are the data's purpose if they are the rule, or if masks are asked for.
bool are_enough(const Inventory& inventory, int64_t outlined, int64_t all) {
  return outlined > 0 &&
         (2 * outlined >= all || inventory.choices().wish == LayoutChoices::Wish::masks);
}

// One file for many pictures.

/// Nothing if its objects are mostly boxes.
std::optional<OutlinedPictures> coco_outlines(const Inventory& inventory, std::string_view text) {
  if (!may_have_coco_outlines(text)) return std::nullopt;
  OutlinedPictures set = parse_coco(text);
  int64_t objects = 0, boxes = 0;
  for (const OutlinedPicture& picture : set.pictures) {
    objects += std::ssize(picture.outlines);
    boxes += std::ranges::count(picture.outlines, Outline::unknown, &Outline::label);
  }
  if (!set.has_outlines || !are_enough(inventory, std::max<int64_t>(objects - boxes, 1), objects))
    return std::nullopt;
  return set;
}

PartReaders find_coco(const SharedInventory& inventory) {
  const auto sets = std::make_shared<std::vector<OutlinedPictures>>();
  std::vector<PictureNames> files;
  for (const std::string& path : find_coco_files(*inventory)) {
    std::optional<OutlinedPictures> set = parse_file(
        path, inventory->choices().text, std::bind_front(coco_outlines, std::cref(*inventory)));
    if (!set) continue;
    PictureNames& file = files.emplace_back(PictureNames{path, {}, set->faults});
    for (const OutlinedPicture& picture : set->pictures) file.names.push_back(picture.file);
    sets->push_back(std::move(*set));
  }
  if (files.empty()) return {};
  const auto named =
      std::make_shared<NamedPictures>(find_named_pictures(*inventory, std::move(files)));
  const auto read = [sets, named](int64_t picture) {
    const auto [file, image] = named->entry_of(picture);
    return Annotation{{sets, &(*sets)[file].pictures[image]}, {sets, &(*sets)[file].classes}};
  };
  Findings found = std::move(named->found);
  found.layout = "pictures with COCO's outlines";
  found.read = std::bind_front(
      read_outlined, inventory,
      Annotator{[inventory, named](int64_t place) { return named->name(*inventory, place); },
                read});
  PartReaders readers = divide(inventory, found);
  if (!readers.empty()) std::ranges::copy(found.used, std::back_inserter(readers[0].sources));
  return readers;
}

// A file for each picture.

enum class Shapes : uint8_t { none, boxes, outlines };

/// Looks at a few of the files, spread over them all.
bool hold_outlines(const Inventory& inventory, const std::vector<std::string>& files,
                   size_t most_bytes,
                   const std::function<Shapes(const std::string& text)>& shapes_in) {
  constexpr size_t enough_files = 64;
  const size_t count = std::min(files.size(), enough_files);
  std::map<Shapes, int64_t> seen;
  for (size_t i = 0; i < count; ++i)
    ++seen[shapes_in(start_of_text_file(files[i * files.size() / count], most_bytes))];
  return are_enough(inventory, seen[Shapes::outlines],
                    seen[Shapes::outlines] + seen[Shapes::boxes]);
}

struct FileForEach {
  std::string layout;
  std::vector<std::string> files;
  /// Whether a text is of this format, for a file without a picture.
  IsOfFormat is_of_format;
  /// Whether a picture without a file, among others that have one, shows only background.
  bool may_lack_file;
  std::function<Annotation(const std::string& text, const std::string& picture)> parse;
};

/// Without any members if no file has a picture.
Findings find_annotated(const SharedInventory& inventory, const FileForEach& format) {
  const auto own = std::make_shared<OwnFiles>(
      find_own_files(*inventory, format.files, format.is_of_format, format.may_lack_file));
  const auto name = [inventory, own](int64_t place) { return own->name(*inventory, place); };
  const auto read = [inventory, own, parse = format.parse,
                     may_lack_file = format.may_lack_file](int64_t place) {
    const std::optional<std::string> text = own->text(*inventory, place);
    if (!text && !may_lack_file) fail("no annotation has its name");
    return parse(text.value_or(""), inventory->picture(place));
  };
  Findings found = std::move(own->found);
  found.layout = format.layout;
  found.read = std::bind_front(read_outlined, inventory, Annotator{name, read});
  return found;
}

PartReaders find_labelme(const SharedInventory& inventory) {
  const std::vector<std::string> files = inventory->annotations({".json"});
  constexpr size_t with_a_picture_inside = 64 << 20;
  const bool takes_boxes = inventory->choices().wish == LayoutChoices::Wish::masks;
  const auto shapes_in = [&](const std::string& text) {
    if (!begins_like_labelme(text)) return Shapes::none;
    try {
      return takes_boxes || parse_labelme(text).has_outlines ? Shapes::outlines : Shapes::boxes;
    } catch (const Error&) {
      return Shapes::none;  // it is reported if the others are the data
    }
  };
  if (!hold_outlines(*inventory, files, with_a_picture_inside, shapes_in)) return {};
  const auto parse = [](const std::string& text, const std::string&) {
    const auto set = std::make_shared<const OutlinedPictures>(parse_labelme(text));
    return Annotation{{set, &set->pictures.front()}, {set, &set->classes}};
  };
  return divide(inventory, find_annotated(inventory, {"pictures with LabelMe's outlines", files,
                                                      begins_like_labelme, false, parse}));
}

PartReaders find_yolo(const SharedInventory& inventory) {
  const std::vector<std::string> files = inventory->annotations({".txt"});
  const auto shapes_in = [](const std::string& text) {
    if (has_yolo_polygon(text)) return Shapes::outlines;
    return !text.empty() && text[0] >= '0' && text[0] <= '9' ? Shapes::boxes : Shapes::none;
  };
  if (!hold_outlines(*inventory, files, 1 << 16, shapes_in)) return {};
  const YoloFiles description = describe_yolo(*inventory);
  if (description.has_keypoints) return {};
  const auto parse = [named = std::make_shared<const ClassNames>(description.classes),
                      source = description.source](const std::string& text,
                                                   const std::string& picture) {
    const auto outlined = std::make_shared<const OutlinedPicture>(
        parse_yolo(text, size_of(read_picture(picture).pixels)));
    ClassNames numbers;
    for (const Outline& outline : outlined->outlines) {
      if (outline.label == Outline::unknown) continue;
      if (!named->empty() && !named->contains(outline.label))
        fail("{} has no name for its class {}", source, outline.label);
      numbers.emplace(outline.label, std::to_string(outline.label));
    }
    return Annotation{
        outlined, named->empty() ? std::make_shared<const ClassNames>(std::move(numbers)) : named};
  };
  Findings found = find_annotated(
      inventory, {"pictures with YOLO's outlines", files, has_yolo_polygon, true, parse});
  if (!description.source.empty()) found.used.push_back(description.source);
  if (inventory->choices().yaml) follow_yolo_parts(*inventory, description, found);
  return divide(inventory, found);
}

}  // namespace

PartReaders find_outlined_pictures(const SharedInventory& inventory) {
  if (inventory->listing().files.empty()) return {};
  if (inventory->choices().yaml) return find_yolo(inventory);
  for (const auto find : {find_coco, find_labelme, find_yolo}) {
    if (PartReaders found = find(inventory); !found.empty()) return found;
  }
  return {};
}

}  // namespace convoy::detail
