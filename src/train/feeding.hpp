// From a run's samples to its feed.
#pragma once

#include "data/feeds/feed.hpp"
#include "tasks/task.hpp"

namespace convoy::detail {

struct Feeding {
  std::unique_ptr<Feed> feed;
  int64_t batch = 0;
  bool is_streamed = false;
};

/// The model and the data must outlast the feed.
Feeding make_feeding(const Model& model, const TrainingData& data, const Settings& settings,
                     Device device, const Communicator& ranks, Warnings& warnings);

/// What a dense task's patches are cut from.
PictureSource patch_source(const Model& model, const SurveyedSamples& train);

/// The samples' pictures as the preprocessing frames them. Both must outlast the column.
PictureColumn column_of(const PictureSet& pictures, const std::vector<PictureFacts>& facts,
                        const Preprocessing& preprocessing);

}  // namespace convoy::detail
