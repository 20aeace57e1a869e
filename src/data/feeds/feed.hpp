// Where a training step's batch comes from. The feeds of one source give the same batches, however
// they hold their data.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "convoy/ops/random.hpp"
#include "data/feeds/sampler.hpp"

namespace convoy::detail {

/// The samples that a feed could no longer read.
struct LostSamples {
  int64_t count = 0;
  /// Of the first.
  std::string reason;
};

class Feed {
 public:
  Feed(Sampler sampler, Device device) : sampler_(std::move(sampler)), device_(device) {}
  virtual ~Feed() = default;
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;

  [[nodiscard]] const Sampler& sampler() const { return sampler_; }
  [[nodiscard]] Device device() const { return device_; }

  /// Called once, inside the step's trace. The targets are undefined if the samples have none.
  virtual Batch trace_batch() = 0;
  /// Called before each step, in turn.
  virtual void prepare(uint64_t /*seed*/, int64_t /*step*/) {}
  [[nodiscard]] virtual LostSamples lost() const { return {}; }

 protected:
  /// Also tells the trace which samples of the batch are this rank's.
  Tensor trace_indices(int64_t samples_in_a_read = 1);

 private:
  Sampler sampler_;
  Device device_;
};

/// One picture of each sample, and the shape that a batch takes from it.
struct PictureColumn {
  /// Gives [1, channels, H, W] on the host, no deeper than `depth`. Threads call it at once.
  std::function<Tensor(int64_t sample)> read;
  DType depth = DType::u8;
  int64_t channels = 1;
  /// Of every picture, when all have the batch's size; otherwise, of a patch.
  Size2 size{0, 0};
  /// Of each picture, if patches are cut from them.
  std::vector<Size2> sizes = {};
  /// How many times the input's size these pictures are.
  int64_t grain = 1;
  /// All the pictures as one batch, if they already are one.
  Tensor array = {};

  /// What holding `samples` of them takes.
  [[nodiscard]] int64_t bytes(int64_t samples) const;
  /// Decodes pictures of one size into a batch on the host.
  [[nodiscard]] Tensor read_all(int64_t samples) const;
};

struct PictureSource {
  int64_t samples = 0;
  PictureColumn inputs;
  /// The targets: pictures, or a row of a tensor for each sample, or neither.
  std::optional<PictureColumn> paired = {};
  Tensor targets = {};
  int64_t patches_per_read = 1;

  [[nodiscard]] int64_t bytes() const;
  [[nodiscard]] TakePatches cutter(const PictureColumn& column, int64_t stream, Share reads) const {
    return {column.size, patches_per_read, column.grain, stream, reads.first * patches_per_read};
  }
};

/// Takes rows of two tensors on one device.
std::unique_ptr<Feed> make_row_feed(const Batch& all, Sampler sampler);
/// Decodes every picture now, and keeps it on the device.
std::unique_ptr<Feed> make_resident_feed(const PictureSource& source, Sampler sampler,
                                         Device device);
/// Decodes each batch on the host's threads, a few steps before it is needed. A sample that
/// cannot be read leaves its place to one of an earlier batch.
std::unique_ptr<Feed> make_streamed_feed(PictureSource source, Sampler sampler, Device device);

}  // namespace convoy::detail
