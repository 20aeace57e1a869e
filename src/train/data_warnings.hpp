#pragma once

#include "data/survey.hpp"

namespace convoy::detail {

/// The reader's warnings, and lines on the files that were left out.
Warnings warnings_of(const Samples& samples);

/// The warning that samples of a part are not scored, since training has them.
std::string describe_copies(int64_t count, std::string_view part);

}  // namespace convoy::detail
