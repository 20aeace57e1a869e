// The loss and the metric, epoch by epoch.
#pragma once

#include <span>

#include "report/headline.hpp"
#include "report/html.hpp"
#include "report/report.hpp"

namespace convoy::detail {

/// Nothing if there are no epochs.
Html curves_section(std::span<const EpochRecord> epochs, const Headline& headline);

}  // namespace convoy::detail
