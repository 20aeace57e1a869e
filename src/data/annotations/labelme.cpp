// LabelMe's JSON: the shapes of one picture, in the order in which they were drawn.
#include <cmath>
#include <map>
#include <numbers>

#include "base/errors.hpp"
#include "data/annotations/formats.hpp"
#include "data/annotations/json_entries.hpp"

namespace convoy::detail {
namespace {

Polygon circle(double x, double y, double radius) {
  constexpr int corners = 128;
  std::vector<double> coordinates;
  for (int corner = 0; corner < corners; ++corner) {
    const double angle = 2 * std::numbers::pi * corner / corners;
    coordinates.push_back(x + radius * std::cos(angle));
    coordinates.push_back(y + radius * std::sin(angle));
  }
  return polygon_through(coordinates);
}

bool has_an_area(const std::string& type) {
  return type != "line" && type != "linestrip" && type != "point" && type != "points";
}

/// Empty for a shape without an area.
Polygon polygon_of_shape(const std::string& type, const std::vector<double>& at) {
  if (!has_an_area(type)) return {};
  const bool has_two_points = at.size() == 4;
  if (type == "circle" && has_two_points)
    return circle(at[0], at[1], std::hypot(at[2] - at[0], at[3] - at[1]));
  if (type == "rectangle" && has_two_points) return rectangle(at[0], at[1], at[2], at[3]);
  if (type != "polygon" && type != "rectangle" && type != "oriented_rectangle" &&
      type != "rotation")
    fail("Convoy does not draw a {} of {}", type, counted(std::ssize(at) / 2, "point"));
  if (at.size() < 6) fail("its {} has only {}", type, counted(std::ssize(at) / 2, "corner"));
  return polygon_through(at);
}

Corners box_of_shape(const std::string& type, const std::vector<double>& at) {
  if (type != "circle") return box_around(at);
  if (at.size() != 4) fail("its circle has {}", counted(std::ssize(at) / 2, "point"));
  const double diameter = 2 * std::hypot(at[2] - at[0], at[3] - at[1]);
  return box_centred_at(at[0], at[1], diameter, diameter);
}

/// Calls `add` with each shape, its type and its number. Gives the picture its size, and the first
/// error of `add` as its fault.
void read_shapes(std::string_view text, auto& picture, const auto& add) {
  int64_t number = 0;
  const nlohmann::json rest =
      for_each_json_entry(text, [&](const std::string& list, const nlohmann::json& shape) {
        if (list != "shapes") return;
        ++number;
        try {
          const bool has_type = shape.contains("shape_type") && !shape["shape_type"].is_null();
          add(shape, has_type ? text_at(shape, "shape_type") : "polygon", number);
        } catch (const Error& error) {
          if (!picture.fault) picture.fault = fmt::format("shape {}: {}", number, error.what());
        }
      });
  if (!member_of(rest, "shapes").is_array() || !rest["shapes"].empty())
    fail("its 'shapes' are no list of shapes");
  picture.size = {side_at(rest, "imageHeight"), side_at(rest, "imageWidth")};
}

constexpr std::string_view ignored_label = "__ignore__";

}  // namespace

bool begins_like_labelme(std::string_view text) {
  return text.find(R"("shapes")") != std::string_view::npos &&
         text.find(R"("points")") != std::string_view::npos;
}

OutlinedPictures parse_labelme(std::string_view text) {
  OutlinedPictures set{.classes = {}, .pictures = {{}}};
  OutlinedPicture& picture = set.pictures.front();
  read_shapes(
      text, picture, [&](const nlohmann::json& shape, const std::string& type, int64_t number) {
        set.has_outlines =
            set.has_outlines || type == "polygon" || type == "circle" || type == "mask";
        Polygon polygon = polygon_of_shape(type, numbers_in(member_of(shape, "points"), "points"));
        const std::string name = name_at(shape, "label");
        if (polygon.empty()) return;
        const int64_t label = name == ignored_label ? Outline::unknown : number;
        if (label != Outline::unknown) set.classes[label] = name;
        picture.outlines.push_back({label, {std::move(polygon)}});
      });
  return set;
}

BoxedPictures parse_labelme_boxes(std::string_view text) {
  BoxedPictures set;
  BoxedPicture& picture = set.pictures.emplace_back();
  // Polygons of one label and one group are the pieces of one object.
  std::map<std::pair<int32_t, std::string>, size_t> objects;
  read_shapes(
      text, picture, [&](const nlohmann::json& shape, const std::string& type, int64_t number) {
        if (!has_an_area(type)) return;
        const std::string name = name_at(shape, "label");
        if (name == ignored_label) return;
        const Corners box = box_of_shape(type, numbers_in(member_of(shape, "points"), "points"));
        const int32_t label = set.classes.label_of(name);
        if (type == "polygon" && shape.contains("group_id") && !shape["group_id"].is_null()) {
          const auto [first, is_new] =
              objects.emplace(std::pair(label, text_at(shape, "group_id")), picture.boxes.size());
          if (!is_new) {
            Corners& whole = picture.boxes[first->second].box;
            whole = box_around(std::array{whole.left, whole.top, whole.right, whole.bottom,
                                          box.left, box.top, box.right, box.bottom});
            return;
          }
        }
        picture.boxes.push_back(
            {.box = box, .label = label, .entry = fmt::format("shape {}", number)});
      });
  return set;
}

}  // namespace convoy::detail
