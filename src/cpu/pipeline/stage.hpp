// One stage of a pipeline, on one band. Its core fills a tile that stays in the first cache, its
// steps pass over that, and the tile is then stored. Where it can, the core writes in place.
#pragma once

#include "cpu/pipeline/panels.hpp"
#include "cpu/pipeline/schedule.hpp"

namespace convoy::detail::cpu {

struct Band {
  const Launch& launch;
  int64_t sample;
  /// Of the stage's result.
  Range lines, channels;
  /// The first window's first element, and the first pixel's first channel of the result.
  std::byte *input, *result;
  /// Room for StageKernel::tile_floats.
  float* scratch;
  /// Where each channel's sum is added, or null.
  float* sums;
};

class StageKernel {
 public:
  StageKernel(const KernelRequest& request, const Pipeline& pipeline, size_t index,
              const PictureLayout& input, const PictureLayout& result, int64_t most_lines);

  [[nodiscard]] int64_t tile_floats() const;
  void run(const Band& band) const;

 private:
  void prepare_integers(const int8_t* weights);
  void choose_blocks();
  void list_windows(const WindowRuns& runs, int64_t most_lines);
  /// What a tile's pixels should be a multiple of, if there is room for `most`.
  [[nodiscard]] int64_t pixel_unit(int64_t most) const;
  /// In elements. Each tile of a block of channels fetches its share of the next block's weights.
  [[nodiscard]] Range weights_to_fetch(const Band& band, Range pixels, Range channels) const;

  /// Pixels count from the band's first.
  void run_tile(const Band& band, Range pixels, Range channels) const;
  void copy(const Band& band, Range pixels, Range channels, const Rows& to) const;
  void slide(const Band& band, Range pixels, Range channels, const Rows& to) const;
  void multiply(const Band& band, Range pixels, Range channels, float* to, Offsets rows) const;
  void multiply_groups(const Multiplication& all, const Band& band, Range channels) const;
  void multiply_integers(const Band& band, Range pixels, Range channels, const Rows& to) const;
  void run_in_place(const Band& band) const;

  [[nodiscard]] Rows rows_at(std::byte* first, const PictureLayout& layout, int64_t pixel,
                             int64_t channel) const;
  /// Calls `body(piece)` on runs of the pixels, each of which has even steps in that layout.
  template <class Body>
  void for_even_runs(Range pixels, const PictureLayout& layout, const Body& body) const;

  Pipeline::Stage stage_;
  PictureLayout input_, result_;
  std::optional<PanelLayout> panels_;
  LeadingSteps leading_;
  TileSteps steps_;
  /// Whether the core does all of the stage's work.
  bool works_in_place_ = false;
  /// For a map: whether its input can serve as its tile.
  bool reads_in_place_ = false;
  /// A tile has up to so many channels, and begins at a multiple of the unit.
  int64_t block_channels_, channel_unit_;

  // For a dense stage. A list is empty where its offsets are even.
  std::vector<int64_t> windows_, runs_, result_pixels_;
  int64_t run_length_ = 0;
  bool mixes_channels_;
  const IntegerRoutines* integers_ = nullptr;
  std::vector<int32_t> starts_;
  int short_products_ = 1;
};

}  // namespace convoy::detail::cpu
