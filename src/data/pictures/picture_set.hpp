#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/pictures/picture.hpp"

namespace convoy::detail {

/// Pictures in files, which are decoded each time they are read, in one array, each by itself in
/// memory, or made when they are read.
class CONVOY_EXPORT PictureSet {
 public:
  PictureSet() = default;
  explicit PictureSet(std::vector<std::string> files) : files_(std::move(files)) {}
  /// `array` is [N, C, H, W] on the CPU, in u8, u16 or f32. `source` names its file.
  PictureSet(std::string source, Tensor array);
  PictureSet(std::string source, std::vector<Picture> pictures);
  PictureSet(std::vector<std::string> names, std::vector<Picture> pictures);
  /// Any number of threads may call `make`, with a place among the names.
  PictureSet(std::vector<std::string> names, std::function<Picture(int64_t)> make);

  [[nodiscard]] int64_t count() const;
  [[nodiscard]] bool empty() const { return count() == 0; }
  /// Its file, or "FILE[INDEX]".
  [[nodiscard]] std::string name(int64_t index) const;
  /// Any number of threads may call it. A picture of an array shares the array's memory.
  [[nodiscard]] Picture read(int64_t index) const;
  [[nodiscard]] PictureSet select(const std::vector<int64_t>& indices) const;

  [[nodiscard]] bool is_array() const { return array_.defined(); }
  /// The array, if the set is all of it; otherwise undefined.
  [[nodiscard]] Tensor whole_array() const;

 private:
  std::vector<std::string> files_;
  std::string source_;
  Tensor array_;
  std::shared_ptr<const std::vector<Picture>> held_;
  std::shared_ptr<const std::function<Picture(int64_t)>> make_;
  /// Places in one of those three. Pictures that are made have their names in `files_`.
  std::vector<int64_t> rows_;
};

}  // namespace convoy::detail
