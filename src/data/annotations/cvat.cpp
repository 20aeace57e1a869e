// CVAT's XML for images: an element for each picture, with one inside it for each shape.
#include <cmath>
#include <numbers>
#include <set>

#include "base/errors.hpp"
#include "data/annotations/formats.hpp"
#include "data/annotations/xml.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/tag_cells.hpp"

namespace convoy::detail {
namespace {

/// Nothing for a shape without an area, and for a tag of the whole picture.
std::optional<Corners> cvat_box(pugi::xml_node shape) {
  const std::string_view type = shape.name();
  const auto at = [&](const char* key) { return xml_number(shape, key); };
  const double degrees = shape.attribute("rotation").empty() ? 0 : at("rotation");
  if (type == "box")
    return box_around_rotated({at("xtl"), at("ytl"), at("xbr"), at("ybr")}, degrees);
  if (type == "mask")
    return Corners{at("left"), at("top"), at("left") + at("width"), at("top") + at("height")};
  if (type == "ellipse") {
    const double angle = degrees * std::numbers::pi / 180;
    const double cosine = std::cos(angle), sine = std::sin(angle);
    return box_centred_at(at("cx"), at("cy"), 2 * std::hypot(at("rx") * cosine, at("ry") * sine),
                          2 * std::hypot(at("rx") * sine, at("ry") * cosine));
  }
  if (type != "polygon") return std::nullopt;
  std::vector<double> coordinates;
  for (const std::string& piece : pieces_of(xml_name(shape, "points"), ",;"))
    coordinates.push_back(parse_coordinate(piece).value_or(NAN));
  return box_around(coordinates);
}

/// Those of the project, the task or the job that was exported.
std::set<std::string> cvat_labels(pugi::xml_node top) {
  std::set<std::string> names;
  for (const pugi::xml_node owner : top.child("meta").children()) {
    for (const pugi::xml_node label : owner.child("labels").children("label"))
      names.insert(xml_name(label, "name"));
  }
  return names;
}

BoxedPicture cvat_picture(pugi::xml_node image, const std::set<std::string>& labels,
                          BoxClasses& classes) {
  BoxedPicture picture{xml_name(image, "name"),
                       {xml_side(image, "height"), xml_side(image, "width")}};
  for (int64_t number = 0; const pugi::xml_node shape : image.children()) {
    const std::string entry = fmt::format("shape {}", ++number);
    try {
      const std::optional<Corners> box = cvat_box(shape);
      if (!box) continue;
      const std::string name = xml_name(shape, "label");
      if (!labels.empty() && !labels.contains(name))
        fail("its label {} is not among the file's labels", excerpt(name));
      picture.boxes.push_back({.box = *box, .label = classes.label_of(name), .entry = entry});
    } catch (const Error& error) {
      picture.note_fault(entry, error.what());
    }
  }
  return picture;
}

}  // namespace

bool begins_like_cvat(std::string_view text) {
  return has_xml_tag(text, "annotations") &&
         (has_xml_tag(text, "image") || has_xml_tag(text, "meta") || has_xml_tag(text, "track"));
}

BoxedPictures parse_cvat(std::string_view text) {
  const pugi::xml_document document = parse_xml(text, "annotations");
  const pugi::xml_node top = document.document_element();
  if (!top.child("track").empty())
    fail("it holds tracks; export it from CVAT in the format 'CVAT for images'");
  const std::set<std::string> labels = cvat_labels(top);
  BoxedPictures set;
  for (int64_t number = 0; const pugi::xml_node image : top.children("image")) {
    ++number;
    try {
      set.pictures.push_back(cvat_picture(image, labels, set.classes));
      set.parts.push_back(part_named_in(words_of(image.attribute("subset").value())));
    } catch (const Error& error) {
      set.faults.push_back(fmt::format("image {}: {}", number, error.what()));
    }
  }
  return set;
}

}  // namespace convoy::detail
