// Chooses among the layouts: by what the user has said, and then by what is most certain.
#include "data/layouts/finders.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "data/annotations/box_table.hpp"
#include "data/layouts/division.hpp"
#include "data/layouts/folder_doubts.hpp"
#include "data/layouts/path_pattern.hpp"
#include "data/layouts/roles.hpp"
#include "data/layouts/table_files.hpp"
#include "data/layouts/yolo_files.hpp"
#include "data/tables/table_samples.hpp"
#include "data/tables/text_file.hpp"
#include "data/video/video.hpp"

namespace convoy::detail {
namespace {

using Wish = LayoutChoices::Wish;

bool is_plain(const PartReader& reader) { return reader.layout == plain_pictures_layout; }

/// For pictures that no folder labels. A list of several columns leaves open which is meant.
PartReaders find_other_labels(const SharedInventory& inventory, const PicturePlaces& pictures) {
  if (PartReaders tables = find_listing_tables(inventory); !tables.empty()) return tables;
  LabelLists lists = find_label_lists(*inventory, std::nullopt);
  if (lists.parts.empty() || !lists.is_plain) {
    if (PartReaders named = find_labels_in_names(inventory, pictures); !named.empty()) return named;
  }
  return std::move(lists.parts);
}

/// Whether the pictures lie only in folders such as `images_part_1` and `images_part_2`.
bool has_no_class_names(const Inventory& inventory) {
  const auto may_be_a_class = [](const PictureListing::Subfolder& folder) {
    const NameWords name = tokens_of(folder.path.filename().native());
    const bool is_numbered = !name.empty() && kind_of_word(name.back()) == WordKind::number;
    return folder.begin < folder.end && !(is_numbered && (has_kind(name, WordKind::input) ||
                                                          has_kind(name, WordKind::division)));
  };
  return std::ranges::none_of(inventory.listing().subfolders, may_be_a_class);
}

/// For the pictures that are left once others are set aside.
PartReaders find_labels_among(const SharedInventory& inventory, const PicturePlaces& pictures) {
  PartReaders found =
      has_no_class_names(*inventory) ? PartReaders() : find_labels_in_folders(inventory, pictures);
  return found.empty() ? find_other_labels(inventory, pictures) : found;
}

PartReaders find_as_told(const SharedInventory& inventory) {
  const LayoutChoices& choices = inventory->choices();
  if (choices.targets) {
    PartReaders found = find_listing_tables(inventory);
    if (found.empty()) found = find_label_lists(*inventory, std::nullopt).parts;
    if (!found.empty()) return one_for_each_part(std::move(found));
    fail<UsageError>(
        "'{}' names no masks, outlines, boxes, tables or lists that go with the training "
        "pictures",
        *choices.targets);
  }
  const PicturePlaces pictures = inventory->inputs();
  if (choices.wish == Wish::any || choices.wish == Wish::rows) {
    if (PartReaders found = find_labels_among(inventory, pictures); !found.empty()) return found;
  }
  Findings plain{.layout = std::string(plain_pictures_layout),
                 .read = [inventory](const PicturePlaces& places, const ReadOptions&) {
                   return Samples{.pictures = PictureSet(inventory->listing().files).select(places),
                                  .is_as_told = true};
                 }};
  for (const int64_t place : pictures)
    plain.members.push_back({place, inventory->part_of(inventory->picture(place)), true});
  return divide(inventory, plain);
}

/// Masks and target pictures, unless the task or a table asks for labels.
PartReaders find_dense_targets(const SharedInventory& inventory) {
  const LayoutChoices& choices = inventory->choices();
  const bool is_told = choices.inputs || choices.targets;
  const auto has_table = [&] {
    return !is_told && has_table_of_targets(Folder(inventory->root()), choices);
  };
  PairedLayout pairs = find_paired_pictures(inventory);
  if (choices.wish == Wish::rows) {
    if (pairs.parts.empty() || has_table()) return {};
    PartReaders labelled = find_labels_among(inventory, pairs.inputs);
    return labelled.empty() && pairs.has_usual_names ? pairs.parts : labelled;
  }
  if (!pairs.parts.empty())
    return pairs.has_usual_names || !has_table() ? pairs.parts : PartReaders();
  if (choices.wish == Wish::pictures) return {};
  PartReaders outlined = find_outlined_pictures(inventory);
  return outlined.empty() || has_table() ? PartReaders() : outlined;
}

/// Gives the parts of plain pictures the labels that lists or their names hold.
PartReaders with_other_labels(const SharedInventory& inventory, PartReaders readers) {
  const bool is_for_training = readers[0].part.value_or(Part::train) == Part::train;
  const bool may_lack_a_table =
      readers[0].layout == table_layout ||
      (readers[0].layout == class_folders_layout && has_no_class_names(*inventory));
  if (PartReaders tables = may_lack_a_table ? find_listing_tables(inventory) : PartReaders();
      !tables.empty())
    return tables;
  if (!is_plain(readers[0]) || !is_for_training) {
    for (PartReader& reader : readers) {
      if (!is_plain(reader) || !reader.part) continue;
      if (PartReaders lists = find_label_lists(*inventory, reader.part).parts; !lists.empty())
        reader = std::move(lists[0]);
    }
    return readers;
  }
  PartReaders labelled = find_other_labels(inventory, inventory->inputs());
  if (labelled.empty() || labelled[0].part.value_or(Part::train) != Part::train) return readers;
  if (!labelled[0].part) return labelled;
  for (PartReader& reader : readers) {
    if (reader.part.value_or(Part::train) != Part::train &&
        std::ranges::count(labelled, reader.part, &PartReader::part) == 0)
      labelled.push_back(std::move(reader));
  }
  return labelled;
}

/// Whether the training part has targets to learn, about which nothing raises a doubt.
bool has_plain_targets(const PartReaders& readers, const Path& path, const LayoutChoices& choices) {
  if (readers.empty()) return false;
  Samples samples =
      readers[0].read({.columns = choices.columns, .skip_bad = true, .text = choices.text});
  std::ranges::copy(readers[0].passed_over, std::back_inserter(samples.skipped));
  const bool has_targets = samples.labels.names.size() > 1 || !samples.numbers.empty() ||
                           !samples.tags.empty() || !samples.paired.empty();
  return has_targets && !samples.doubt && !doubt_about_folders(samples, path);
}

/// Whether one table gives both, and has several rows for a picture. Its classes are then those of
/// the boxes.
bool labels_are_of_boxes(const PartReader& boxed, const PartReader& labelled,
                         const LayoutChoices& choices) {
  if (!labelled.layout.starts_with(table_layout) || !boxed.layout.starts_with(box_table_layout))
    return false;
  const Samples samples =
      boxed.read({.columns = choices.columns, .skip_bad = true, .text = choices.text});
  return std::ranges::any_of(samples.boxes.sets,
                             [](const auto& boxes) { return boxes.size() > 1; });
}

/// Boxes are the targets if the task asks for them, or if the data plainly has no others. Some data
/// for classifying comes with a box around each picture's subject.
PartReaders boxes_or_others(const Path& path, const LayoutChoices& choices,
                            const std::function<PartReaders()>& find_boxes,
                            const std::function<PartReaders()>& find_others) {
  if (choices.wish != Wish::any && choices.wish != Wish::boxes) return find_others();
  PartReaders boxed;
  std::exception_ptr failure;
  try {
    boxed = find_boxes();
  } catch (const Error&) {
    failure = std::current_exception();
  }
  if (boxed.empty() && !failure) return find_others();
  try {
    PartReaders others = choices.wish == Wish::any && !choices.yaml ? find_others() : PartReaders();
    if (has_plain_targets(others, path, choices)) {
      if (failure) return others;
      if (labels_are_of_boxes(boxed[0], others[0], choices)) return boxed;
      others[0].warnings.emplace_back("the data has boxes too, which --task detect would learn");
      return others;
    }
  } catch (const Error&) {
    if (!failure) return boxed;
  }
  if (failure) std::rethrow_exception(failure);
  return boxed;
}

/// The layouts in which folders, names, lists or tables give the targets, if anything does.
PartReaders find_labelled(const SharedInventory& inventory) {
  const LayoutChoices& choices = inventory->choices();
  if (choices.inputs || choices.targets) return find_as_told(inventory);
  PartReaders readers = find_nested(Folder(inventory->root()), choices.text);
  if (readers.empty() || (choices.wish != Wish::any && choices.wish != Wish::rows)) return readers;
  return with_other_labels(inventory, std::move(readers));
}

PartReaders find_layout(const SharedInventory& inventory) {
  const Path& path = inventory->root();
  const LayoutChoices& choices = inventory->choices();
  if (PartReaders found = choices.label ? PartReaders() : find_good_pictures(inventory);
      !found.empty())
    return found;
  if (choices.label) {
    PartReaders found = find_labels_by_expression(inventory, *choices.label);
    if (!found.empty()) return found;
    if (!choices.may_not_fit)
      fail<UsageError>("--label '{}' finds nothing in the paths of the pictures in {}",
                       *choices.label, path.string());
  }
  if (choices.wish != Wish::boxes) {
    if (PartReaders found = find_dense_targets(inventory); !found.empty()) return found;
  }
  return boxes_or_others(path, choices, std::bind_front(find_boxed_pictures, inventory),
                         std::bind_front(find_labelled, inventory));
}

PartReaders find_in_data_folder(const Path& path, const LayoutChoices& choices) {
  const auto inventory = std::make_shared<const Inventory>(path, choices);
  PartReaders readers = divide_by_column(find_layout(inventory), choices);
  // One picture alone is no data set, but a folder's thumbnail.
  const bool has_only_thumbnail = inventory->listing().files.size() == 1 &&
                                  !videos_in(inventory->listing()).empty() && !readers.empty() &&
                                  is_plain(readers[0]);
  if (readers.empty() || has_only_thumbnail) return find_videos(*inventory);
  if (choices.is_for_format_1) {
    std::erase_if(readers, [](const PartReader& reader) {
      return reader.part == Part::val && stands_in_for_val(reader.sources.back());
    });
    return readers;
  }
  const bool may_have_parts =
      readers.size() == 1 && !readers[0].part && choices.wish != Wish::pictures &&
      (readers[0].layout == class_folders_layout || readers[0].layout == picture_list_layout);
  return may_have_parts ? divide_whole(inventory, readers[0]) : readers;
}

/// A list or an annotation stands for its folder, with itself as the targets.
PartReaders find_by_annotation(const Path& file, LayoutChoices choices) {
  choices.targets = literal_pattern(file.filename().native());
  choices.may_not_fit = false;
  PartReaders readers =
      find_in_data_folder(file.has_parent_path() ? file.parent_path() : ".", choices);
  if (readers.size() == 1) readers[0].part.reset();
  return readers;
}

PartReaders find_by_yaml(const Path& file, LayoutChoices choices) {
  const Path root = root_described_by(file, choices.text);
  choices.yaml = file.has_parent_path() ? file : "." / file;
  return find_in_data_folder(root, choices);
}

/// Nothing unless it is a table of boxes, whose pictures lie below its folder.
PartReaders find_boxes_in_table(const Path& file, LayoutChoices choices) {
  if (!is_named_like_a_table(file) || !begins_like_box_table(start_of_text_file(file, 1 << 16)))
    return {};
  choices.targets = literal_pattern(file.filename().native());
  PartReaders readers = find_boxed_pictures(std::make_shared<const Inventory>(
      file.has_parent_path() ? file.parent_path() : ".", choices));
  // Those are pictures that merely lie nearby.
  std::erase_if(readers, is_plain);
  if (readers.size() == 1) readers[0].part.reset();
  return readers;
}

/// Without its pictures, a table of boxes would pass for one of numbers.
void refuse_boxes_without_pictures(const Path& file, const PartReader& rows,
                                   const LayoutChoices& choices) {
  const bool may_mean_boxes =
      choices.wish == Wish::boxes ||
      (choices.wish == Wish::any && choices.columns.targets.empty() && !choices.is_for_format_1);
  if (!may_mean_boxes || !is_named_like_a_table(file) ||
      !begins_like_box_table(start_of_text_file(file, 1 << 16)))
    return;
  BoxedPictures set;
  try {
    set = read_box_table(file, choices, [](const std::string&) { return Size2{0, 0}; });
  } catch (const Error&) {
    return;  // the search for boxes reports it, if they are what is meant
  }
  // With a row for each picture, it may well be meant as that.
  const auto has_several = [](const BoxedPicture& picture) { return picture.boxes.size() > 1; };
  if (choices.wish == Wish::any && std::ranges::none_of(set.pictures, has_several)) return;
  if (set.pictures.empty() || !is_named_like_a_picture(set.pictures[0].file) ||
      !rows.read({.targets = TargetKind::none, .skip_bad = true, .text = choices.text})
           .pictures.empty())
    return;
  fail<UsageError>(
      "{} lists boxes, but its pictures, such as {}, are not below its folder; move it, or name "
      "their folder with --inputs. To learn one of its columns, give --target",
      file.string(), excerpt(set.pictures[0].file));
}

}  // namespace

PartReaders find_parts(const Path& path, const LayoutChoices& choices) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
    return find_in_data_folder(path, choices);
  require_readable(path);
  if (is_named_like_a_video(path)) return find_video(path);
  if (has_suffix(path, ".yaml") || has_suffix(path, ".yml")) return find_by_yaml(path, choices);
  if (has_suffix(path, ".xml") || has_suffix(path, ".txt") || has_suffix(path, ".lst") ||
      has_suffix(path, ".json") || has_suffix(path, ".jsonl") ||
      (choices.inputs && !choices.may_not_fit && is_named_like_a_table(path)))
    return find_by_annotation(path, choices);
  if ((choices.inputs || choices.targets || choices.label) && !choices.may_not_fit)
    fail<UsageError>(
        "--inputs, --targets and --label are for a folder, and {} is a file; --target names a "
        "column",
        path.string());
  return boxes_or_others(
      path, choices, [&] { return find_boxes_in_table(path, choices); },
      [&] {
        PartReaders readers = divide_by_column(find_in_file(path), choices);
        if (!readers.empty()) refuse_boxes_without_pictures(path, readers[0], choices);
        return readers;
      });
}

}  // namespace convoy::detail
