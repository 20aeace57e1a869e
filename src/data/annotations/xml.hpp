// XML files, and the values in their elements.
#pragma once

#include <pugixml.hpp>
#include <string>
#include <string_view>

namespace convoy::detail {

/// Whether the text has an opening tag of that name.
bool has_xml_tag(std::string_view text, std::string_view name);

/// Throws unless the text is XML whose top element is `top`. It expands no entities but XML's own,
/// and reads no other file.
pugi::xml_document parse_xml(std::string_view text, std::string_view top);

/// Each of these reads the attribute of that name or else the child, and throws an Error that names
/// it.
std::string xml_name(pugi::xml_node node, const char* key);
double xml_number(pugi::xml_node node, const char* key);
/// A number from 0 to a picture's longest side; 0 if it is missing or empty.
int64_t xml_side(pugi::xml_node node, const char* key);

}  // namespace convoy::detail
