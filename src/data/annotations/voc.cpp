// Pascal VOC's XML: the size and the objects of one picture. Its <filename> and <path> go stale
// when pictures are renamed, so only the file's own name says which picture that is.
#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/annotations/formats.hpp"
#include "data/annotations/xml.hpp"
#include "data/tables/cell.hpp"

namespace convoy::detail {
namespace {

/// The corners are the first and the last pixel, counted from 1. A 0, as some tools write at the
/// edge, is clipped later.
Corners voc_box(pugi::xml_node object) {
  const pugi::xml_node corners = object.child("bndbox");
  if (corners.empty()) fail("it has no 'bndbox'");
  const Corners pixels{xml_number(corners, "xmin"), xml_number(corners, "ymin"),
                       xml_number(corners, "xmax"), xml_number(corners, "ymax")};
  // A click without a drag gives equal corners, and is no object of one pixel.
  if (pixels.empty()) return pixels;
  return {pixels.left - 1, pixels.top - 1, pixels.right, pixels.bottom};
}

LabelledBox::Kind voc_kind(pugi::xml_node object) {
  const std::string flag = lower_case(trimmed(object.child_value("difficult")));
  return flag == "true" || flag == "yes" || parse_coordinate(flag) == 1.0
             ? LabelledBox::Kind::difficult
             : LabelledBox::Kind::plain;
}

}  // namespace

bool begins_like_voc(std::string_view text) {
  return has_xml_tag(text, "annotation") && has_xml_tag(text, "bndbox");
}

BoxedPictures parse_voc(std::string_view text) {
  const pugi::xml_document document = parse_xml(text, "annotation");
  const pugi::xml_node top = document.document_element(), size = top.child("size");
  BoxedPictures set;
  BoxedPicture& picture = set.pictures.emplace_back();
  picture.size = {xml_side(size, "height"), xml_side(size, "width")};
  // The <part>s within an object, such as a person's hands, are no objects.
  for (int64_t number = 0; const pugi::xml_node object : top.children("object")) {
    const std::string entry = fmt::format("object {}", ++number);
    try {
      picture.boxes.push_back({voc_box(object), set.classes.label_of(xml_name(object, "name")),
                               voc_kind(object), entry});
    } catch (const Error& error) {
      picture.note_fault(entry, error.what());
    }
  }
  return set;
}

}  // namespace convoy::detail
