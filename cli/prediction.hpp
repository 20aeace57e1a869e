// What the parts of `predict` share.
#pragma once

#include "answers.hpp"
#include "commands.hpp"
#include "model/chain.hpp"
#include "model/predict_files.hpp"

namespace convoy::detail::cli {

inline constexpr std::string_view default_folder = "predictions";

struct Prediction {
  const PredictFlags& flags;
  const CommonFlags& common;
  Device device;
  /// Those whose pictures go to the next, and the one whose answers are wanted.
  std::vector<Model> earlier = {};
  Model model = {};
  std::vector<Input> inputs = {};
  OnUnreadable skip = {};

  [[nodiscard]] const Model& first_model() const {
    return earlier.empty() ? model : earlier.front();
  }
  [[nodiscard]] int64_t tile_side() const;
  /// Visits what the last model is to take, in order.
  void for_each_batch(const PainterChain::Visit& visit) const;

  /// Throws if an output would replace a model or an input.
  void protect_inputs(const std::vector<Path>& outputs) const;
  /// The same, and for any file that is not a picture of Convoy's.
  void protect_pictures(const std::vector<Path>& places) const;
  /// A file for each picture's drawing, or none without --draw.
  [[nodiscard]] std::vector<Path> place_drawings() const;

  [[nodiscard]] AnswerFormat format_of_answers() const;
  /// Says where an input's result has gone.
  [[nodiscard]] std::string line_for_file(const std::string& input, const Path& output,
                                          const Path* drawing) const;
};

/// Under whichever spelling or link, although neither need exist yet.
void require_apart(const PaintedFiles& files);

void write_boxes(const Prediction& job);

/// Whether the inputs are videos or a stream, or the results are to be.
bool has_frames(const Prediction& job);
void predict_frames(Prediction& job);

}  // namespace convoy::detail::cli
