// What a model made of single samples.
#pragma once

#include "report/html.hpp"
#include "report/report.hpp"

namespace convoy::detail {

/// A section for each kind of example that there is.
Html example_sections(const Examples& examples);

}  // namespace convoy::detail
