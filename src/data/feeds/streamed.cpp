// A feed for data that does not fit: its memory is a few batches, however many samples there are.
#include "data/feeds/feed.hpp"

#include <cstring>
#include <mutex>
#include <set>

#include "data/feeds/prefetcher.hpp"
#include "data/pictures/pixels.hpp"
#include "graph/backend.hpp"
#include "graph/trace.hpp"

namespace convoy::detail {
namespace {

/// A batch's way to the device.
struct Conduit {
  Conduit(const TensorType& type, Device device)
      : on_device(allocate_tensor(type, device)),
        uploader(backend_of(device).make_uploader(address_of(on_device), type.bytes())) {
    for (Tensor& slot : slots) {
      slot = tensor_with({type, Device::cpu(), backend_of(device).allocate_pinned(type.bytes())});
    }
  }

  void upload(int64_t slot) const { uploader(address_of(slots.at(slot))); }

  std::array<Tensor, Prefetcher::slots> slots;
  Tensor on_device;
  std::function<void(const void*)> uploader;
};

class StreamedFeed final : public Feed {
 public:
  StreamedFeed(PictureSource source, Sampler sampler, Device device)
      : Feed(std::move(sampler), device), source_(std::move(source)) {
    const int64_t batch = this->sampler().own().count * source_.patches_per_read;
    columns_.push_back(&source_.inputs);
    if (source_.paired) columns_.push_back(&*source_.paired);
    for (const PictureColumn* column : columns_) {
      conduits_.emplace_back(
          TensorType(column->depth, {batch, column->channels, column->size[0], column->size[1]}),
          device);
    }
    if (!source_.targets.defined()) return;
    source_.targets = source_.targets.to(device);
    indices_.emplace(TensorType(DType::i64, {batch}), device);
  }

  Batch trace_batch() override {
    trace_indices(source_.patches_per_read);  // for its stream, and this rank's share
    if (!source_.inputs.sizes.empty()) patch_stream_ = Trace::current()->next_stream();
    for (const Conduit& conduit : conduits_) Trace::current()->set_split(conduit.on_device, true);
    Batch batch{conduits_.front().on_device, {}};
    if (source_.paired) batch.targets = conduits_.back().on_device;
    if (indices_) {
      Trace::current()->set_split(indices_->on_device, true);
      batch.targets = apply_op(TakeRows{}, source_.targets, indices_->on_device);
    }
    return batch;
  }

  void prepare(uint64_t seed, int64_t step) override {
    if (sampler().own().count == 0) return;
    if (!prefetcher_) {
      first_step_ = step;
      prefetcher_.emplace(step, sampler().own().count, [this, seed](int64_t coming, int64_t read) {
        decode({static_cast<int64_t>(seed), coming}, read);
      });
    }
    prefetcher_->take([&](int64_t slot) {
      for (const Conduit& conduit : conduits_) conduit.upload(slot);
      if (indices_) indices_->upload(slot);
    });
  }

  [[nodiscard]] LostSamples lost() const override {
    const std::scoped_lock lock(mutex_);
    return {std::ssize(lost_), first_reason_};
  }

 private:
  /// One for each column, or none if any is lost.
  Tensors read_pictures(int64_t sample) try {
    Tensors pictures;
    for (const PictureColumn* column : columns_)
      pictures.push_back(with_depth(column->read(sample), column->depth));
    return pictures;
  } catch (const Error& error) {
    const std::scoped_lock lock(mutex_);
    if (lost_.empty()) first_reason_ = error.what();
    lost_.insert(sample);
    return {};
  }

  void decode(const std::array<int64_t, 2>& clock, int64_t read) {
    const int64_t sample = sampler().index_at(clock.data(), read);
    const int64_t slot = clock[1] % Prefetcher::slots;
    const Tensors pictures = read_pictures(sample);
    const bool is_slot_new = clock[1] < first_step_ + Prefetcher::slots;
    if (pictures.empty() && !is_slot_new) return;
    if (indices_) levels_of<int64_t>(indices_->slots.at(slot))[read] = sample;
    for (size_t k = 0; k < columns_.size(); ++k) {
      const TakePatches cutter = source_.cutter(*columns_[k], patch_stream_, sampler().own());
      for (int64_t n = read * cutter.per_index; n < (read + 1) * cutter.per_index; ++n) {
        const Tensor place = picture_at(conduits_[k].slots.at(slot), n);
        if (pictures.empty()) {
          std::memset(address_of(place), 0, type_of(place).bytes());
        } else {
          cut_into(place, pictures[k], cutter.corner(clock.data(), n, size_of(pictures[k])));
        }
      }
    }
  }

  PictureSource source_;
  std::vector<const PictureColumn*> columns_;
  /// One for each column.
  std::vector<Conduit> conduits_;
  /// Of the samples that a batch really holds, where their targets are rows.
  std::optional<Conduit> indices_;
  mutable std::mutex mutex_;
  std::set<int64_t> lost_;
  std::string first_reason_;
  int64_t first_step_ = 0;
  int64_t patch_stream_ = 0;
  std::optional<Prefetcher> prefetcher_;
};

}  // namespace

std::unique_ptr<Feed> make_streamed_feed(PictureSource source, Sampler sampler, Device device) {
  return std::make_unique<StreamedFeed>(std::move(source), std::move(sampler), device);
}

}  // namespace convoy::detail
