#include "train/class_matching.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/targets/name_index.hpp"
#include "train/data_warnings.hpp"

namespace convoy::detail {
namespace {

std::optional<int64_t> as_place(std::string_view name) {
  const std::optional<int64_t> place = number_in<int64_t>(name);
  return place >= 0 ? place : std::nullopt;
}

bool stand_for_places(const Labels& labels, const std::vector<std::string>& classes,
                      const NameIndex& index) {
  return are_all_places(labels.names) && !are_all_places(classes) &&
         std::ranges::none_of(
             labels.names, [&](const std::string& name) { return index.find(name).has_value(); });
}

/// Taken for places, each of those would be the next class.
void refuse_numbers_from_one(const Labels& labels, const std::vector<std::string>& classes) {
  const auto has = [&](int64_t number) {
    return std::ranges::count(labels.names, number, as_place) > 0;
  };
  if (!has(std::ssize(classes)) || has(0) || !stand_for_places(labels, classes, NameIndex(classes)))
    return;
  fail("the labels run from 1 to {}, but a numbered label is a place among the classes, from 0: {}",
       classes.size(), list_some(classes));
}

}  // namespace

bool are_all_places(const std::vector<std::string>& names) {
  return std::ranges::all_of(names,
                             [](const std::string& name) { return as_place(name).has_value(); });
}

std::vector<int64_t> match_classes(const Labels& labels, const std::vector<std::string>& classes) {
  const NameIndex index(classes);
  const bool by_place = stand_for_places(labels, classes, index);
  std::vector<int64_t> matches;
  for (const std::string& name : labels.names) {
    const int64_t place = (by_place ? as_place(name) : index.find(name)).value_or(-1);
    matches.push_back(place < std::ssize(classes) ? place : -1);
  }
  return matches;
}

KnownSamples keep_known_classes(const Samples& samples, const std::vector<std::string>& classes,
                                Warnings& warnings) {
  refuse_numbers_from_one(samples.labels, classes);
  const std::vector<int64_t> matches = match_classes(samples.labels, classes);
  std::vector<int64_t> kept;
  std::vector<int64_t> places;
  for (int64_t i = 0; i < samples.count(); ++i) {
    if (const int64_t place = matches[samples.labels.indices[i]]; place >= 0) {
      kept.push_back(i);
      places.push_back(place);
    }
  }
  std::vector<std::string> unknown;
  for (size_t label = 0; label < matches.size(); ++label) {
    if (matches[label] < 0) unknown.push_back(samples.labels.names[label]);
  }
  if (kept.empty()) {
    fail("none of the labels to score on ({}) is one of the model's classes ({})",
         list_some(unknown), list_some(classes));
  }
  if (const int64_t left_out = samples.count() - std::ssize(kept); left_out > 0) {
    warnings.push_back(fmt::format("classes unknown to training are not scored: {} ({})",
                                   list_some(unknown), counted(left_out, "sample")));
  }
  const int64_t first = samples.labels.indices[kept.front()];
  if (const std::string& name = samples.labels.names[first];
      as_place(name) && !are_all_places(classes) && name != classes[matches[first]] &&
      !samples.pictures.empty() && !samples.pictures.is_array()) {
    warnings.push_back(
        fmt::format("numbered labels are taken for places among the classes, so '{}' is '{}'", name,
                    classes[matches[first]]));
  }
  return {samples.select(kept), places};
}

}  // namespace convoy::detail
