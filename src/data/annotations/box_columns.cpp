#include "data/annotations/box_columns.hpp"

#include <algorithm>

#include "data/pictures/picture.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/column_names.hpp"

namespace convoy::detail {
namespace {

using Keys = std::initializer_list<std::string_view>;
using KeyPairs = std::initializer_list<std::array<std::string_view, 2>>;

/// Gives each column once, so that a box's `width` is not also the picture's.
class BoxHeader {
 public:
  explicit BoxHeader(const std::vector<std::string_view>& names) {
    for (const std::string_view name : names) keys_.push_back(name_key(name));
  }

  std::optional<int64_t> take(Keys keys) {
    for (const std::string_view key : keys) {
      if (const std::optional<int64_t> column = find(key)) {
        keys_[*column].clear();
        return column;
      }
    }
    return std::nullopt;
  }

  /// Adds the first pair that it has, such as `xmin` and `ymin`, or `bbox_xmin` and `bbox_ymin`.
  bool take_pair(KeyPairs pairs, std::vector<int64_t>& columns) {
    for (const std::string prefix : {"bbox", "box", "boundingbox", "bb", "roi", ""}) {
      for (const auto& [x, y] : pairs) {
        const auto across = find(prefix + std::string(x)), down = find(prefix + std::string(y));
        if (!across || !down) continue;
        columns.insert(columns.end(), {*across, *down});
        keys_[*across] = keys_[*down] = "";
        return true;
      }
    }
    return false;
  }

 private:
  [[nodiscard]] std::optional<int64_t> find(std::string_view key) const {
    const auto found = std::ranges::find(keys_, key);
    return found == keys_.end() ? std::nullopt : std::optional(found - keys_.begin());
  }

  std::vector<std::string> keys_;
};

std::optional<BoxForm> take_box(BoxHeader& header, std::vector<int64_t>& columns) {
  // Three corners or more are points of another shape.
  if (header.take({"x3"})) return std::nullopt;
  const KeyPairs near = {{"xmin", "ymin"}, {"minx", "miny"},     {"left", "top"},
                         {"xtl", "ytl"},   {"xleft", "ytop"},    {"startx", "starty"},
                         {"x0", "y0"},     {"xstart", "ystart"}, {"x1", "y1"}};
  const KeyPairs far = {{"xmax", "ymax"}, {"maxx", "maxy"},      {"right", "bottom"},
                        {"xbr", "ybr"},   {"xright", "ybottom"}, {"endx", "endy"},
                        {"x1", "y1"},     {"xend", "yend"},      {"x2", "y2"}};
  const KeyPairs centre = {{"xcenter", "ycenter"}, {"xcentre", "ycentre"}, {"centerx", "centery"},
                           {"centrex", "centrey"}, {"cx", "cy"},           {"xc", "yc"}};
  std::optional<BoxForm> form;
  if (header.take_pair(near, columns)) {
    if (header.take_pair(far, columns)) return BoxForm::corners;
    form = BoxForm::corner_and_sides;
  } else if (header.take_pair(centre, columns)) {
    form = BoxForm::centre_and_sides;
  } else if (header.take_pair({{"x", "y"}}, columns)) {
    form = BoxForm::point_and_sides;
  }
  if (form && header.take_pair({{"w", "h"}, {"width", "height"}}, columns)) return form;
  const auto take_cell = [&](Keys keys) {
    const std::optional<int64_t> column = header.take(keys);
    if (column) columns = {*column};
    return column.has_value();
  };
  if (take_cell({"xyxy", "bboxxyxy"})) return BoxForm::corners;
  if (take_cell({"xywh", "bboxxywh"})) return BoxForm::point_and_sides;
  if (take_cell({"bbox", "box", "boundingbox", "bboxes", "boxes"})) return BoxForm::unstated;
  return std::nullopt;
}

}  // namespace

std::optional<BoxColumns> box_columns_named(const std::vector<std::string_view>& header) {
  BoxHeader names(header);
  BoxColumns columns;
  const std::optional<BoxForm> form = take_box(names, columns.numbers);
  if (!form) return std::nullopt;
  columns.form = *form;
  columns.height = names.take({"imageheight", "imgheight", "imageh", "imgh", "height", "h"});
  columns.width = names.take({"imagewidth", "imgwidth", "imagew", "imgw", "width", "w"});
  columns.difficult = names.take({"difficult", "isdifficult"});
  columns.crowd = names.take({"iscrowd", "crowd", "isgroupof"});
  columns.picture = names.take({"filename", "filepath", "imagename", "imagepath", "imagefile",
                                "imgname", "imgpath", "fname", "file", "image", "img", "path",
                                "imageid", "imgid", "frame", "id"});
  // Names come before numbers, and those before words that may mean something else.
  for (const Keys keys :
       {Keys{"classname", "labelname", "categoryname"},
        Keys{"class", "label", "category", "cls", "classes", "labels"},
        Keys{"classid", "labelid", "categoryid"}, Keys{"name", "object", "type", "tag"}}) {
    while (const std::optional<int64_t> column = names.take(keys))
      columns.classes.push_back(*column);
    if (!columns.classes.empty()) break;
  }
  return columns;
}

std::optional<BoxColumns> box_columns_like(const std::vector<std::string_view>& row) {
  if (row.empty() || !is_named_like_a_picture(row[0])) return std::nullopt;
  const auto are_numbers = [&](std::initializer_list<size_t> columns) {
    return std::ranges::all_of(columns, [&](size_t column) { return spells_number(row[column]); });
  };
  if (row.size() == 6 && are_numbers({1, 2, 3, 4}))
    return BoxColumns{.numbers = {1, 2, 3, 4}, .classes = {5}, .picture = 0};
  if (row.size() == 8 && are_numbers({1, 2, 4, 5, 6, 7}))
    return BoxColumns{
        .numbers = {4, 5, 6, 7}, .height = 2, .width = 1, .classes = {3}, .picture = 0};
  if (row.size() == 5 && are_numbers({1, 2, 3, 4}))
    return BoxColumns{.form = BoxForm::unstated, .numbers = {1, 2, 3, 4}, .picture = 0};
  if (row.size() == 6 && are_numbers({2, 3, 4, 5}))
    return BoxColumns{
        .form = BoxForm::unstated, .numbers = {2, 3, 4, 5}, .classes = {1}, .picture = 0};
  return std::nullopt;
}

}  // namespace convoy::detail
