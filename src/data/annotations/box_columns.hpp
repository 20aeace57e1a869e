// Which columns of a table hold boxes, by their names or, without a header, by their order.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace convoy::detail {

/// What a box's four numbers are.
enum class BoxForm : uint8_t {
  corners,           ///< Left, top, right and bottom.
  corner_and_sides,  ///< Left, top, width and height.
  centre_and_sides,
  point_and_sides,  ///< An x and a y, which are the corner or the centre.
  unstated,         ///< One of the first two.
};

struct BoxColumns {
  BoxForm form = BoxForm::corners;
  /// Four columns, or one whose cells are lists.
  std::vector<int64_t> numbers = {};
  /// The picture's.
  std::optional<int64_t> height = {}, width = {};
  std::optional<int64_t> difficult = {}, crowd = {};
  /// Those that are named for the class, of which all but one are too many.
  std::vector<int64_t> classes = {};
  /// The one that is named for the picture.
  std::optional<int64_t> picture = {};
};

std::optional<BoxColumns> box_columns_named(const std::vector<std::string_view>& header);
/// From a row of a table without a header: RetinaNet's order, or TensorFlow's.
std::optional<BoxColumns> box_columns_like(const std::vector<std::string_view>& row);

}  // namespace convoy::detail
