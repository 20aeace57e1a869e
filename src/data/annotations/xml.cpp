#include "data/annotations/xml.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/text_file.hpp"

namespace convoy::detail {
namespace {

std::string_view xml_text(pugi::xml_node node, const char* key) {
  const pugi::xml_attribute attribute = node.attribute(key);
  return trimmed(attribute.empty() ? node.child(key).text().get() : attribute.value());
}

std::string_view required_xml_text(pugi::xml_node node, const char* key) {
  const std::string_view text = xml_text(node, key);
  if (text.empty()) fail("it has no '{}'", key);
  return text;
}

}  // namespace

bool has_xml_tag(std::string_view text, std::string_view name) {
  const std::string opening = fmt::format("<{}", name);
  for (size_t at = text.find(opening); at != std::string_view::npos; at = text.find(opening, at)) {
    at += opening.size();
    if (text.substr(at, 1).find_first_of("> \t\r\n/") == 0) return true;
  }
  return false;
}

pugi::xml_document parse_xml(std::string_view text, std::string_view top) {
  pugi::xml_document document;
  const pugi::xml_parse_result result = document.load_buffer(
      text.data(), text.size(), pugi::parse_default | pugi::parse_doctype, pugi::encoding_utf8);
  if (result.status != pugi::status_ok) {
    fail("it is not valid XML: line {}: {}",
         std::max<size_t>(lines_of(text.substr(0, result.offset + 1)).size(), 1),
         lower_case(result.description()));
  }
  int64_t elements = 0;
  for (const pugi::xml_node node : document.children()) {
    // pugixml would leave a reference to one in a name, as it is written.
    if (node.type() == pugi::node_doctype &&
        std::string_view(node.value()).find("<!ENTITY") != std::string_view::npos)
      fail("it declares entities of its own, which Convoy does not expand");
    if (node.type() == pugi::node_element && ++elements > 1)
      fail("it is not valid XML: it has several top elements");
  }
  if (const char* name = document.document_element().name(); name != top)
    fail("its top element is {}, and not '{}'", excerpt(name), top);
  return document;
}

std::string xml_name(pugi::xml_node node, const char* key) {
  return composed(required_xml_text(node, key));
}

double xml_number(pugi::xml_node node, const char* key) {
  const std::string_view text = required_xml_text(node, key);
  const std::optional<double> number = parse_coordinate(text);
  if (!number) fail("its '{}' is {}, which is no finite number", key, excerpt(text));
  return *number;
}

int64_t xml_side(pugi::xml_node node, const char* key) {
  const double side = xml_text(node, key).empty() ? 0 : xml_number(node, key);
  if (side < 0 || side > limits::picture_side) fail("its '{}' is no side of a picture", key);
  return std::llround(side);
}

}  // namespace convoy::detail
