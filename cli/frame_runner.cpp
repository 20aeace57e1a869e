#include "frame_runner.hpp"

#include "model/box_drawing.hpp"

namespace convoy::detail::cli {
namespace {

/// A video has no palette, so places in one become levels of grey.
Tensor pixels_of_mask(const Model& model, const Tensor& classes) {
  const Picture mask = model.masks.mask_of(classes);
  return mask.indices.defined() ? mask.indices : mask.pixels;
}

}  // namespace

struct FrameRunner::Batch {
  const std::string& video;
  int64_t first;
  const std::vector<Frame>& frames;
  FrameOutlets outlets;
  std::vector<Frame> results = {}, drawings = {};

  [[nodiscard]] Origin origin(int64_t place) const {
    return {video.empty() ? frames[place].picture : video, {{first + place, frames[place].time}}};
  }
  void add_drawing(int64_t place, const Picture& drawing) {
    drawings.push_back({drawing.pixels, frames[place].time});
  }
};

FrameRunner::FrameRunner(const Prediction& job)
    : model_(&job.model), chain_(job.earlier, job.device, job.tile_side()) {
  if (model_->task->paints()) {
    painter_ = std::make_unique<Painter>(*model_, job.device, job.tile_side());
  } else if (model_->task->finds_boxes()) {
    detector_ = std::make_unique<Detector>(
        *model_, job.device, DetectorOptions{.tile_side = job.flags.tile.value_or(0)});
  } else {
    predictor_ = std::make_unique<Predictor>(*model_, job.device);
    if (job.flags.draw) explainer_ = std::make_unique<Explainer>(*model_, job.device);
  }
}

void FrameRunner::run(const std::string& video, int64_t first, const std::vector<Frame>& frames,
                      const FrameOutlets& outlets) const {
  std::vector<std::string> names;
  std::vector<Picture> pictures;
  for (const Frame& frame : frames) {
    names.push_back(video.empty() ? frame.picture
                                  : fmt::format("{}[{}]", video, first + std::ssize(names)));
    pictures.push_back({frame.pixels});
  }
  Batch batch{video, first, frames, outlets};
  chain_.run({.pictures = {std::move(names), std::move(pictures)}}, 0, {},
             [&](const Samples& samples, int64_t place) {
               if (painter_) paint(samples.pictures, place, batch);
               if (detector_) detect(samples.pictures, place, batch);
               if (predictor_) answer(samples, place, batch);
             });
  if (outlets.results) outlets.results->write(std::move(batch.results));
  if (outlets.drawings) outlets.drawings->write(std::move(batch.drawings));
  if (outlets.rows) outlets.rows->flush();
}

void FrameRunner::paint(const PictureSet& pictures, int64_t first, Batch& batch) const {
  const bool is_mask = model_->task->form() == AnswerForm::mask;
  painter_->paint(pictures, {}, [&](const Painter::Results& results) {
    for (const auto& [i, result] : results) {
      batch.results.push_back({is_mask ? pixels_of_mask(*model_, result.pixels) : result.pixels,
                               batch.frames[first + i].time});
      if (!batch.outlets.drawings) continue;
      Drawing drawing(pictures.read(i), Drawing::Use::frame);
      model_->task->draw(drawing, *model_, result.pixels);
      batch.add_drawing(first + i, drawing.finish());
    }
  });
}

void FrameRunner::detect(const PictureSet& pictures, int64_t first, Batch& batch) const {
  detector_->run(pictures, [&](int64_t i, const Detections& found) {
    if (batch.outlets.rows) batch.outlets.rows->write(batch.origin(first + i), found, nullptr);
    if (batch.outlets.drawings)
      batch.add_drawing(first + i, with_boxes_drawn(pictures.read(i), found.boxes, model_->names,
                                                    Drawing::Use::frame));
  });
}

void FrameRunner::answer(const Samples& samples, int64_t first, Batch& batch) const {
  const auto take = [&](int64_t i, const RowOutputs& row) {
    if (batch.outlets.rows) batch.outlets.rows->write(batch.origin(first + i), row.answer, nullptr);
    if (explainer_)
      batch.add_drawing(first + i,
                        explainer_->drawing_of(samples.pictures.read(i), row, Drawing::Use::frame));
  };
  Warnings of_tables_alone;
  predictor_->run(samples, take, of_tables_alone);
}

}  // namespace convoy::detail::cli
