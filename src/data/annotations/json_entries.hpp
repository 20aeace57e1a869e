// JSON files of any size, and the values in their entries.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

namespace convoy::detail {

/// Visits each entry of the lists in the top object, with its list's key, and then forgets it.
/// Gives the rest. Throws for text that is no JSON, or is nested too deeply.
nlohmann::json for_each_json_entry(
    std::string_view text,
    const std::function<void(const std::string& list, const nlohmann::json& entry)>& visit);

/// The same for the objects of a file that is one list.
void for_each_json_item(std::string_view text,
                        const std::function<void(const nlohmann::json& item)>& visit);

/// Each of these throws an Error that names the key.
const nlohmann::json& member_of(const nlohmann::json& entry, const char* key);
std::string text_at(const nlohmann::json& entry, const char* key);
/// Without the spaces around it, and not empty.
std::string name_at(const nlohmann::json& entry, const char* key);
double number_at(const nlohmann::json& entry, const char* key);
/// A number from 0 to a picture's longest side; 0 if the key is missing or null.
int64_t side_at(const nlohmann::json& entry, const char* key);
/// Those of a list, or of a list of lists.
std::vector<double> numbers_in(const nlohmann::json& list, const char* key);

}  // namespace convoy::detail
