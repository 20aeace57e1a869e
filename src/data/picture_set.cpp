#include "data/picture_set.hpp"

#include <algorithm>
#include <numeric>

#include "data/pixels.hpp"
#include "graph/errors.hpp"

namespace convoy::detail {

PictureSet::PictureSet(std::string source, Tensor array)
    : source_(std::move(source)), array_(std::move(array)), rows_(array_.dim(0)) {
  std::iota(rows_.begin(), rows_.end(), 0);
}

int64_t PictureSet::count() const { return is_array() ? std::ssize(rows_) : std::ssize(files_); }

std::string PictureSet::name(int64_t index) const {
  return is_array() ? fmt::format("{}[{}]", source_, rows_[index]) : files_[index];
}

Picture PictureSet::read(int64_t index) const {
  if (!is_array()) return read_picture(files_[index]);
  return {picture_at(array_, rows_[index])};
}

PictureSet PictureSet::select(const std::vector<int64_t>& indices) const {
  PictureSet chosen;
  if (empty()) return chosen;
  chosen.source_ = source_;
  chosen.array_ = array_;
  for (const int64_t index : indices) {
    if (is_array()) {
      chosen.rows_.push_back(rows_[index]);
    } else {
      chosen.files_.push_back(files_[index]);
    }
  }
  return chosen;
}

Tensor PictureSet::whole_array() const {
  return is_array() && count() == array_.dim(0) && std::ranges::is_sorted(rows_) ? array_
                                                                                 : Tensor();
}

}  // namespace convoy::detail
