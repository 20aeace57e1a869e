// Feeds whose data lives on the device, so that a step needs nothing from the host.
#include "data/feeds/feed.hpp"
#include "data/pictures/pixels.hpp"
#include "data/reading.hpp"
#include "graph/trace.hpp"

namespace convoy::detail {
namespace {

class RowFeed final : public Feed {
 public:
  RowFeed(const Batch& all, Sampler sampler)
      : Feed(std::move(sampler), all.inputs.device()), all_(all) {}

  Batch trace_batch() override {
    const Tensor indices = trace_indices();
    return {apply_op(TakeRows{}, all_.inputs, indices),
            all_.targets.defined() ? apply_op(TakeRows{}, all_.targets, indices) : Tensor()};
  }

 private:
  Batch all_;
};

/// Pictures of any sizes, as TakePatches reads them.
struct PixelPool {
  Tensor pixels;
  Tensor catalogue;
};

PixelPool pool_of(const PictureColumn& column, Device device) {
  std::vector<int64_t> catalogue;
  int64_t total = 0;
  for (const auto& [height, width] : column.sizes) {
    catalogue.insert(catalogue.end(), {total, height, width});
    total += height * width;
  }
  const Tensor pixels = allocate_tensor({column.depth, {total, column.channels}}, Device::cpu());
  const int64_t count = std::ssize(column.sizes);
  for_each_in_parallel(count, [&](int64_t i) {
    const auto [height, width] = column.sizes[i];
    const Tensor place =
        view_of(pixels, catalogue[3 * i] * column.channels, {1, column.channels, height, width});
    cut_into(place, with_depth(column.read(i), column.depth), {0, 0});
  });
  return {pixels.to(device), Tensor::from_values({count, 3}, catalogue, device)};
}

class PatchFeed final : public Feed {
 public:
  PatchFeed(const PictureSource& source, Sampler sampler, Device device)
      : Feed(std::move(sampler), device), source_(source), inputs_(pool_of(source.inputs, device)) {
    if (source.paired) paired_ = pool_of(*source.paired, device);
  }

  Batch trace_batch() override {
    Trace& trace = *Trace::current();
    const Tensor indices = trace_indices(source_.patches_per_read);
    const int64_t stream = trace.next_stream();
    const auto cut = [&](const PictureColumn& column, const PixelPool& pool) {
      return apply_op(source_.cutter(column, stream, sampler().own()), pool.pixels, pool.catalogue,
                      indices, trace.clock(device()));
    };
    return {cut(source_.inputs, inputs_),
            source_.paired ? cut(*source_.paired, paired_) : Tensor()};
  }

 private:
  PictureSource source_;
  PixelPool inputs_, paired_;
};

}  // namespace

std::unique_ptr<Feed> make_row_feed(const Batch& all, Sampler sampler) {
  return std::make_unique<RowFeed>(all, std::move(sampler));
}

std::unique_ptr<Feed> make_resident_feed(const PictureSource& source, Sampler sampler,
                                         Device device) {
  if (!source.inputs.sizes.empty()) {
    return std::make_unique<PatchFeed>(source, std::move(sampler), device);
  }
  return make_row_feed({source.inputs.read_all(source.samples).to(device),
                        source.targets.defined() ? source.targets.to(device) : Tensor()},
                       std::move(sampler));
}

}  // namespace convoy::detail
