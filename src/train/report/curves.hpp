// The loss and the metric, epoch by epoch.
#pragma once

#include <span>

#include "train/report/headline.hpp"
#include "train/report/html.hpp"
#include "train/report/report.hpp"

namespace convoy::detail {

/// Nothing if there are no epochs.
Html curves_section(std::span<const EpochRecord> epochs, const Headline& headline);

}  // namespace convoy::detail
