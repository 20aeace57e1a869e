#pragma once

#include "base/files.hpp"
#include "onnx/file.hpp"

namespace convoy::detail::onnx {

/// The file appears whole or not at all. Throws if it would pass protobuf's limit of 2 GiB.
void write_onnx(const Path& path, const File& file);

}  // namespace convoy::detail::onnx
