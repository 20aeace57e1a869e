#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "graph/attributes.hpp"

namespace convoy::detail {

enum class Task : uint8_t { classify, regress, upscale, denoise, colorize, translate, segment };
inline std::vector<std::string_view> names_of(Task) {
  return {"classify", "regress", "upscale", "denoise", "colorize", "translate", "segment"};
}
inline std::string_view to_string(Task task) { return name_of(task); }

/// Whether it has an answer for each pixel, and so takes pictures of any size.
constexpr bool answers_by_pixel(Task task) {
  return task != Task::classify && task != Task::regress;
}
/// Whether its result is a better copy of its input.
constexpr bool restores_pictures(Task task) {
  return task == Task::upscale || task == Task::denoise;
}
constexpr bool has_classes(Task task) { return task == Task::classify || task == Task::segment; }
/// Whether its answer is a picture's levels, and not named classes or numbers.
constexpr bool makes_pictures(Task task) { return answers_by_pixel(task) && !has_classes(task); }

}  // namespace convoy::detail
