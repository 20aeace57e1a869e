// Lets ranks divide a survey between them.
#pragma once

#include <map>

#include "data/survey.hpp"
#include "graph/ranks.hpp"

namespace convoy::detail {

/// The reason for each sample that cannot be read, by its index.
using Unreadable = std::map<int64_t, std::string>;

/// Compares the files' names and bytes.
void require_same_files(const Samples& samples, const Communicator& ranks);

/// Adds what the other ranks have found in their shares.
void pool_surveys(SurveyedSamples& surveyed, Unreadable& unreadable, Share own,
                  const Communicator& ranks);

}  // namespace convoy::detail
