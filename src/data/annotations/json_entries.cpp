#include "data/annotations/json_entries.hpp"

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/tables/cell.hpp"

namespace convoy::detail {

using nlohmann::json;

namespace {

/// Keeps the values for which `keeps` says so.
json parse_json(std::string_view text, const auto& keeps) try {
  return json::parse(text, [&](int depth, json::parse_event_t event, json& parsed) {
    limits::nesting.require(depth);
    return keeps(depth, event, parsed);
  });
} catch (const json::exception& error) {
  // Without the library's code in front, and the text behind, which may be long.
  const std::string_view message = error.what();
  const size_t begin = message.find("] ") + 2;
  fail("it is not valid JSON: {}", message.substr(begin, message.find("; last read") - begin));
}

}  // namespace

json for_each_json_entry(std::string_view text,
                         const std::function<void(const std::string&, const json&)>& visit) {
  std::string list;
  bool is_in_list = false;
  return parse_json(text, [&](int depth, json::parse_event_t event, const json& parsed) {
    using enum json::parse_event_t;
    if (depth == 1 && event == key) list = parsed.get<std::string>();
    if (depth == 1) is_in_list = event == array_start;
    if (depth != 2 || event != object_end || !is_in_list) return true;
    visit(list, parsed);
    return false;
  });
}

void for_each_json_item(std::string_view text, const std::function<void(const json&)>& visit) {
  const json rest = parse_json(text, [&](int depth, json::parse_event_t event, const json& parsed) {
    if (depth != 1 || event != json::parse_event_t::object_end) return true;
    visit(parsed);
    return false;
  });
  if (!rest.is_array() || !rest.empty()) fail("it is no list of objects");
}

const json& member_of(const json& entry, const char* key) {
  const auto found = entry.find(key);
  if (found == entry.end() || found->is_null()) fail("it has no '{}'", key);
  return *found;
}

std::string text_at(const json& entry, const char* key) {
  const json& value = member_of(entry, key);
  if (value.is_structured()) fail("its '{}' is neither text nor a number", key);
  if (value.is_number_float()) return fmt::to_string(value.get<double>());
  if (value.is_number_unsigned()) return std::to_string(value.get<uint64_t>());
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string name_at(const json& entry, const char* key) {
  std::string name = composed(trimmed(text_at(entry, key)));
  if (name.empty()) fail("its '{}' is empty", key);
  return name;
}

double number_at(const json& entry, const char* key) {
  const std::optional<double> number = parse_coordinate(text_at(entry, key));
  if (!number) fail("its '{}' is no finite number", key);
  return *number;
}

int64_t side_at(const json& entry, const char* key) {
  if (!entry.contains(key) || entry[key].is_null()) return 0;
  const double side = number_in<double>(text_at(entry, key)).value_or(-1);
  if (!(side >= 0 && side <= limits::picture_side)) fail("its '{}' is no side of a picture", key);
  return static_cast<int64_t>(side);
}

std::vector<double> numbers_in(const json& list, const char* key) {
  if (!list.is_array()) fail("its '{}' is no list", key);
  std::vector<double> numbers;
  numbers.reserve(list.size());
  for (const json& item : list) {
    // A lone value iterates as itself.
    for (const json& number : item) {
      // Converters from XML leave numbers as text.
      std::optional<double> value;
      if (number.is_number()) value = number.get<double>();
      if (number.is_string()) value = parse_coordinate(number.get_ref<const std::string&>());
      if (!value) fail("its '{}' holds something else than numbers", key);
      numbers.push_back(*value);
    }
    if (item.is_null()) fail("its '{}' holds something else than numbers", key);
  }
  return numbers;
}

}  // namespace convoy::detail
