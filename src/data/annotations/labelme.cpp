// LabelMe's JSON: the shapes of one picture, in the order in which they were drawn.
#include <cmath>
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

/// Empty for a shape without an area.
Polygon polygon_of_shape(const std::string& type, const std::vector<double>& at) {
  if (type == "line" || type == "linestrip" || type == "point" || type == "points") return {};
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

}  // namespace

bool begins_like_labelme(std::string_view text) {
  return text.find(R"("shapes")") != std::string_view::npos &&
         text.find(R"("points")") != std::string_view::npos;
}

OutlinedPictures parse_labelme(std::string_view text) {
  OutlinedPictures set{.classes = {}, .pictures = {{}}};
  OutlinedPicture& picture = set.pictures.front();
  int64_t number = 0;
  const nlohmann::json rest =
      for_each_json_entry(text, [&](const std::string& list, const nlohmann::json& shape) {
        if (list != "shapes") return;
        ++number;
        try {
          const bool has_type = shape.contains("shape_type") && !shape["shape_type"].is_null();
          const std::string type = has_type ? text_at(shape, "shape_type") : "polygon";
          set.has_outlines =
              set.has_outlines || type == "polygon" || type == "circle" || type == "mask";
          Polygon polygon =
              polygon_of_shape(type, numbers_in(member_of(shape, "points"), "points"));
          const std::string name = name_at(shape, "label");
          if (polygon.empty()) return;
          const int64_t label = name == "__ignore__" ? Outline::unknown : number;
          if (label != Outline::unknown) set.classes[label] = name;
          picture.outlines.push_back({label, {std::move(polygon)}});
        } catch (const Error& error) {
          if (!picture.fault) picture.fault = fmt::format("shape {}: {}", number, error.what());
        }
      });
  if (!member_of(rest, "shapes").is_array() || !rest["shapes"].empty())
    fail("its 'shapes' are no list of shapes");
  picture.size = {side_at(rest, "imageHeight"), side_at(rest, "imageWidth")};
  return set;
}

}  // namespace convoy::detail
