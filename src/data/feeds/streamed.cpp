// A feed for data that does not fit: its memory is a few batches, however many samples there are.
#include "data/feeds/feed.hpp"
#include "data/feeds/prefetcher.hpp"
#include "data/pixels.hpp"
#include "graph/backend.hpp"
#include "graph/trace.hpp"

namespace convoy::detail {
namespace {

/// A column's way to the device.
struct Conduit {
  Conduit(const PictureColumn& column, int64_t batch, Device device) : column(&column) {
    const TensorType type(column.depth, {batch, column.channels, column.size[0], column.size[1]});
    on_device = allocate_tensor(type, device);
    for (Tensor& slot : slots) {
      slot = tensor_with({type, Device::cpu(), backend_of(device).allocate_pinned(type.bytes())});
    }
  }

  const PictureColumn* column;
  std::array<Tensor, Prefetcher::slots> slots;
  Tensor on_device;
};

class StreamedFeed final : public Feed {
 public:
  StreamedFeed(PictureSource source, Sampler sampler, Device device)
      : Feed(std::move(sampler), device), source_(std::move(source)) {
    const int64_t batch = this->sampler().own().count * source_.patches_per_read;
    conduits_.emplace_back(source_.inputs, batch, device);
    if (source_.paired) conduits_.emplace_back(*source_.paired, batch, device);
    if (source_.targets.defined()) source_.targets = source_.targets.to(device);
  }

  Batch trace_batch() override {
    const Tensor indices = trace_indices(source_.patches_per_read);
    if (!source_.inputs.sizes.empty()) patch_stream_ = Trace::current()->next_stream();
    for (const Conduit& conduit : conduits_) Trace::current()->set_split(conduit.on_device, true);
    Batch batch{conduits_.front().on_device, {}};
    if (source_.paired) batch.targets = conduits_.back().on_device;
    if (source_.targets.defined()) batch.targets = apply_op(TakeRows{}, source_.targets, indices);
    return batch;
  }

  void prepare(uint64_t seed, int64_t step) override {
    if (sampler().own().count == 0) return;
    if (!prefetcher_) {
      prefetcher_.emplace(step, sampler().own().count, [this, seed](int64_t coming, int64_t read) {
        decode({static_cast<int64_t>(seed), coming}, read);
      });
    }
    prefetcher_->take([&](int64_t slot) {
      for (const Conduit& conduit : conduits_) {
        backend_of(device()).upload(address_of(conduit.on_device),
                                    address_of(conduit.slots.at(slot)),
                                    type_of(conduit.on_device).bytes());
      }
    });
  }

 private:
  void decode(const std::array<int64_t, 2>& clock, int64_t read) const {
    const int64_t sample = sampler().index_at(clock.data(), read);
    for (const Conduit& conduit : conduits_) {
      const Tensor picture = with_depth(conduit.column->read(sample), conduit.column->depth);
      const TakePatches cutter = source_.cutter(*conduit.column, patch_stream_, sampler().own());
      const Tensor& batch = conduit.slots.at(clock[1] % Prefetcher::slots);
      for (int64_t n = read * cutter.per_index; n < (read + 1) * cutter.per_index; ++n) {
        cut_into(picture_at(batch, n), picture, cutter.corner(clock.data(), n, size_of(picture)));
      }
    }
  }

  PictureSource source_;
  std::vector<Conduit> conduits_;
  int64_t patch_stream_ = 0;
  std::optional<Prefetcher> prefetcher_;
};

}  // namespace

std::unique_ptr<Feed> make_streamed_feed(PictureSource source, Sampler sampler, Device device) {
  return std::make_unique<StreamedFeed>(std::move(source), std::move(sampler), device);
}

}  // namespace convoy::detail
