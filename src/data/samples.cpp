#include "data/samples.hpp"

#include <algorithm>

namespace convoy::detail {

int64_t Samples::unreadable() const {
  return std::ranges::count_if(skipped, &Skipped::is_unreadable);
}

Samples Samples::select(const std::vector<int64_t>& indices) const {
  Samples chosen{.pictures = pictures.select(indices),
                 .table = table.empty() ? Table() : table.select(indices),
                 .labels = {labels.names},
                 .numbers = {numbers.names},
                 .paired = paired.select(indices),
                 .are_masks = are_masks,
                 .target_column = target_column,
                 .doubt = doubt,
                 .skipped = skipped,
                 .warnings = warnings};
  const auto width = std::ssize(numbers.names);
  for (const int64_t index : indices) {
    if (!labels.empty()) chosen.labels.indices.push_back(labels.indices[index]);
    if (numbers.empty()) continue;
    const auto first = numbers.values.begin() + index * width;
    chosen.numbers.values.insert(chosen.numbers.values.end(), first, first + width);
  }
  return chosen;
}

}  // namespace convoy::detail
