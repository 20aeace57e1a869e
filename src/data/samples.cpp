#include "data/samples.hpp"

#include <algorithm>

namespace convoy::detail {

int64_t Samples::unreadable() const {
  return std::ranges::count_if(skipped, &Skipped::is_unreadable);
}

Samples Samples::select(const std::vector<int64_t>& indices) const {
  Samples chosen{.pictures = pictures.select(indices),
                 .table = table.empty() ? Table() : table.select(indices),
                 .paired = paired.select(indices),
                 .are_masks = are_masks,
                 .marks_defects = marks_defects,
                 .mask_classes = mask_classes,
                 .target_columns = target_columns,
                 .other_columns = other_columns,
                 .is_as_told = is_as_told,
                 .doubt = doubt,
                 .skipped = skipped,
                 .warnings = warnings};
  for_each_target_field([&](auto field) { chosen.*field = (this->*field).select(indices); });
  for (size_t i = 0; i < indices.size() && !groups.empty(); ++i)
    chosen.groups.push_back(groups[indices[i]]);
  return chosen;
}

bool Samples::keep_only(TargetKind kind) {
  bool has_any = false;
  for_each_target_field([&](auto field) {
    if ((this->*field).kind != kind) this->*field = {};
    has_any = has_any || !(this->*field).empty();
  });
  return has_any;
}

std::vector<std::string> Samples::target_names() const {
  std::vector<std::string> names = mask_classes;
  for_each_target_field([&](auto field) {
    if (names.empty()) names = (this->*field).names;
  });
  return names;
}

Labels Samples::strata() const {
  Labels groups;
  for_each_target_field([&](auto field) {
    if (groups.empty()) groups = (this->*field).strata();
  });
  return groups;
}

}  // namespace convoy::detail
