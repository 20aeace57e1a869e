// The files in which labelling tools save outlines. A parser takes UTF-8, and its errors name the
// entry but not the file.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "data/annotations/outlines.hpp"

namespace convoy::detail {

/// By the labels of outlines.
using ClassNames = std::map<int64_t, std::string>;

struct OutlinedPictures {
  ClassNames classes;
  std::vector<OutlinedPicture> pictures;
  /// What is wrong with entries that belong to no picture.
  std::vector<std::string> faults = {};
  /// Whether some object has more than a box.
  bool has_outlines = false;
};

/// Whether JSON that begins so may be COCO's.
bool begins_like_coco(std::string_view text);
/// An object that has only a box is unknown within that.
OutlinedPictures parse_coco(std::string_view text);

bool begins_like_labelme(std::string_view text);
/// One picture. Lines and points have no area, and give nothing.
OutlinedPictures parse_labelme(std::string_view text);

/// Whether it has a line of a class and three corners or more, each within the picture.
bool has_yolo_polygon(std::string_view text);
/// The outlines of a picture of that size. An object that has only a box is unknown within that.
OutlinedPicture parse_yolo(std::string_view text, Size2 size);

/// What the YAML file of a YOLO data set says.
struct YoloDescription {
  ClassNames classes;
  /// Its lines then hold a box and points, and no polygon.
  bool has_keypoints = false;
};
YoloDescription parse_yolo_description(const std::string& text);

}  // namespace convoy::detail
