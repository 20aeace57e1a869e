// How models and checkpoints of format 1 have split their data, and know it again.
#pragma once

#include "data/sample_keys.hpp"

namespace convoy::detail {

/// How many samples a class of that size gives, in any format.
int64_t held_out_of(int64_t size, double fraction);

std::vector<bool> held_out_by_place(const Labels& labels, int64_t samples, double fraction,
                                    uint64_t seed);

/// Of the samples that are held out, those that are no copies of the others. This split never
/// claimed to know copies, so a row that may well recur by chance stays.
std::vector<int64_t> held_out_without_copies(const SampleKeys& keys,
                                             const std::vector<bool>& are_held);

/// Whether many of a model's marks are those of these samples. A table needs its format.
bool bear_marks(const SurveyedSamples& samples, const std::optional<TableFormat>& format,
                const std::vector<int64_t>& marks);

}  // namespace convoy::detail
