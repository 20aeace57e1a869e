#include "data/targets/name_index.hpp"

#include "base/text.hpp"
#include "data/tables/cell.hpp"

namespace convoy::detail {

NameIndex::NameIndex(const std::vector<std::string>& names) {
  for (int64_t place = 0; place < std::ssize(names); ++place) {
    by_name_.emplace(composed(names[place]), place);
    if (const auto key = value_key(names[place])) by_value_.emplace(*key, place);
  }
}

std::optional<int64_t> NameIndex::find(const std::string& name) const {
  if (const auto found = by_name_.find(composed(name)); found != by_name_.end())
    return found->second;
  const std::optional<std::string> key = value_key(name);
  if (!key || by_value_.count(*key) != 1) return std::nullopt;
  return by_value_.find(*key)->second;
}

}  // namespace convoy::detail
