// JSON Lines as a table: an object on each line, whose keys are the columns.
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "data/tables/table.hpp"
#include "data/tables/text_file.hpp"

namespace convoy::detail {
namespace {

using Record = nlohmann::ordered_json;

Record parse_record(std::string_view line) {
  const auto limit_depth = [](int depth, Record::parse_event_t, const Record&) {
    limits::nesting.require(depth);
    return true;
  };
  Record record = Record::parse(line, limit_depth, false);
  if (!record.is_object()) fail("it is no JSON object");
  return record;
}

std::string cell_of_value(const Record& value) {
  if (value.is_null()) return "";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

}  // namespace

Table read_json_lines(const Path& path, const std::optional<std::string>& encoding) {
  constexpr limits::Limit columns{1000, "different keys"};
  const std::string text = read_text_file(path, encoding);
  std::vector<std::string> names;
  std::unordered_map<std::string, size_t> places;
  std::vector<std::vector<std::string>> rows;
  for (const std::string_view line : lines_of(text)) {
    std::vector<std::string>& cells = rows.emplace_back();
    try {
      const Record record = line.empty() ? Record::object() : parse_record(line);
      for (const auto& [key, value] : record.items()) {
        if (places.emplace(key, names.size()).second) names.push_back(key);
        columns.require(names.size());
        cells.resize(names.size());
        cells[places[key]] = cell_of_value(value);
      }
    } catch (const Error& error) {
      fail("{}, line {}: {}", path.string(), rows.size(), error.what());
    }
  }
  return table_of_rows(path.string(), names, rows);
}

}  // namespace convoy::detail
