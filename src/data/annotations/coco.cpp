// COCO's JSON: lists of images, annotations and categories, in any order, which refer to each other
// by id.
#include <unordered_map>

#include "base/errors.hpp"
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

struct CocoObject {
  std::string id, image, category;
  Outline outline = {};
  /// What its runs are for.
  std::vector<double> size = {};
  bool is_only_a_box = false;
  std::string fault = {};

  void read_shape(const json& entry) {
    static const json none;
    const json& shape = entry.contains("segmentation") ? entry["segmentation"] : none;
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

class CocoReader {
 public:
  void add(const std::string& list, const json& entry) {
    const int64_t number = ++counts_[list];
    try {
      if (list == "images") add_image(entry);
      if (list == "categories") add_category(entry);
      if (list == "annotations") add_object(entry, number);
    } catch (const Error& error) {
      set_.faults.push_back(fmt::format("entry {} of its {}: {}", number, list, error.what()));
    }
  }

  OutlinedPictures finish() && {
    for (CocoObject& object : objects_) attach(std::move(object));
    for (OutlinedPicture& picture : set_.pictures) picture.put_small_objects_last();
    return std::move(set_);
  }

 private:
  void add_image(const json& entry) {
    const bool has_name = entry.contains("file_name") || !entry.contains("coco_url");
    OutlinedPicture picture{text_at(entry, has_name ? "file_name" : "coco_url"),
                            {side_at(entry, "height"), side_at(entry, "width")}};
    const auto [first, is_new] = images_.emplace(text_at(entry, "id"), set_.pictures.size());
    if (!is_new) {
      picture.fault = set_.pictures[first->second].fault =
          fmt::format("two images have the id {}", first->first);
    }
    set_.pictures.push_back(std::move(picture));
  }

  void add_category(const json& entry) {
    const std::string name = name_at(entry, "name");
    const auto [first, is_new] = categories_.emplace(text_at(entry, "id"), std::ssize(categories_));
    if (!is_new && set_.classes[first->second] != name)
      fail("an earlier one has the id {} too", first->first);
    set_.classes[first->second] = name;
  }

  void add_object(const json& entry, int64_t number) {
    CocoObject object{entry.contains("id") ? text_at(entry, "id") : std::to_string(number),
                      text_at(entry, "image_id"), ""};
    try {
      object.category = text_at(entry, "category_id");
      set_.has_outlines =
          set_.has_outlines || (entry.contains("segmentation") && !entry["segmentation"].empty());
      object.read_shape(entry);
    } catch (const Error& error) {
      object.fault = error.what();
    }
    objects_.push_back(std::move(object));
  }

  void attach(CocoObject object) {
    const auto image = images_.find(object.image);
    if (image == images_.end()) {
      set_.faults.push_back(
          fmt::format("annotation {}: no image has the id {}", object.id, object.image));
      return;
    }
    OutlinedPicture& picture = set_.pictures[image->second];
    const auto category = categories_.find(object.category);
    if (object.fault.empty() && category == categories_.end())
      object.fault = fmt::format("no category has the id {}", object.category);
    if (!object.size.empty() && picture.size[0] > 0 &&
        !std::ranges::equal(object.size, picture.size)) {
      object.fault = fmt::format("its runs are for a picture of {}, and the image is {}",
                                 fmt::join(object.size, "x"), fmt::join(picture.size, "x"));
    }
    if (!object.fault.empty()) {
      if (!picture.fault) picture.fault = fmt::format("annotation {}: {}", object.id, object.fault);
      return;
    }
    if (!object.is_only_a_box) object.outline.label = category->second;
    picture.outlines.push_back(std::move(object.outline));
  }

  OutlinedPictures set_;
  std::map<std::string, int64_t> counts_;
  std::unordered_map<std::string, size_t> images_;
  std::unordered_map<std::string, int64_t> categories_;
  std::vector<CocoObject> objects_;
};

}  // namespace

bool begins_like_coco(std::string_view text) {
  const auto has = [&](std::string_view key) { return text.find(key) != std::string_view::npos; };
  return (has(R"("images")") && (has(R"("file_name")") || has(R"("coco_url")"))) ||
         (has(R"("annotations")") && has(R"("image_id")")) ||
         (has(R"("categories")") && has(R"("supercategory")"));
}

OutlinedPictures parse_coco(std::string_view text) {
  CocoReader reader;
  for_each_json_entry(text, std::bind_front(&CocoReader::add, &reader));
  return std::move(reader).finish();
}

}  // namespace convoy::detail
