// COCO's JSON: lists of images, annotations and categories, in any order, which refer to each other
// by id.
#include <unordered_map>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/annotations/formats.hpp"
#include "data/annotations/json_entries.hpp"

namespace convoy::detail {
namespace {

using nlohmann::json;

uint32_t run_length(double length) {
  if (!(length >= 0 && length <= UINT32_MAX)) fail("it has a run of {} pixels", length);
  return static_cast<uint32_t>(length);
}

/// Each letter from '0' on holds five bits of a signed number, lowest first, and a sixth that says
/// whether more follow. From the fourth on, a number is the change from the run before the last.
std::vector<uint32_t> unpack_runs(std::string_view letters) {
  constexpr int bits = 5, most_bits = 35, goes_on = 1 << bits, sign = goes_on / 2;
  std::vector<uint32_t> runs;
  int64_t number = 0;
  int shift = 0;
  for (const char letter : letters) {
    const int64_t code = letter - '0';
    if (code < 0 || code >= int64_t{2} * goes_on || shift >= most_bits)
      fail("its 'counts' are damaged");
    number += (code % goes_on) << shift;
    shift += bits;
    if (code >= goes_on) continue;
    if (code >= sign) number -= int64_t{1} << shift;
    if (runs.size() > 2) number += runs[runs.size() - 2];
    runs.push_back(run_length(static_cast<double>(std::exchange(number, 0))));
    shift = 0;
  }
  if (shift > 0) fail("its 'counts' are cut short");
  return runs;
}

struct CocoOutline {
  using Picture = OutlinedPicture;

  Outline outline = {};
  /// What its runs are for.
  std::vector<double> size = {};
  bool has_segmentation = false;
  bool is_only_a_box = false;

  void read(const json& entry) {
    static const json none;
    const json& shape = entry.contains("segmentation") ? entry["segmentation"] : none;
    has_segmentation = !shape.empty();
    if (shape.is_object()) {
      read_runs(shape);
    } else if (shape.is_array() && !shape.empty() && shape[0].is_number()) {
      add_polygon(shape);
    } else {
      for (const json& polygon : shape) add_polygon(polygon);
    }
    is_only_a_box = outline.polygons.empty() && outline.runs.empty();
    if (!is_only_a_box) return;
    const std::vector<double> box = numbers_in(member_of(entry, "bbox"), "bbox");
    if (box.size() != 4)
      fail("it has no outline, and its 'bbox' has {}", counted(std::ssize(box), "number"));
    outline.polygons = {rectangle(box[0], box[1], box[0] + box[2], box[1] + box[3])};
  }

  void add_to(Picture& picture, int32_t label, const std::string& /*entry*/) && {
    if (!size.empty() && picture.size[0] > 0 && !std::ranges::equal(size, picture.size)) {
      fail("its runs are for a picture of {}, and the image is {}", fmt::join(size, "x"),
           fmt::join(picture.size, "x"));
    }
    if (!is_only_a_box) outline.label = label;
    picture.outlines.push_back(std::move(outline));
  }

 private:
  void add_polygon(const json& coordinates) {
    constexpr size_t triangle = 6;
    Polygon polygon = polygon_through(numbers_in(coordinates, "segmentation"));
    if (polygon.size() >= triangle) outline.polygons.push_back(std::move(polygon));
  }

  void read_runs(const json& shape) {
    size = numbers_in(member_of(shape, "size"), "size");
    const json& counts = member_of(shape, "counts");
    if (counts.is_string()) {
      outline.runs = unpack_runs(counts.get_ref<const std::string&>());
      return;
    }
    for (const double length : numbers_in(counts, "counts"))
      outline.runs.push_back(run_length(length));
  }
};

struct CocoBox {
  using Picture = BoxedPicture;

  Corners box = {};
  LabelledBox::Kind kind = LabelledBox::Kind::plain;

  void read(const json& entry) {
    const auto is_set = [&](const char* key) {
      const auto flag = entry.find(key);
      return flag != entry.end() && (*flag == 1 || *flag == true || *flag == "1");
    };
    if (is_set("ignore")) kind = LabelledBox::Kind::difficult;
    if (is_set("iscrowd")) kind = LabelledBox::Kind::crowd;
    const auto shape = entry.find("segmentation");
    const bool has_polygons = shape != entry.end() && shape->is_array() && !shape->empty();
    if (has_polygons && (!entry.contains("bbox") || entry["bbox"].empty())) {
      box = box_around(numbers_in(*shape, "segmentation"));
      return;
    }
    const std::vector<double> at = numbers_in(member_of(entry, "bbox"), "bbox");
    if (at.size() != 4) fail("its 'bbox' has {}", counted(std::ssize(at), "number"));
    box = {at[0], at[1], at[0] + at[2], at[1] + at[3]};
    // CVAT gives a rotated box as it was before the rotation.
    if (const auto more = entry.find("attributes");
        !has_polygons && more != entry.end() && more->contains("rotation"))
      box = box_around_rotated(box, number_at(*more, "rotation"));
  }

  void add_to(Picture& picture, int32_t label, const std::string& entry) && {
    picture.boxes.push_back({box, label, kind, entry});
  }
};

struct CocoCategory {
  std::string id, name, parent;
  bool is_used = false;
};

/// `Shape` reads what is wanted of an annotation, and adds it to its picture.
template <class Shape>
class CocoFileReader {
 public:
  struct Object {
    std::string id, image, category;
    Shape shape = {};
    std::string fault = {};
  };

  explicit CocoFileReader(std::string_view text) {
    for_each_json_entry(text, std::bind_front(&CocoFileReader::add, this));
  }

  /// Moves the objects into their pictures. A label is a place among the categories.
  void attach_objects() {
    for (Object& object : objects) attach(std::move(object));
  }

  std::vector<typename Shape::Picture> pictures;
  std::vector<CocoCategory> categories;
  std::vector<Object> objects;
  std::vector<std::string> faults;

 private:
  void add(const std::string& list, const json& entry) {
    const int64_t number = ++counts_[list];
    try {
      if (list == "images") add_image(entry);
      if (list == "categories") add_category(entry);
      if (list == "annotations") add_object(entry, number);
    } catch (const Error& error) {
      faults.push_back(fmt::format("entry {} of its {}: {}", number, list, error.what()));
      if (list == "categories") lost_category_ = "; see " + faults.back();
    }
  }

  void add_image(const json& entry) {
    const bool has_name = entry.contains("file_name") || !entry.contains("coco_url");
    typename Shape::Picture picture{text_at(entry, has_name ? "file_name" : "coco_url"),
                                    {side_at(entry, "height"), side_at(entry, "width")}};
    const auto [first, is_new] = images_.emplace(text_at(entry, "id"), pictures.size());
    if (!is_new) {
      picture.fault = pictures[first->second].fault =
          fmt::format("two images have the id {}", first->first);
    }
    pictures.push_back(std::move(picture));
  }

  void add_category(const json& entry) {
    const std::string name = name_at(entry, "name");
    const auto [first, is_new] = labels_.emplace(text_at(entry, "id"), categories.size());
    if (!is_new && categories[first->second].name != name)
      fail("an earlier one has the id {} too", first->first);
    const auto parent = entry.find("supercategory");
    const bool has_parent = parent != entry.end() && parent->is_string();
    if (is_new)
      categories.push_back({first->first, name, has_parent ? text_at(entry, "supercategory") : ""});
  }

  void add_object(const json& entry, int64_t number) {
    Object object{entry.contains("id") ? text_at(entry, "id") : std::to_string(number),
                  text_at(entry, "image_id"), ""};
    try {
      object.category = text_at(entry, "category_id");
      object.shape.read(entry);
    } catch (const Error& error) {
      object.fault = error.what();
    }
    objects.push_back(std::move(object));
  }

  void attach(Object object) {
    const std::string entry = "annotation " + object.id;
    const auto image = images_.find(object.image);
    if (image == images_.end()) {
      faults.push_back(fmt::format("{}: no image has the id {}", entry, object.image));
      return;
    }
    typename Shape::Picture& picture = pictures[image->second];
    try {
      if (!object.fault.empty()) throw Error(object.fault);
      const auto label = labels_.find(object.category);
      if (label == labels_.end())
        fail("no category has the id {}{}", object.category, lost_category_);
      categories[label->second].is_used = true;
      std::move(object.shape).add_to(picture, static_cast<int32_t>(label->second), entry);
    } catch (const Error& error) {
      if (!picture.fault) picture.fault = fmt::format("{}: {}", entry, error.what());
    }
  }

  std::map<std::string, int64_t> counts_;
  std::unordered_map<std::string, size_t> images_, labels_;
  /// The end of a message, if a category could not be read.
  std::string lost_category_;
};

/// Roboflow's first category only groups the others, and some files keep one for the background.
bool is_a_class(const CocoCategory& category, const std::vector<CocoCategory>& all) {
  if (category.is_used) return true;
  const bool is_a_group = category.parent == "none" &&
                          std::ranges::count(all, category.name, &CocoCategory::parent) > 0;
  return !is_a_group && words_of(category.name) != NameWords{"background"};
}

}  // namespace

bool begins_like_coco(std::string_view text) {
  const auto has = [&](std::string_view key) { return text.find(key) != std::string_view::npos; };
  return (has(R"("images")") && (has(R"("file_name")") || has(R"("coco_url")"))) ||
         (has(R"("annotations")") && has(R"("image_id")")) ||
         (has(R"("categories")") && has(R"("supercategory")"));
}

bool may_have_coco_outlines(std::string_view text) {
  constexpr std::string_view key = R"("segmentation")";
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at)) {
    at = text.find_first_not_of(": \t\r\n", at + key.size());
    if (at == std::string_view::npos) break;
    const size_t next = text.find_first_not_of(" \t\r\n", at + 1);
    const bool is_empty = text[at] == '[' && next != std::string_view::npos && text[next] == ']';
    if (!is_empty && text[at] != 'n') return true;
  }
  return false;
}

OutlinedPictures parse_coco(std::string_view text) {
  CocoFileReader<CocoOutline> file(text);
  const bool has_outlines = std::ranges::any_of(
      file.objects, [](const auto& object) { return object.shape.has_segmentation; });
  file.attach_objects();
  OutlinedPictures set{{}, std::move(file.pictures), std::move(file.faults), has_outlines};
  for (const CocoCategory& category : file.categories)
    set.classes.emplace(set.classes.size(), category.name);
  for (OutlinedPicture& picture : set.pictures) picture.put_small_objects_last();
  return set;
}

BoxedPictures parse_coco_boxes(std::string_view text) {
  CocoFileReader<CocoBox> file(text);
  file.attach_objects();
  BoxedPictures set{{.are_declared = true}, std::move(file.pictures), std::move(file.faults)};
  std::vector<int32_t> labels;
  for (const CocoCategory& category : file.categories) {
    labels.push_back(static_cast<int32_t>(set.classes.names.size()));
    if (!is_a_class(category, file.categories)) continue;
    set.classes.names.push_back(category.name);
    if (const auto id = number_in<int64_t>(category.id)) set.classes.ids.push_back(*id);
  }
  if (set.classes.ids.size() != set.classes.names.size()) set.classes.ids.clear();
  for (BoxedPicture& picture : set.pictures) {
    for (DrawnBox& box : picture.boxes) box.label = labels[box.label];
  }
  return set;
}

}  // namespace convoy::detail
