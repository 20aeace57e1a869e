// One array in NumPy's .npy format.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "convoy/tensor.hpp"
#include "data/layouts/zip.hpp"

namespace convoy::detail {

/// An array whose first axis counts samples. It has at least one element, and at most four axes.
/// Copies share the elements.
class NpyArray {
 public:
  /// NumPy's letters for the kinds of element.
  enum class Kind : char {
    boolean = 'b',
    integer = 'i',
    natural = 'u',
    real = 'f',
    bytes = 'S',
    unicode = 'U',
  };

  explicit NpyArray(const Path& path);
  NpyArray(const Path& archive, const ZipMember& member);
  /// A copy of the elements. `source` names them in messages.
  NpyArray(std::string source, const Tensor& elements);

  /// "FILE", or "FILE:NAME" in an archive.
  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] size_t rank() const { return shape_.size(); }
  [[nodiscard]] int64_t count() const { return shape_[0]; }
  /// How many elements each sample has.
  [[nodiscard]] int64_t sample_size() const;
  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] int64_t element_bytes() const { return element_bytes_; }
  [[nodiscard]] bool is_text() const { return kind_ == Kind::bytes || kind_ == Kind::unicode; }

  /// Turns [N, C, H, W] into [N, H, W, C], and moves no element.
  void move_channels_last();

  /// One sample's numbers, in row-major order. Throws for text.
  void read_sample(int64_t index, std::span<double> numbers) const;
  /// The first element of a sample of text, in UTF-8.
  [[nodiscard]] std::string text(int64_t index) const;
  /// The elements themselves, if they are of this type and lie in row-major order; otherwise null.
  [[nodiscard]] std::shared_ptr<void> memory_as(DType dtype) const;

 private:
  using ReadBytes = std::function<void(void* to, int64_t bytes)>;

  void read(int64_t file_bytes, const ReadBytes& read_bytes);
  /// Takes a type such as "<f4", and tells whether its bytes are in the other order than ours.
  bool set_type(const std::string& description);
  void set_shape(Shape shape, bool is_column_major, int64_t data_bytes);
  template <class T>
  void gather(int64_t index, std::span<double> numbers) const;
  [[noreturn]] void refuse(std::string_view cause) const;

  std::string source_;
  Kind kind_ = Kind::real;
  int64_t element_bytes_ = 0;
  Shape shape_;
  /// In elements.
  Shape strides_;
  Tensor bytes_;
};

}  // namespace convoy::detail
