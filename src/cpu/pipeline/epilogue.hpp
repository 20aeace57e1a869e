// A stage's steps, split into what its core does in registers and passes over a tile after that.
#pragma once

#include "cpu/routines.hpp"
#include "graph/backend.hpp"
#include "ops/pipeline.hpp"

namespace convoy::detail::cpu {

Coding coding_of(const std::optional<FakeQuantize>& levels);
Coding coding_of_operand(const Pipeline& pipeline, int operand);

/// The first steps, as a Destination does them.
struct LeadingSteps {
  /// For each channel, and for the rest of the last vector.
  std::vector<float> scale, bias;
  bool scales = false;
  /// The operand that is added, or 0.
  int addend = 0;
  bool rectifies = false;
  float ceiling = INFINITY;

  LeadingSteps() = default;
  /// Takes the steps that are constant for each channel out of `steps`. Integers' sums are scaled
  /// back to floats first.
  LeadingSteps(const KernelRequest& request, const Pipeline::Stage& stage,
               std::vector<Pipeline::Step>& steps);

  /// Each of these takes the next step too, if it is of that kind.
  void take_addend(const Pipeline& pipeline, std::vector<Pipeline::Step>& steps);
  void take_relu(std::vector<Pipeline::Step>& steps);

  /// For a result whose first element is this one of the stage's, which is of this channel.
  [[nodiscard]] Destination destination(const Launch& launch, float* data, int64_t element,
                                        int64_t channel) const;
};

/// Drops the last steps, as far as storing in this coding does their work anyway.
void drop_steps_implied_by(const Coding& stored, std::vector<Pipeline::Step>& steps);

/// Some channels of neighbouring pixels of one sample, as floats.
struct Tile {
  int64_t sample;
  Range pixels, channels;
  Rows rows;
};

/// The other steps. The last few are done while a tile is stored, and each earlier one is a pass.
class TileSteps {
 public:
  TileSteps() = default;
  TileSteps(const Pipeline& pipeline, const Pipeline::Picture& picture,
            std::vector<Pipeline::Step> steps);

  [[nodiscard]] bool has_passes() const { return !passes_.empty(); }
  /// In place, on a tile whose rows are padded and have no gaps.
  void run_passes(const Launch& launch, const Tile& tile) const;
  /// `sums` may be null.
  void store(const Launch& launch, const Tile& tile, float* sums, const Rows& to) const;

 private:
  struct Pass : Pipeline::Step {
    ElementLoop loop;
    Coding coding;
    int64_t sample_step, pixel_step;

    void combine_in(Finishing& finishing, const Launch& launch, const Tile& tile) const;
  };

  std::vector<Pass> passes_;
  std::optional<Pass> combination_;
  /// Only its activation is set.
  Finishing last_{};
};

}  // namespace convoy::detail::cpu
