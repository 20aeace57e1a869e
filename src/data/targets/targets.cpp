#include "data/targets/targets.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string_view>

#include "base/checksum.hpp"
#include "base/text.hpp"

namespace convoy::detail {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Takes the digits off the front of `text`, and gives them without their leading zeros.
std::string_view take_digits(std::string_view& text) {
  const size_t length = std::ranges::find_if_not(text, is_digit) - text.begin();
  std::string_view digits = text.substr(0, length);
  text.remove_prefix(length);
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), length));
  return digits;
}

template <class T, class Order, class Name>
Labels labels_of(const std::vector<T>& values, Order order, const Name& name_of) {
  std::map<T, int64_t, Order> places(order);
  for (const T& value : values) places.try_emplace(value);
  Labels labels;
  for (auto& [value, place] : places) {
    place = std::ssize(labels.names);
    labels.names.push_back(name_of(value));
  }
  for (const T& value : values) labels.indices.push_back(places[value]);
  return labels;
}

}  // namespace

bool precedes_naturally(const std::string& a, const std::string& b) {
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    if (is_digit(left[0]) && is_digit(right[0])) {
      const std::string_view one = take_digits(left);
      const std::string_view other = take_digits(right);
      if (one != other) return std::pair(one.size(), one) < std::pair(other.size(), other);
    } else if (left[0] != right[0]) {
      return left < right;
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left.empty() && right.empty() ? a < b : left.empty();
}

Labels Labels::from_texts(const std::vector<std::string>& texts) {
  return labels_of(texts, &precedes_naturally, std::identity{});
}

Labels Labels::from_numbers(const std::vector<int64_t>& numbers) {
  return labels_of(numbers, std::less{}, [](int64_t number) { return std::to_string(number); });
}

Labels Labels::select(const std::vector<int64_t>& samples) const {
  Labels chosen{names};
  if (empty()) return chosen;
  for (const int64_t sample : samples) chosen.indices.push_back(indices[sample]);
  return chosen;
}

uint64_t Labels::digest(int64_t sample) const { return digest_of(names[indices[sample]]); }

uint32_t Labels::checksum(uint32_t before) const { return extend_checksum(before, indices); }

std::vector<int64_t> Labels::counts() const {
  std::vector<int64_t> counts(names.size());
  for (const int64_t index : indices) ++counts[index];
  return counts;
}

void Labels::normalize(const std::optional<std::string>& encoding) {
  std::map<std::string, int64_t> places;
  std::vector<int64_t> new_places;
  std::vector<std::string> distinct;
  for (std::string& name : names) {
    if (encoding && !decode(name, "UTF-8").is_whole) {
      if (const Decoded decoded = decode(name, *encoding); decoded.is_whole) name = decoded.text;
    }
    const auto [entry, is_new] = places.emplace(composed(name), std::ssize(distinct));
    if (is_new) distinct.push_back(entry->first);
    new_places.push_back(entry->second);
  }
  names = std::move(distinct);
  for (int64_t& index : indices) index = new_places[index];
}

Numbers Numbers::select(const std::vector<int64_t>& samples) const {
  Numbers chosen{names};
  if (empty()) return chosen;
  for (const int64_t sample : samples) {
    const auto first = values.begin() + sample * std::ssize(names);
    chosen.values.insert(chosen.values.end(), first, first + std::ssize(names));
  }
  return chosen;
}

uint64_t Numbers::digest(int64_t sample) const {
  return digest_of(std::span(values).subspan(sample * names.size(), names.size()));
}

uint32_t Numbers::checksum(uint32_t before) const { return extend_checksum(before, values); }

bool look_like_labels(const std::vector<double>& values) {
  if (!std::ranges::all_of(values, [](double value) { return value == std::round(value); })) {
    return false;
  }
  const std::set distinct(values.begin(), values.end());
  if (distinct.empty() || 2 * distinct.size() > values.size() + 2) return false;
  // Many classes are numbered from 0 or 1 without a gap, which measurements seldom are.
  const double first = *distinct.begin();
  const bool is_numbering =
      (first == 0 || first == 1) && *distinct.rbegin() - first + 1 == std::ssize(distinct);
  return distinct.size() <= 20 || (is_numbering && 5 * distinct.size() <= values.size());
}

}  // namespace convoy::detail
