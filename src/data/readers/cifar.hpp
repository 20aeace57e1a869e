// The binary versions of CIFAR-10 and CIFAR-100.
#pragma once

#include "data/readers/part_reader.hpp"

namespace convoy::detail {

/// Those of the files that have CIFAR's names, gathered into parts.
PartReaders find_cifar_files(const std::vector<Path>& files);

}  // namespace convoy::detail
