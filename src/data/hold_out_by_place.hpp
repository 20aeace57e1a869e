// How models and checkpoints of format 1 have split their data, and know it again.
#pragma once

#include "data/survey.hpp"

namespace convoy::detail {

/// How many samples a class of that size gives, in any format.
int64_t held_out_of(int64_t size, double fraction);

std::vector<bool> held_out_by_place(const Labels& labels, int64_t samples, double fraction,
                                    uint64_t seed);

/// Whether many of a model's marks are those of these samples. A table needs its format.
bool bear_marks(const SurveyedSamples& samples, const std::optional<TableFormat>& format,
                const std::vector<int64_t>& marks);

}  // namespace convoy::detail
