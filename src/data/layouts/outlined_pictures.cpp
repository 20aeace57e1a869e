// Pictures whose masks are drawn from the outlines in COCO's, LabelMe's or YOLO's files.
#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/annotations/drawn_masks.hpp"
#include "data/layouts/division.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/pairing.hpp"
#include "data/layouts/roles.hpp"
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

template <class Parse>
auto parse_file(const std::string& file, const TextChoices& choices, const Parse& parse) {
  const std::string text = read_text_file(file, choices.encoding);
  try {
    return parse(text);
  } catch (const Error& error) {
    fail("cannot use {}: {}", file, error.what());
  }
}

/// Outlines among boxes are the data's purpose if they are the rule, or if masks are asked for.
bool are_enough(const Inventory& inventory, int64_t outlined, int64_t all) {
  return outlined > 0 &&
         (2 * outlined >= all || inventory.choices().wish == LayoutChoices::Wish::masks);
}

// One file for many pictures.

struct CocoFile {
  std::string path;
  std::shared_ptr<const OutlinedPictures> contents;
};

std::vector<CocoFile> read_coco_files(const Inventory& inventory) {
  constexpr size_t most_files = 256, start = 1 << 20;
  std::vector<std::string> paths = inventory.annotations({".json"});
  if (paths.size() > most_files) return {};  // each is about one picture
  const auto name_has = [](std::initializer_list<std::string_view> words) {
    return [=](const std::string& path) { return has_any(tokens_of(stem_of(path)), words); };
  };
  // The same objects come with their points too, and beside the stuff around them.
  if (std::ranges::any_of(paths, name_has({"instances"})))
    std::erase_if(paths, name_has({"keypoints", "stuff", "captions", "panoptic", "densepose"}));
  std::vector<CocoFile> files;
  for (const std::string& path : paths) {
    if (!begins_like_coco(start_of_text_file(path, start))) continue;
    auto contents =
        std::make_shared<OutlinedPictures>(parse_file(path, inventory.choices().text, parse_coco));
    int64_t objects = 0, boxes = 0;
    for (const OutlinedPicture& picture : contents->pictures) {
      objects += std::ssize(picture.outlines);
      boxes += std::ranges::count(picture.outlines, Outline::unknown, &Outline::label);
    }
    if (contents->has_outlines &&
        are_enough(inventory, std::max<int64_t>(objects - boxes, 1), objects))
      files.push_back({path, std::move(contents)});
  }
  return files;
}

/// For each picture, its file and its place among that one's images.
using CocoEntries = std::map<int64_t, std::pair<const CocoFile*, size_t>>;

void add_coco_file(const Inventory& inventory, const PictureIndex& index, const CocoFile& file,
                   CocoEntries& entries, Findings& found) {
  const std::vector<OutlinedPicture>& images = file.contents->pictures;
  std::vector<std::optional<int64_t>> pictures;
  pictures.reserve(images.size());
  for (const OutlinedPicture& image : images) pictures.push_back(index.find(image.file, file.path));
  if (std::ranges::count(pictures, std::optional<int64_t>()) == std::ssize(images)) {
    found.reasons[file.path] = "none of its pictures is here";
    return;
  }
  found.used.push_back(file.path);
  for (const std::string& fault : file.contents->faults) found.faults.push_back({file.path, fault});
  const std::optional<Part> named = part_of_file(inventory, file.path);
  for (size_t i = 0; i < images.size(); ++i) {
    const std::optional<int64_t> place = pictures[i];
    if (!place) {
      found.faults.push_back(
          {file.path, fmt::format("no one picture is called {}", excerpt(images[i].file))});
      continue;
    }
    const std::string& picture = inventory.picture(*place);
    const std::optional<Part> part = named ? named : inventory.part_of(picture);
    const auto [entry, is_new] = entries.try_emplace(*place, &file, i);
    const std::string& other = entry->second.first->path;
    if (!is_new && other == file.path) {
      found.faults.push_back({other, fmt::format("two of its images are {}", picture)});
      continue;
    }
    if (!is_new &&
        part_of_file(inventory, other).value_or(Part::train) == named.value_or(Part::train))
      fail<UsageError>("both {} and {} outline {}; choose with --targets", other, file.path,
                       picture);
    found.members.push_back({*place, part, true});
  }
}

PartReaders find_coco(const SharedInventory& inventory) {
  const auto files = std::make_shared<const std::vector<CocoFile>>(read_coco_files(*inventory));
  if (files->empty()) return {};
  const PicturePlaces inputs = inventory->inputs();
  const PictureIndex index(*inventory, inputs);
  Findings found{.layout = "pictures with COCO's outlines"};
  const auto entries = std::make_shared<CocoEntries>();
  for (const CocoFile& file : *files) add_coco_file(*inventory, index, file, *entries, found);
  std::set<std::optional<Part>> parts;
  for (const Member& member : found.members) parts.insert(member.part);
  if (found.members.empty()) {
    fail("the pictures that {} outlines are not in {}; name their folder with --inputs",
         files->front().path, inventory->root().string());
  }
  // Whoever has fetched one part alone means to learn from it.
  if (parts.size() == 1) {
    for (Member& member : found.members) member.part.reset();
  }
  for (const int64_t picture : inputs) {
    const std::optional<Part> part = inventory->part_of(inventory->picture(picture));
    if (part.value_or(Part::train) != Part::train && !parts.contains(part) &&
        !entries->contains(picture))
      found.members.push_back({picture, part, false});
  }
  std::ranges::stable_sort(found.members, {}, &Member::picture);
  const auto name = [inventory, files, entries](int64_t picture) {
    const auto entry = entries->find(picture);
    if (entry == entries->end()) return inventory->picture(picture);
    const auto [file, image] = entry->second;
    return fmt::format("{}[{}]", file->path, file->contents->pictures[image].file);
  };
  const auto read = [files, entries](int64_t picture) {
    if (!entries->contains(picture)) fail("no annotation names it");
    const auto [file, image] = entries->at(picture);
    return Annotation{{file->contents, &file->contents->pictures[image]},
                      {file->contents, &file->contents->classes}};
  };
  found.read = std::bind_front(read_outlined, inventory, Annotator{name, read});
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
  bool (*is_of_format)(std::string_view);
  /// Whether a picture without a file, among others that have one, shows only background.
  bool may_lack_file;
  std::function<Annotation(const std::string& text, const std::string& picture)> parse;
};

PartReaders divide_annotated(const SharedInventory& inventory, const FileForEach& format,
                             std::vector<std::string> used) {
  const PicturePlaces inputs = inventory->inputs();
  std::vector<std::string> pictures;
  for (const int64_t place : inputs) pictures.push_back(inventory->picture(place));
  const auto own_files = std::make_shared<std::multimap<int64_t, std::string>>();
  std::set<std::string_view> folders;
  std::vector<bool> are_used(format.files.size());
  Findings found{.layout = format.layout, .used = std::move(used)};
  for (const Match& match : match_files(*inventory, pictures, format.files)) {
    const auto [picture, file] = match.files;
    own_files->emplace(inputs[picture], format.files[file]);
    folders.insert(folder_of(pictures[picture]));
    found.used.push_back(format.files[file]);
    are_used[file] = true;
  }
  if (own_files->empty()) return {};
  for (size_t i = 0; i < format.files.size(); ++i) {
    if (!are_used[i] && format.is_of_format(start_of_text_file(format.files[i], 1 << 16)))
      found.faults.push_back({format.files[i], "no picture has its name"});
  }
  for (const int64_t place : inputs) {
    const std::string& picture = inventory->picture(place);
    const auto own = own_files->find(place);
    std::optional<Part> part = inventory->part_of(picture);
    if (!part && own != own_files->end()) part = inventory->part_of(own->second);
    found.members.push_back({place, part,
                             own != own_files->end() ||
                                 (format.may_lack_file && folders.contains(folder_of(picture)))});
  }
  const auto name = [inventory, own_files](int64_t place) {
    const auto own = own_files->find(place);
    return own == own_files->end() ? inventory->picture(place) : own->second;
  };
  const auto read = [inventory, own_files, parse = format.parse,
                     may_lack_file = format.may_lack_file](int64_t place) {
    const auto [first, end] = own_files->equal_range(place);
    if (first == end && !may_lack_file) fail("no annotation has its name");
    if (std::distance(first, end) > 1)
      fail("{} is about the same picture; choose with --targets", std::next(first)->second);
    return parse(
        first == end ? "" : read_text_file(first->second, inventory->choices().text.encoding),
        inventory->picture(place));
  };
  found.read = std::bind_front(read_outlined, inventory, Annotator{name, read});
  return divide(inventory, found);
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
  return divide_annotated(
      inventory, {"pictures with LabelMe's outlines", files, begins_like_labelme, false, parse},
      {});
}

/// Adds the file that it is read from to `used`.
YoloDescription describe_yolo(const Inventory& inventory, std::vector<std::string>& used) {
  const TextChoices& text = inventory.choices().text;
  for (const std::string& file : inventory.files({".yaml", ".yml"})) {
    if (start_of_text_file(file, 1 << 20).find("names") == std::string::npos) continue;
    YoloDescription description = parse_file(file, text, parse_yolo_description);
    if (description.classes.empty()) continue;
    used.push_back(file);
    return description;
  }
  YoloDescription description;
  if (const std::vector<std::string> lists = inventory.files({".names", "classes.txt"});
      !lists.empty()) {
    used.push_back(lists.front());
    for (const std::string& name : read_names(lists.front(), text.encoding))
      description.classes.emplace(description.classes.size(), name);
  }
  return description;
}

PartReaders find_yolo(const SharedInventory& inventory) {
  const std::vector<std::string> files = inventory->annotations({".txt"});
  const auto shapes_in = [](const std::string& text) {
    if (has_yolo_polygon(text)) return Shapes::outlines;
    return !text.empty() && text[0] >= '0' && text[0] <= '9' ? Shapes::boxes : Shapes::none;
  };
  if (!hold_outlines(*inventory, files, 1 << 16, shapes_in)) return {};
  std::vector<std::string> used;
  const YoloDescription description = describe_yolo(*inventory, used);
  if (description.has_keypoints) return {};
  const auto parse = [named = std::make_shared<const ClassNames>(description.classes),
                      source = used](const std::string& text, const std::string& picture) {
    const auto outlined = std::make_shared<const OutlinedPicture>(
        parse_yolo(text, size_of(read_picture(picture).pixels)));
    ClassNames numbers;
    for (const Outline& outline : outlined->outlines) {
      if (outline.label == Outline::unknown) continue;
      if (!named->empty() && !named->contains(outline.label))
        fail("{} has no name for its class {}", source.front(), outline.label);
      numbers.emplace(outline.label, std::to_string(outline.label));
    }
    return Annotation{
        outlined, named->empty() ? std::make_shared<const ClassNames>(std::move(numbers)) : named};
  };
  return divide_annotated(
      inventory, {"pictures with YOLO's outlines", files, has_yolo_polygon, true, parse}, used);
}

}  // namespace

PartReaders find_outlined_pictures(const SharedInventory& inventory) {
  if (inventory->listing().files.empty()) return {};
  for (const auto find : {find_coco, find_labelme, find_yolo}) {
    if (PartReaders found = find(inventory); !found.empty()) return found;
  }
  return {};
}

}  // namespace convoy::detail
