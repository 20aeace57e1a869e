// The files around YOLO's labels, which name the classes and the parts.
#pragma once

#include "data/annotations/formats.hpp"
#include "data/layouts/division.hpp"

namespace convoy::detail {

struct YoloFiles : YoloDescription {
  /// The YAML file or the list of names; empty if there is neither.
  std::string source = {};
};

YoloFiles describe_yolo(const Inventory& inventory);

/// The names for the numbers in YOLO's labels. labelImg leaves a list in each folder of labels, and
/// numbers the classes by that alone.
class YoloNames {
 public:
  YoloNames(const Inventory& inventory, const YoloFiles& yolo);

  /// Makes the labels of a file's boxes places among the classes that it gives, or gives null if
  /// nothing names them. Throws for a number that has no name.
  const BoxClasses* relabel(BoxedPictures& labels, std::string_view file) const;
  [[nodiscard]] std::vector<std::string> sources() const;

 private:
  struct List {
    std::string source;
    BoxClasses classes;
  };
  /// The first serves the folders that have none.
  std::vector<List> lists_;
};

/// Gives the members the parts that the YAML file says, and drops those that it leaves out. Paths
/// are found by their ends, since few hold where the data is now. Nothing changes unless the
/// training pictures are found.
void follow_yolo_parts(const Inventory& inventory, const YoloFiles& yolo, Findings& found);

/// The folder that holds the pictures and labels which a YAML file describes.
Path root_described_by(const Path& yaml, const TextChoices& text);

}  // namespace convoy::detail
