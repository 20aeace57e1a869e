// Sorts pictures into inputs and targets, by the names of their folders or else by their own.
#pragma once

#include "data/layouts/inventory.hpp"

namespace convoy::detail {

struct PictureRoles {
  PicturePlaces inputs, targets;
  /// What lies beside folders of the usual names, and is neither.
  PicturePlaces others;
  /// Such as `images/` and `masks/`, which are never classes.
  bool has_usual_names = false;
};

/// What --inputs or --targets leaves open, names settle.
PictureRoles sort_by_role(const Inventory& inventory);

/// Such as "clean". These may as well be classes, so only the pictures can tell.
bool names_a_restoration(const NameWords& words);

}  // namespace convoy::detail
