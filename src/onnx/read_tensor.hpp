// ONNX's TensorProto, with its data inside or in a file beside the model.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/files.hpp"
#include "onnx/file.hpp"

namespace convoy::detail::onnx::importing {

struct NamedArray {
  std::string name;
  Array array;
};

/// Reads the tensors of one model. It allocates only what a file is seen to hold.
class TensorReader {
 public:
  /// External data must lie inside `folder`, and is refused without one.
  explicit TensorReader(std::optional<Path> folder) : folder_(std::move(folder)) {}

  /// An array of a type that Convoy does not read has no bytes.
  NamedArray read(const SharedBytes& message);
  [[nodiscard]] const std::map<Path, uint64_t>& bytes_taken() const { return taken_; }

 private:
  SharedBytes read_external(const std::map<std::string, std::string>& entries, uint64_t bytes);

  std::optional<Path> folder_;
  std::map<Path, SharedBytes> files_;
  /// The bytes taken from each file, so that many tensors cannot all claim the same ones.
  std::map<Path, uint64_t> taken_;
};

}  // namespace convoy::detail::onnx::importing
