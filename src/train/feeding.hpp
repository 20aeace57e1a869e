// From a run's samples to its feed.
#pragma once

#include "data/feeds/feed.hpp"
#include "train/training_data.hpp"

namespace convoy::detail {

struct Feeding {
  std::unique_ptr<Feed> feed;
  int64_t batch = 0;
  bool is_streamed = false;
};

/// The model and the data must outlast the feed. Settles `patches_per_read`.
Feeding make_feeding(const Model& model, const TrainingData& data, Settings& settings,
                     Device device, const Communicator& ranks, Warnings& warnings);

/// The samples' pictures as the preprocessing frames them. Both must outlast the column.
PictureColumn column_of(const PictureSet& pictures, const std::vector<PictureFacts>& facts,
                        const Preprocessing& preprocessing);

/// i64[N] of places among `classes`. Throws for a label that is not there.
Tensor labels_among(const Labels& labels, const std::vector<std::string>& classes,
                    std::string_view origin);

}  // namespace convoy::detail
