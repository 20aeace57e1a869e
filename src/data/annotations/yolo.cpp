// YOLO's labels: a line for each object, of its class and then its corners as shares of the sides.
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/annotations/formats.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/tag_cells.hpp"
#include "data/tables/text_file.hpp"

namespace convoy::detail {
namespace {

constexpr size_t box_line = 5, triangle_line = 7;

/// NaN for what is no number.
std::vector<double> numbers_of_line(std::string_view line) {
  std::vector<double> numbers;
  for (const std::string& word : pieces_of(line, " \t"))
    numbers.push_back(number_in<double>(word).value_or(NAN));
  return numbers;
}

bool is_a_class_number(double number) {
  return number >= 0 && number <= INT32_MAX && number == std::floor(number);
}
/// Tools let corners stray a little over the edge.
bool is_a_share(double number) { return number >= -0.5 && number <= 1.5; }

Outline outline_of_line(std::string_view line, Size2 size) {
  std::vector<double> numbers = numbers_of_line(line);
  if (numbers.size() != box_line && (numbers.size() < triangle_line || numbers.size() % 2 == 0))
    fail("{} is neither a class with a box, nor one with three corners or more", excerpt(line));
  if (!is_a_class_number(numbers[0]))
    fail("{} does not begin with a class's number", excerpt(line));
  const std::span<double> at = std::span(numbers).subspan(1);
  if (!std::ranges::all_of(at, is_a_share))
    fail("{} has coordinates that are not from 0 to 1", excerpt(line));
  for (size_t i = 0; i < at.size(); ++i) at[i] *= static_cast<double>(size.at(1 - i % 2));
  if (numbers.size() != box_line) return {static_cast<int64_t>(numbers[0]), {polygon_through(at)}};
  return {Outline::unknown,
          {rectangle(at[0] - at[2] / 2, at[1] - at[3] / 2, at[0] + at[2] / 2, at[1] + at[3] / 2)}};
}

}  // namespace

bool has_yolo_polygon(std::string_view text) {
  return std::ranges::any_of(lines_of(text), [](std::string_view line) {
    const std::vector<double> numbers = numbers_of_line(line);
    return numbers.size() >= triangle_line && numbers.size() % 2 == 1 &&
           is_a_class_number(numbers[0]) &&
           std::all_of(numbers.begin() + 1, numbers.end(), is_a_share);
  });
}

OutlinedPicture parse_yolo(std::string_view text, Size2 size) {
  OutlinedPicture picture{.size = size};
  int64_t number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    try {
      if (!line.empty()) picture.outlines.push_back(outline_of_line(line, size));
    } catch (const Error& error) {
      fail("line {}: {}", number, error.what());
    }
  }
  picture.put_small_objects_last();
  return picture;
}

YoloDescription parse_yolo_description(const std::string& text) try {
  limits::recipe_bytes.require(text.size());
  const YAML::Node top = YAML::Load(text);
  if (!top.IsMap() || !top["names"]) return {};
  YoloDescription description{.classes = {}, .has_keypoints = top["kpt_shape"].IsDefined()};
  const YAML::Node names = top["names"];
  for (const auto& entry : names) {
    const int64_t number =
        names.IsMap() ? entry.first.as<int64_t>() : std::ssize(description.classes);
    const auto name = names.IsMap() ? entry.second.as<std::string>() : entry.as<std::string>();
    if (!description.classes.emplace(number, composed(name)).second)
      fail("two names have the number {}", number);
  }
  return description;
} catch (const YAML::Exception& error) {
  fail("line {}: {}", error.mark.line + 1, error.msg);
}

}  // namespace convoy::detail
