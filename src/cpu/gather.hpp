#pragma once

#include "kernels/call.hpp"

namespace convoy::detail::cpu {

/// Fills `to`, in order, with the elements of four bytes at the walk's offsets in `from`.
void gather_words(const Walk<1>& walk, const void* from, void* to);

/// Goes through a walk's rows, which lie along its innermost axis, without dividing.
template <size_t K>
class RowCursor {
 public:
  RowCursor(const Walk<K>& walk, int64_t row) : walk_(&walk) {
    for (int axis = 1; axis < walk.rank; row /= walk.extents[axis++]) {
      position_[axis] = row % walk.extents[axis];
      move(axis, position_[axis]);
    }
  }

  /// Those of the row's first element.
  [[nodiscard]] const typename Walk<K>::Offsets& offsets() const { return offsets_; }

  void advance() {
    for (int axis = 1; axis < walk_->rank; ++axis) {
      move(axis, 1);
      if (++position_[axis] < walk_->extents[axis]) return;
      move(axis, -std::exchange(position_[axis], 0));
    }
  }

 private:
  void move(int axis, int64_t steps) {
    for (size_t k = 0; k < K; ++k) offsets_[k] += steps * walk_->strides[axis][k];
  }

  const Walk<K>* walk_;
  Dims position_{};
  typename Walk<K>::Offsets offsets_{};
};

/// Calls `body(index, offsets, length)` for the pieces of rows from element `begin` to `end`.
template <size_t K, class Body>
void for_row_pieces(const Walk<K>& walk, int64_t begin, int64_t end, const Body& body) {
  const int64_t row = walk.rank == 0 ? 1 : walk.extents[0];
  RowCursor<K> cursor(walk, begin / row);
  for (int64_t skipped = begin % row; begin < end; skipped = 0, cursor.advance()) {
    auto first = cursor.offsets();
    for (size_t k = 0; k < K; ++k) first[k] += skipped * walk.strides[0][k];
    const int64_t length = std::min(row - skipped, end - begin);
    body(begin, first, length);
    begin += length;
  }
}

}  // namespace convoy::detail::cpu
