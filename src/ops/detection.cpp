#include "ops/detection.hpp"

#include "ops/checks.hpp"
#include "ops/state.hpp"

namespace convoy::detail {
namespace {

void require_mosaic(const Mosaic& mosaic, const TensorType& clock) {
  require_clock(clock);
  if (std::ranges::min(mosaic.window) < 1) fail<ShapeError>("a mosaic's window cannot be empty");
  if (!(mosaic.least_zoom > 0 && mosaic.least_zoom <= mosaic.most_zoom)) {
    fail<ShapeError>("a zoom from {} to {} is no range of factors", mosaic.least_zoom,
                     mosaic.most_zoom);
  }
}

}  // namespace

TensorType MosaicPictures::infer(const TensorType& pictures, const TensorType& clock) const {
  require_mosaic(*this, clock);
  require_pixels(pictures);
  return {pictures.dtype, {pictures.dim(0), pictures.dim(1), window[0], window[1]}};
}

TensorType MosaicBoxes::infer(const TensorType& table, const TensorType& spans,
                              const TensorType& clock) const {
  require_mosaic(*this, clock);
  require_type(table, {table.dtype, {dims<2>(table, "table")[0], TrueBoxRow::width}}, "the table",
               spans);
  require_type(spans, {DType::i64, {dims<2>(spans, "spans")[0], 2}}, "the spans", table);
  return {table.dtype, {spans.dim(0), cells * slots, TrueBoxRow::width}};
}

Types AssignPoints::infer(const TensorType& found, const TensorType& logits,
                          const TensorType& truths) const {
  const auto [n, classes, points, one] = dims<4>(logits, "logits");
  if (points * one != PointGrid{frame[0], frame[1]}.count())
    fail<ShapeError>("{} has no points for a frame of {}x{}", logits, frame[0], frame[1]);
  const int64_t boxes = dims<3>(truths, "true boxes")[1];
  require_type(found, {logits.dtype, {n, 4, points, 1}}, "the found boxes", logits);
  require_type(truths, {logits.dtype, {n, boxes, TrueBoxRow::width}}, "the true boxes", logits);
  const DType real = compute_type(logits.dtype);
  return {{logits.dtype, {n, channels, points, 1}},
          {real, {n, points}},
          {DType::i32, {n, boxes, most_claims}},
          {real, {n, boxes, most_claims}}};
}

}  // namespace convoy::detail
