// The sections of the page. Each gives nothing if it has nothing to show.
#pragma once

#include <span>

#include "report/html.hpp"
#include "report/report.hpp"

namespace convoy::detail {

/// The loss and the main metric, epoch by epoch.
Html curves_section(std::span<const EpochRecord> epochs, const Evaluation& evaluation);

/// A few classes get their whole confusion matrix. Many get the most confused pairs with their
/// part of the matrix, and the weakest classes ahead of the whole list.
Html class_sections(const Evaluation& evaluation);

/// What the model made of single samples: a section for each kind of example.
Html example_sections(const Examples& examples);

}  // namespace convoy::detail
