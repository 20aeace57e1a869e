// Pictures with boxes: which format the annotations have, and which pictures they are about.
#include <algorithm>
#include <set>
#include <unordered_set>

#include "data/annotations/box_table.hpp"
#include "data/layouts/annotation_files.hpp"
#include "data/layouts/box_samples.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/roles.hpp"
#include "data/layouts/yolo_files.hpp"

namespace convoy::detail {
namespace {

/// What one format gives.
struct BoxFindings {
  Findings found = {};
  BoxAnnotator annotator = {};
  /// The pictures that its files are about.
  std::set<int64_t> annotated = {};
  bool has_file_for_each = false;
  /// The other files that it reads.
  std::vector<std::string> sources = {};
  Warnings warnings = {};
};

// One file for many pictures.

/// A file of all the pictures often lies beside those of the parts.
void keep_files_of_parts(const Inventory& inventory, std::vector<std::string>& paths) {
  const auto is_whole = [&](const std::string& path) {
    const NameWords name = tokens_of(stem_of(path));
    return !part_of_file(inventory, path) || (has_any(name, {"train"}) && has_any(name, {"val"}));
  };
  const auto is_for_training = [&](const std::string& path) {
    return !is_whole(path) && part_of_file(inventory, path) == Part::train;
  };
  if (std::ranges::any_of(paths, is_for_training)) std::erase_if(paths, is_whole);
}

BoxFindings boxes_of_many(const SharedInventory& inventory, std::string layout,
                          std::vector<std::string> paths,
                          const std::function<BoxedPictures(const std::string& path)>& read) {
  const auto sets = std::make_shared<std::vector<BoxedPictures>>();
  std::vector<PictureNames> files;
  BoxFindings boxed;
  keep_files_of_parts(*inventory, paths);
  for (const std::string& path : paths) {
    BoxedPictures set = read(path);
    // Such as COCO's captions, and the pictures of a test part.
    if (std::ranges::all_of(set.pictures, &std::vector<DrawnBox>::empty, &BoxedPicture::boxes) &&
        (inventory->choices().wish != LayoutChoices::Wish::boxes ||
         std::ranges::none_of(set.pictures, &std::optional<std::string>::has_value,
                              &BoxedPicture::fault)))
      continue;
    PictureNames& file = files.emplace_back(PictureNames{path, {}, set.faults, set.parts});
    for (const BoxedPicture& picture : set.pictures) file.names.push_back(picture.file);
    std::ranges::copy(set.warnings, std::back_inserter(boxed.warnings));
    sets->push_back(std::move(set));
  }
  if (files.empty()) return {};
  const auto named =
      std::make_shared<NamedPictures>(find_named_pictures(*inventory, std::move(files)));
  boxed.found = std::move(named->found);
  boxed.found.layout = std::move(layout);
  boxed.sources = boxed.found.used;
  for (const auto& [picture, entry] : named->entries) boxed.annotated.insert(picture);
  for (const int64_t picture : inventory->inputs()) {
    if (!named->entries.contains(picture))
      boxed.found.reasons.emplace(inventory->picture(picture), "no annotation names it");
  }
  boxed.annotator.name = [inventory, named](int64_t place) {
    return named->name(*inventory, place);
  };
  boxed.annotator.read = [sets, named](int64_t place) {
    const auto [file, image] = named->entry_of(place);
    return BoxAnnotation{{sets, &(*sets)[file].pictures[image]}, {sets, &(*sets)[file].classes}};
  };
  return boxed;
}

BoxFindings boxes_of_many(const SharedInventory& inventory, std::string layout,
                          std::vector<std::string> paths,
                          BoxedPictures (*parse)(std::string_view)) {
  return boxes_of_many(
      inventory, std::move(layout), std::move(paths),
      [&](const std::string& path) { return parse_file(path, inventory->choices().text, parse); });
}

BoxFindings coco_boxes(const SharedInventory& inventory) {
  return boxes_of_many(inventory, "pictures with COCO's boxes", find_coco_files(*inventory),
                       parse_coco_boxes);
}

BoxFindings cvat_boxes(const SharedInventory& inventory) {
  return boxes_of_many(inventory, "pictures with CVAT's boxes",
                       files_of_format(inventory->annotations({".xml"}), begins_like_cvat),
                       parse_cvat);
}

constexpr std::string_view createml_layout = "pictures with Create ML's boxes";

BoxFindings createml_boxes(const SharedInventory& inventory) {
  return boxes_of_many(inventory, std::string(createml_layout),
                       files_of_format(inventory->annotations({".json"}), begins_like_createml),
                       parse_createml);
}

BoxFindings table_boxes(const SharedInventory& inventory) {
  const LayoutChoices& choices = inventory->choices();
  std::vector<std::string> tables = inventory->annotations({".csv", ".tsv", ".tab"});
  if (!choices.targets)
    std::erase_if(tables,
                  [](const std::string& table) { return is_named_for_records(stem_of(table)); });
  std::optional<PictureIndex> index;
  const auto read = [&](const std::string& table) {
    return read_box_table(table, choices, [&](const std::string& name) -> Size2 {
      if (!index) index.emplace(*inventory, inventory->inputs());
      const std::optional<int64_t> place = index->find(name, table);
      try {
        return place ? read_geometry(inventory->picture(*place)).upright() : Size2{0, 0};
      } catch (const Error&) {
        return {0, 0};  // it is reported when its part is read
      }
    });
  };
  BoxFindings boxed = boxes_of_many(inventory, std::string(box_table_layout),
                                    files_of_format(tables, begins_like_box_table), read);
  boxed.annotator.target_columns = choices.columns.targets;
  return boxed;
}

// A file for each picture.

/// Those that are named as a picture is, and the others of the format. None unless one of the first
/// few that have any text is of the format.
std::vector<std::string> files_for_each(const Inventory& inventory, std::string_view suffix,
                                        IsOfFormat is_of_format) {
  constexpr size_t start = 1 << 16;
  constexpr int enough_others = 1024;
  std::vector<std::string> files = inventory.annotations({suffix});
  int others = 0;
  const auto settles_it = [&](const std::string& file) {
    const std::string text = start_of_text_file(file, start);
    return is_of_format(text) || (!trimmed(text).empty() && ++others == enough_others);
  };
  if (std::ranges::none_of(files, settles_it) || others == enough_others) return {};
  std::unordered_set<std::string_view> stems;
  for (const std::string& picture : inventory.listing().files) stems.insert(stem_of(picture));
  std::erase_if(files, [&](const std::string& file) {
    return !stems.contains(stem_of(file)) && !is_of_format(start_of_text_file(file, start));
  });
  return files;
}

/// A mask or a drawing may have the name of the picture that a file is about. Gives the pictures
/// that are not meant, and takes their files from them.
std::set<int64_t> drop_namesakes(const Inventory& inventory, OwnFiles& own) {
  std::unordered_map<std::string, PicturePlaces> pictures;
  for (const auto& [picture, file] : own.files) pictures[file].push_back(picture);
  std::set<int64_t> dropped;
  for (const auto& [file, rivals] : pictures) {
    if (rivals.size() == 1) continue;
    const auto rank = [&, home = folder_of(file)](int64_t place) {
      const std::string& picture = inventory.picture(place);
      const std::string_view folder = folder_of(picture);
      return std::tuple(
          !names_a_target(tokens_of(stem_of(picture))),
          has_kind(tokens_of(folder_of(inventory.relative(picture))), WordKind::input),
          folder == home, !names_a_target(tokens_of(folder_of(inventory.relative(picture)))));
    };
    const auto best = rank(std::ranges::max(rivals, {}, rank));
    PicturePlaces meant;
    for (const int64_t place : rivals) {
      if (rank(place) == best) meant.push_back(place);
    }
    dropped.insert(rivals.begin(), rivals.end());
    if (meant.size() == 1) {
      dropped.erase(meant[0]);
    } else {
      own.found.faults.push_back(
          {file, fmt::format("it may be about {} or {}", inventory.picture(meant[0]),
                             inventory.picture(meant[1]))});
    }
  }
  for (const int64_t picture : dropped) own.files.erase(picture);
  return dropped;
}

/// Tools save no file for a picture in which nothing is drawn. So one without a file is background
/// where it lies among others that have one, or in a folder that is named so.
void choose_backgrounds(const Inventory& inventory, OwnFiles& own,
                        const std::set<int64_t>& dropped) {
  std::set<std::string_view> folders;
  std::set<std::optional<Part>> parts;
  for (const Member& member : own.found.members) {
    if (!own.files.contains(member.picture)) continue;
    folders.insert(folder_of(inventory.picture(member.picture)));
    parts.insert(member.part);
  }
  std::vector<Member> members;
  for (Member member : own.found.members) {
    const std::string& picture = inventory.picture(member.picture);
    const std::string_view folder = folder_of(picture);
    const auto is_background = [&] {
      return !dropped.contains(member.picture) && !names_a_mask(tokens_of(stem_of(picture))) &&
             (folders.contains(folder) ||
              (parts.contains(member.part) &&
               has_any(tokens_of(folder_of(inventory.relative(picture))),
                       {"background", "backgrounds", "negative", "negatives"})));
    };
    member.has_target = own.files.contains(member.picture) || is_background();
    if (member.has_target || (member.part && !parts.contains(member.part))) {
      members.push_back(member);
    } else {
      own.found.reasons.emplace(picture, "no annotation is about it");
    }
  }
  own.found.members = std::move(members);
}

using ParseOwnFile = std::function<BoxAnnotation(std::string_view text, const std::string& file)>;

BoxFindings boxes_of_each(const SharedInventory& inventory, std::string layout,
                          const std::vector<std::string>& files, IsOfFormat is_of_format,
                          const ParseOwnFile& parse) {
  if (files.empty()) return {};
  const auto own =
      std::make_shared<OwnFiles>(find_own_files(*inventory, files, is_of_format, false));
  choose_backgrounds(*inventory, *own, drop_namesakes(*inventory, *own));
  BoxFindings boxed{.found = std::move(own->found), .has_file_for_each = true};
  for (const auto& [picture, file] : own->files) boxed.annotated.insert(picture);
  boxed.found.layout = std::move(layout);
  boxed.annotator.name = [inventory, own](int64_t place) { return own->name(*inventory, place); };
  boxed.annotator.read = [inventory, own, parse](int64_t place) {
    const std::optional<std::string> text = own->text(*inventory, place);
    return text ? parse(*text, own->name(*inventory, place)) : BoxAnnotation();
  };
  return boxed;
}

BoxFindings boxes_of_each(const SharedInventory& inventory, std::string layout,
                          std::string_view suffix, IsOfFormat is_of_format,
                          BoxedPictures (*parse)(std::string_view)) {
  return boxes_of_each(inventory, std::move(layout),
                       files_for_each(*inventory, suffix, is_of_format), is_of_format,
                       [parse](std::string_view text, const std::string&) {
                         const auto set = std::make_shared<const BoxedPictures>(parse(text));
                         if (!set->faults.empty()) throw Error(set->faults.front());
                         if (set->pictures.size() != 1)
                           fail("it is about {}", counted(std::ssize(set->pictures), "picture"));
                         return BoxAnnotation{{set, &set->pictures.front()}, {set, &set->classes}};
                       });
}

BoxFindings voc_boxes(const SharedInventory& inventory) {
  return boxes_of_each(inventory, "pictures with Pascal VOC's boxes", ".xml", begins_like_voc,
                       parse_voc);
}

BoxFindings labelme_boxes(const SharedInventory& inventory) {
  return boxes_of_each(inventory, "pictures with LabelMe's boxes", ".json", begins_like_labelme,
                       parse_labelme_boxes);
}

BoxFindings createml_boxes_of_each(const SharedInventory& inventory) {
  return boxes_of_each(inventory, std::string(createml_layout), ".json", begins_like_createml,
                       parse_createml);
}

BoxFindings yolo_boxes(const SharedInventory& inventory) {
  const std::vector<std::string> files = files_for_each(*inventory, ".txt", has_yolo_object);
  if (files.empty()) return {};
  const YoloFiles yolo = describe_yolo(*inventory);
  const auto names = std::make_shared<const YoloNames>(*inventory, yolo);
  const auto parse = [names, has_keypoints = yolo.has_keypoints](std::string_view text,
                                                                 const std::string& file) {
    const auto set = std::make_shared<BoxedPictures>(parse_yolo_boxes(text, has_keypoints));
    BoxAnnotation annotation{{set, &set->pictures.front()}, {set, &set->classes}};
    if (const BoxClasses* named = names->relabel(*set, file)) annotation.classes = {names, named};
    return annotation;
  };
  BoxFindings boxed =
      boxes_of_each(inventory, "pictures with YOLO's boxes", files, has_yolo_object, parse);
  boxed.sources = names->sources();
  std::ranges::copy(boxed.sources, std::back_inserter(boxed.found.used));
  follow_yolo_parts(*inventory, yolo, boxed.found);
  return boxed;
}

/// A picture whose boxes were saved in another format is no background.
void drop_pictures_of(const Inventory& inventory, const BoxFindings& other, BoxFindings& chosen) {
  if (!other.has_file_for_each) return;
  std::vector<std::string> dropped;
  std::erase_if(chosen.found.members, [&](const Member& member) {
    const bool is_elsewhere = member.has_target && other.annotated.contains(member.picture) &&
                              !chosen.annotated.contains(member.picture);
    if (is_elsewhere) dropped.push_back(inventory.picture(member.picture));
    return is_elsewhere;
  });
  if (dropped.empty()) return;
  chosen.warnings.push_back(fmt::format("left out {} with boxes in another format than most: {}",
                                        counted(std::ssize(dropped), "picture"),
                                        list_some(dropped)));
}

}  // namespace

PartReaders find_boxed_pictures(const SharedInventory& inventory) {
  if (inventory->listing().files.empty() || inventory->listing().skipped.empty()) return {};
  std::vector<BoxFindings> formats;
  std::exception_ptr failure;
  Warnings unread;
  for (const auto find : {coco_boxes, cvat_boxes, voc_boxes, labelme_boxes, createml_boxes_of_each,
                          createml_boxes, yolo_boxes, table_boxes}) {
    if (inventory->choices().yaml && find != yolo_boxes) continue;
    // Where each picture has a file of its own, the names within those may be stale.
    if (find == createml_boxes && !formats.empty() &&
        formats.back().found.layout == createml_layout)
      continue;
    try {
      if (BoxFindings boxed = find(inventory); !boxed.annotated.empty())
        formats.push_back(std::move(boxed));
    } catch (const Error& error) {
      if (!failure) failure = std::current_exception();
      unread.push_back(fmt::format("{}; the boxes are read from other files", error.what()));
    }
  }
  if (formats.empty() && failure) std::rethrow_exception(failure);
  if (formats.empty()) return {};
  // Data often comes with some of its boxes converted to other formats.
  BoxFindings& chosen = *std::ranges::max_element(
      formats, {}, [](const BoxFindings& boxed) { return boxed.annotated.size(); });
  for (const BoxFindings& other : formats) drop_pictures_of(*inventory, other, chosen);
  chosen.annotator.pictures.assign(chosen.annotated.begin(), chosen.annotated.end());
  chosen.found.read = std::bind_front(read_boxed, inventory, chosen.annotator);
  PartReaders readers = divide(inventory, chosen.found);
  if (readers.empty()) return readers;
  std::ranges::copy(chosen.sources, std::back_inserter(readers[0].sources));
  std::ranges::copy(chosen.warnings, std::back_inserter(readers[0].warnings));
  std::ranges::copy(unread, std::back_inserter(readers[0].warnings));
  return readers;
}

}  // namespace convoy::detail
