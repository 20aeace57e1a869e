#include "model/detector.hpp"

#include "base/errors.hpp"
#include "model/box_tiles.hpp"
#include "model/predictor.hpp"
#include "plan/program.hpp"

namespace convoy::detail {
namespace {

Body proposals_of(const Model& model, Device device, bool gives_raw) {
  return [&model, gives_raw, forward = inference_of(model, device)](const Tensors& frames) {
    const Tensor output = forward(frames.front());
    const Tensor answer = model.task->answer(model, frames.front(), output);
    return gives_raw ? Tensors{answer, output} : Tensors{answer};
  };
}

Picture part_of_picture(const Picture& picture, const Region& region) {
  if (region.size == size_of(picture.pixels)) return picture;
  return {.pixels = cut_out(picture.pixels, region),
          .alpha = picture.alpha.defined() ? cut_out(picture.alpha, region) : Tensor(),
          .padding = picture.padding};
}

}  // namespace

/// Takes the parts of pictures in turn, and visits each picture after its last.
class Detector::Batches {
 public:
  /// Of a picture, or of one of its tiles.
  struct FramedPart {
    int64_t picture;
    Region region;
    Tensor frame;
    /// A picture's last part is all of it.
    bool is_last = true;
  };

  Batches(const Detector& detector, int64_t size, const Visit& visit)
      : detector_(&detector), size_(size), visit_(&visit) {}

  void add(FramedPart part) {
    waiting_.push_back(std::move(part));
    if (std::ssize(waiting_) == size_) flush();
  }

  void flush() {
    if (waiting_.empty()) return;
    Tensors frames;
    for (const FramedPart& part : waiting_) frames.push_back(part.frame);
    // Batches of one size share one plan, so the last is filled up with copies that nobody sees.
    frames.resize(size_, Tensor(frames.back()));
    const Tensor batch = size_ == 1 ? frames.front() : stack_pictures(frames);
    Tensors outputs = detector_->outputs_of_({batch.to(detector_->device_)});
    for (Tensor& output : outputs) output = output.to(Device::cpu());

    std::vector<TileBoxes> found(waiting_.size());
    for_each_in_parallel(std::ssize(waiting_), [&](int64_t k) {
      found[k] = boxes_in(waiting_[k].region, picture_at(outputs.front(), k));
    });
    for (int64_t k = 0; const FramedPart& part : std::exchange(waiting_, {})) {
      tiles_.push_back(std::move(found[k]));
      if (part.is_last) {
        (*visit_)(part.picture, {part.region.size, merged_across_seams(std::exchange(tiles_, {})),
                                 outputs.size() > 1 ? picture_at(outputs.back(), k) : Tensor()});
      }
      ++k;
    }
  }

 private:
  [[nodiscard]] TileBoxes boxes_in(const Region& region, const Tensor& answer) const {
    const Preprocessing& input = detector_->model_->preprocessing;
    const FrameMap map(region, input.size, *input.fit);
    TileBoxes tile{region, suppressed(levels_of<float>(answer), detector_->thresholds_)};
    for (FoundBox& found : tile.boxes) found.box = map.to_picture(found.box);
    std::erase_if(tile.boxes, [](const FoundBox& found) { return found.box.empty(); });
    return tile;
  }

  const Detector* detector_;
  int64_t size_;
  const Visit* visit_;
  std::vector<FramedPart> waiting_;
  /// Of the picture that is not yet complete.
  std::vector<TileBoxes> tiles_;
};

Detector::Detector(const Model& model, Device device, const DetectorOptions& options)
    : model_(&model),
      device_(device),
      options_(options),
      thresholds_(options.gives_all ? std::vector<double>(model.names.size()) : model.thresholds),
      outputs_of_(
          compile_inference(proposals_of(model, device, options.gives_all), model.bfloat16)) {}

void Detector::run(const PictureSet& pictures, const Visit& visit, const OnUnreadable& skip) const {
  const Preprocessing& input = model_->preprocessing;
  const int64_t count = pictures.count();
  if (count == 0) return;
  const bool has_tiles = options_.tile_side > 0;
  const int64_t most = ceil_div(pixels_in_a_batch(device_), input.size[0] * input.size[1]);
  const int64_t size = has_tiles ? most : std::min(most, count);
  Batches batches(*this, size, visit);
  const int64_t at_once = has_tiles ? 1 : round_up(host_threads(), size);

  // A picture that is cut into tiles stays whole in memory, and they are framed a few at a time.
  const auto read = [&](int64_t i) {
    const Picture picture = pictures.read(i);
    input.require_usable(picture, pictures.name(i));
    return std::pair(size_of(picture.pixels), has_tiles ? picture : Picture{input.frame(picture)});
  };
  const auto add_tiles = [&](int64_t i, const Picture& picture) {
    const std::vector<Region> tiles =
        tiles_for_boxes(size_of(picture.pixels), input.size, options_.tile_side);
    const auto frame = [&](int64_t k) { return input.frame(part_of_picture(picture, tiles[k])); };
    const int64_t all = std::ssize(tiles);
    for (int64_t first = 0; first < all; first += host_threads()) {
      for (const auto& [k, framed] :
           read_range(first, std::min<int64_t>(host_threads(), all - first), frame, {}))
        batches.add({i, tiles[k], framed, k + 1 == all});
    }
  };
  for (int64_t first = 0; first < count; first += at_once) {
    for (const auto& [i, picture] :
         read_range(first, std::min(at_once, count - first), read, skip)) {
      has_tiles ? add_tiles(i, picture.second)
                : batches.add({i, {.size = picture.first}, picture.second.pixels});
    }
  }
  batches.flush();
}

}  // namespace convoy::detail
