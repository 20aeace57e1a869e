#include "data/pictures/picture_set.hpp"

#include <algorithm>
#include <numeric>

#include "base/errors.hpp"
#include "data/pictures/pixels.hpp"

namespace convoy::detail {

PictureSet::PictureSet(std::string source, Tensor array)
    : source_(std::move(source)), array_(std::move(array)), rows_(array_.dim(0)) {
  std::iota(rows_.begin(), rows_.end(), 0);
}

PictureSet::PictureSet(std::string source, std::vector<Picture> pictures)
    : source_(std::move(source)),
      held_(std::make_shared<const std::vector<Picture>>(std::move(pictures))),
      rows_(held_->size()) {
  std::iota(rows_.begin(), rows_.end(), 0);
}

PictureSet::PictureSet(std::vector<std::string> names, std::function<Picture(int64_t)> make)
    : files_(std::move(names)),
      make_(std::make_shared<const std::function<Picture(int64_t)>>(std::move(make))),
      rows_(files_.size()) {
  std::iota(rows_.begin(), rows_.end(), 0);
}

PictureSet::PictureSet(std::vector<std::string> names, std::vector<Picture> pictures)
    : PictureSet(std::move(names), [held = std::move(pictures)](int64_t i) { return held[i]; }) {}

int64_t PictureSet::count() const { return std::max(std::ssize(files_), std::ssize(rows_)); }

std::string PictureSet::name(int64_t index) const {
  return files_.empty() ? fmt::format("{}[{}]", source_, rows_[index]) : files_[index];
}

Picture PictureSet::read(int64_t index) const {
  if (make_) return (*make_)(rows_[index]);
  if (!files_.empty()) return read_picture(files_[index]);
  return held_ ? (*held_)[rows_[index]] : Picture{picture_at(array_, rows_[index])};
}

PictureSet PictureSet::select(const std::vector<int64_t>& indices) const {
  PictureSet chosen;
  if (empty()) return chosen;
  chosen.source_ = source_;
  chosen.array_ = array_;
  chosen.held_ = held_;
  chosen.make_ = make_;
  for (const int64_t index : indices) {
    if (!rows_.empty()) chosen.rows_.push_back(rows_[index]);
    if (!files_.empty()) chosen.files_.push_back(files_[index]);
  }
  return chosen;
}

Tensor PictureSet::whole_array() const {
  return is_array() && count() == array_.dim(0) && std::ranges::is_sorted(rows_) ? array_
                                                                                 : Tensor();
}

}  // namespace convoy::detail
