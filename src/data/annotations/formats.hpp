// The files in which labelling tools save outlines and boxes. A parser takes UTF-8, and its errors
// name the entry but not the file.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "data/annotations/drawn_boxes.hpp"
#include "data/annotations/outlines.hpp"
#include "data/layouts/names.hpp"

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

/// Any shape that has an area gives its bounding box.
struct BoxedPictures {
  BoxClasses classes = {};
  std::vector<BoxedPicture> pictures = {};
  /// What is wrong with entries that belong to no picture.
  std::vector<std::string> faults = {};
  /// For each picture, if the file itself divides them.
  std::vector<std::optional<Part>> parts = {};
  Warnings warnings = {};
};

/// Whether JSON that begins so may be COCO's.
bool begins_like_coco(std::string_view text);
/// Without parsing it. False only if no object has more than a box.
bool may_have_coco_outlines(std::string_view text);
/// An object that has only a box is unknown within that.
OutlinedPictures parse_coco(std::string_view text);
BoxedPictures parse_coco_boxes(std::string_view text);

bool begins_like_labelme(std::string_view text);
/// One picture. Lines and points have no area, and give nothing.
OutlinedPictures parse_labelme(std::string_view text);
BoxedPictures parse_labelme_boxes(std::string_view text);

/// Pascal VOC's XML, which is about one picture.
bool begins_like_voc(std::string_view text);
BoxedPictures parse_voc(std::string_view text);

/// The XML that CVAT calls "CVAT for images".
bool begins_like_cvat(std::string_view text);
BoxedPictures parse_cvat(std::string_view text);

bool begins_like_createml(std::string_view text);
BoxedPictures parse_createml(std::string_view text);

/// Whether it has a line of a class and three corners or more, each within the picture.
bool has_yolo_polygon(std::string_view text);
/// Whether it has a line of a class and four numbers or more.
bool has_yolo_object(std::string_view text);
/// The outlines of a picture of that size. An object that has only a box is unknown within that.
OutlinedPicture parse_yolo(std::string_view text, Size2 size);
/// One picture, whose classes are named by their numbers.
BoxedPictures parse_yolo_boxes(std::string_view text, bool has_keypoints);

/// What the YAML file of a YOLO data set says.
struct YoloDescription {
  ClassNames classes;
  /// Its lines then hold a box and points, and no polygon.
  bool has_keypoints = false;
  /// The folder that its paths start from, as it was where the file was written.
  std::string root = {};
  /// Folders of pictures, or lists of them.
  std::map<Part, std::vector<std::string>> parts = {};
};
YoloDescription parse_yolo_description(const std::string& text);

}  // namespace convoy::detail
