// The safetensors container: a little-endian 64-bit length, a JSON header, and row-major data.
#pragma once

#include <map>
#include <string>

#include "base/files.hpp"
#include "convoy/module.hpp"

namespace convoy::detail {

struct TensorFile {
  /// In the order of their data.
  nn::NamedTensors tensors;
  std::map<std::string, std::string> metadata;
};

/// Adds to the metadata a checksum of the whole file.
void write_safetensors(const Path& path, const TensorFile& file);

/// Verifies the checksum if the file has one.
TensorFile read_safetensors(const Readable& source, Device device = {});

/// The same, for a reader of its metadata, whose errors then name the file too.
void interpret_safetensors(const Readable& source, Device device,
                           const std::function<void(const TensorFile&)>& interpret);

/// The names of the tensors and of the metadata, from the header alone. None if that is not sound.
std::vector<std::string> safetensors_keys(const Readable& source);

}  // namespace convoy::detail
