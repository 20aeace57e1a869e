#include "data/annotations/json_entries.hpp"

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/tables/cell.hpp"

namespace convoy::detail {

using nlohmann::json;

json for_each_json_entry(std::string_view text,
                         const std::function<void(const std::string&, const json&)>& visit) try {
  std::string list;
  bool is_in_list = false;
  return json::parse(text, [&](int depth, json::parse_event_t event, json& parsed) {
    using enum json::parse_event_t;
    limits::nesting.require(depth);
    if (depth == 1 && event == key) list = parsed.get<std::string>();
    if (depth == 1) is_in_list = event == array_start;
    if (depth != 2 || event != object_end || !is_in_list) return true;
    visit(list, parsed);
    return false;
  });
} catch (const json::exception& error) {
  // Without the library's code in front, and the text behind, which may be long.
  const std::string_view message = error.what();
  const size_t begin = message.find("] ") + 2;
  fail("it is not valid JSON: {}", message.substr(begin, message.find("; last read") - begin));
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
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string name_at(const json& entry, const char* key) {
  std::string name = composed(trimmed(text_at(entry, key)));
  if (name.empty()) fail("its '{}' is empty", key);
  return name;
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
      if (!number.is_number()) fail("its '{}' holds something else than numbers", key);
      numbers.push_back(number.get<double>());
    }
    if (item.is_null()) fail("its '{}' holds something else than numbers", key);
  }
  return numbers;
}

}  // namespace convoy::detail
