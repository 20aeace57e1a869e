// YOLO's labels: a line for each object, of its class and then the centre and sides of its box, or
// its corners, as shares of the picture's sides.
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/annotations/formats.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/text_file.hpp"

namespace convoy::detail {
namespace {

constexpr size_t box_line = 5, triangle_line = 7;

/// NaN for what is no number.
std::vector<double> numbers_of_line(std::string_view line) {
  std::vector<double> numbers;
  while (!(line = trimmed(line)).empty()) {
    // Spaces of any kind lie outside visible ASCII.
    const auto is_visible = [](char letter) { return letter > ' ' && letter <= '~'; };
    const size_t length = std::find_if_not(line.begin() + 1, line.end(), is_visible) - line.begin();
    numbers.push_back(parse_coordinate(line.substr(0, length)).value_or(NAN));
    line.remove_prefix(length);
  }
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

/// Whether the box is followed by points whose third numbers say how well they are seen: 0, 1 or 2.
/// With only 0 and 1, an odd count may as well be a polygon along the picture's edge.
bool ends_with_keypoints(const std::vector<double>& numbers) {
  if (numbers.size() <= box_line || (numbers.size() - box_line) % 3 != 0) return false;
  bool is_certain = numbers.size() % 2 == 0;
  for (size_t i = box_line + 2; i < numbers.size(); i += 3) {
    if (numbers[i] != 0 && numbers[i] != 1 && numbers[i] != 2) return false;
    is_certain = is_certain || numbers[i] == 2;
  }
  return is_certain;
}

DrawnBox box_of_line(std::string_view line, bool has_keypoints, BoxClasses& classes) {
  std::vector<double> numbers = numbers_of_line(line);
  if (numbers.size() < box_line) fail("{} is not a class with a box", excerpt(line));
  if (!is_a_class_number(numbers[0]))
    fail("{} does not begin with a class's number", excerpt(line));
  if (has_keypoints || ends_with_keypoints(numbers)) numbers.resize(box_line);
  if (numbers.size() % 2 == 0) {
    if (!(numbers.back() >= 0 && numbers.back() <= 1))
      fail("{} ends in a number that is no confidence from 0 to 1", excerpt(line));
    numbers.pop_back();
  }
  const std::span<double> at = std::span(numbers).subspan(1);
  if (!std::ranges::all_of(at, is_a_share))
    fail("{} has coordinates that are not from 0 to 1", excerpt(line));
  return {numbers.size() == box_line ? box_centred_at(at[0], at[1], at[2], at[3]) : box_around(at),
          classes.label_of(std::to_string(static_cast<int64_t>(numbers[0])))};
}

/// A path, or a list of them.
std::vector<std::string> paths_in(const YAML::Node& node) {
  if (!node.IsDefined()) return {};
  if (node.IsScalar()) return {node.Scalar()};
  std::vector<std::string> paths;
  for (size_t i = 0; node.IsSequence() && i < node.size(); ++i) {
    if (node[i].IsScalar()) paths.push_back(node[i].Scalar());
  }
  return paths;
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

bool has_yolo_object(std::string_view text) {
  return std::ranges::any_of(lines_of(text), [](std::string_view line) {
    const std::vector<double> numbers = numbers_of_line(line);
    return numbers.size() >= box_line && is_a_class_number(numbers[0]) &&
           std::ranges::none_of(numbers, [](double number) { return std::isnan(number); });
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

BoxedPictures parse_yolo_boxes(std::string_view text, bool has_keypoints) {
  BoxedPictures set;
  BoxedPicture& picture = set.pictures.emplace_back(BoxedPicture{.is_normalized = true});
  for (int64_t number = 0; const std::string_view line : lines_of(text)) {
    const std::string entry = fmt::format("line {}", ++number);
    if (line.empty() || line.starts_with('#')) continue;
    try {
      picture.boxes.emplace_back(box_of_line(line, has_keypoints, set.classes)).entry = entry;
    } catch (const Error& error) {
      picture.note_fault(entry, error.what());
    }
  }
  return set;
}

YoloDescription parse_yolo_description(const std::string& text) try {
  limits::recipe_bytes.require(text.size());
  std::string lines = text;  // yaml-cpp takes no lone CR for the end of one
  if (text.find('\n') == std::string::npos) std::ranges::replace(lines, '\r', '\n');
  const YAML::Node top = YAML::Load(lines);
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
  for (const std::string& root : paths_in(top["path"])) description.root = root;
  for (const char* key : {"train", "val", "valid", "validation", "test"}) {
    for (const std::string& path : paths_in(top[key]))
      description.parts[part_named_in({key}).value_or(Part::train)].push_back(path);
  }
  return description;
} catch (const YAML::Exception& error) {
  fail("line {}: {}", error.mark.line + 1, error.msg);
}

}  // namespace convoy::detail
