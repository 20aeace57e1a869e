#include "data/targets/class_matching.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/tables/cell.hpp"

namespace convoy::detail {
namespace {

std::optional<int64_t> as_place(std::string_view name) {
  const std::optional<int64_t> place = number_in<int64_t>(name);
  return place >= 0 ? place : std::nullopt;
}

bool stand_for_places(const std::vector<std::string>& labels,
                      const std::vector<std::string>& classes, const NameIndex& index) {
  return are_all_places(labels) && !are_all_places(classes) &&
         std::ranges::none_of(
             labels, [&](const std::string& name) { return index.find(name).has_value(); });
}

/// Folders are often numbered with zeros in front, where a table of the same labels has none.
std::optional<std::vector<int64_t>> match_despite_zeros(const std::vector<std::string>& labels,
                                                        const std::vector<std::string>& classes,
                                                        const NameIndex& index) {
  const auto is_known = [&](const std::string& name) { return index.find(name).has_value(); };
  if (!are_all_places(labels) || !are_all_places(classes) || std::ranges::all_of(labels, is_known))
    return std::nullopt;
  std::unordered_map<std::optional<int64_t>, int64_t> places, seen;
  for (const std::string& name : classes) {
    if (!places.emplace(as_place(name), std::ssize(places)).second) return std::nullopt;
  }
  std::vector<int64_t> matches;
  for (const std::string& name : labels) {
    if (++seen[as_place(name)] > 1) return std::nullopt;
    matches.push_back(places.contains(as_place(name)) ? places[as_place(name)] : -1);
  }
  return matches;
}

}  // namespace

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

std::vector<std::string> numbered_classes(int64_t count) {
  std::vector<std::string> names(count);
  for (size_t label = 0; label < names.size(); ++label) names[label] = std::to_string(label);
  return names;
}

bool are_all_places(const std::vector<std::string>& names) {
  return std::ranges::all_of(names,
                             [](const std::string& name) { return as_place(name).has_value(); });
}

std::vector<int64_t> match_classes(const std::vector<std::string>& labels,
                                   const std::vector<std::string>& classes) {
  const NameIndex index(classes);
  const bool by_place = stand_for_places(labels, classes, index);
  if (auto numbered = match_despite_zeros(labels, classes, index)) return *numbered;
  std::vector<int64_t> matches;
  for (const std::string& name : labels) {
    const int64_t place = (by_place ? as_place(name) : index.find(name)).value_or(-1);
    matches.push_back(place < std::ssize(classes) ? place : -1);
  }
  return matches;
}

void refuse_numbers_from_one(const std::vector<std::string>& labels,
                             const std::vector<std::string>& classes) {
  const auto has = [&](int64_t number) { return std::ranges::count(labels, number, as_place) > 0; };
  if (!has(std::ssize(classes)) || has(0) || !stand_for_places(labels, classes, NameIndex(classes)))
    return;
  fail("the labels run from 1 to {}, but a numbered label is a place among the classes, from 0: {}",
       classes.size(), list_some(classes));
}

std::vector<int64_t> require_classes(const std::vector<std::string>& labels,
                                     const std::vector<std::string>& classes,
                                     std::string_view origin) {
  std::vector<int64_t> places = match_classes(labels, classes);
  if (const auto unknown = std::ranges::find(places, -1); unknown != places.end()) {
    fail("{} has the label '{}', but the classes are {}", origin, labels[unknown - places.begin()],
         list_some(classes));
  }
  return places;
}

Tensor labels_among(const Labels& labels, const std::vector<std::string>& classes,
                    std::string_view origin) {
  const std::vector<int64_t> places = match_classes(labels.names, classes);
  std::vector<int64_t> matched;
  matched.reserve(labels.indices.size());
  for (const int64_t label : labels.indices) {
    if (places[label] < 0) {
      fail("{} has the label '{}', but the classes are {}", origin, labels.names[label],
           list_some(classes));
    }
    matched.push_back(places[label]);
  }
  return Tensor::from_values({std::ssize(matched)}, matched);
}

}  // namespace convoy::detail
