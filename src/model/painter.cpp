#include "model/painter.hpp"

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "model/predictor.hpp"

namespace convoy::detail {
namespace {

/// From framed pictures to finished ones, or to their pixels' classes.
TensorFunction painting_of(const Model& model, Device device) {
  if (model.picture.is_float) {
    return [answer = answers_of(model, device), white = model.picture.float_white](
               const Tensor& pictures) { return answer(pictures) * white; };
  }
  if (model.task->form() != AnswerForm::mask) return answers_of(model, device);
  return [forward = inference_of(model, device)](const Tensor& pictures) {
    const Tensor classes = argmax(forward(pictures)).to(DType::u8);
    return reshape(classes, {classes.dim(0), 1, classes.dim(1), classes.dim(2)});
  };
}

TensorFunction in_bytes(const TensorFunction& painting) {
  return [=](const Tensor& pictures) {
    return (clamp01(painting(pictures)) * 255 + 0.5).to(DType::u8);
  };
}

}  // namespace

Footprint footprint_of(const Model& model) {
  return model.preprocessing.fit ? Footprint{.reach = std::nullopt} : footprint_of(*model.network);
}

Painter::Painter(const Model& model, Device device, int64_t tile_side)
    : model_(&model),
      device_(device),
      tiler_(tiler_for(painting_of(model, device), tile_side)),
      byte_tiler_(tiler_for(in_bytes(painting_of(model, device)), tile_side)) {
  // From a model from elsewhere, new channels are more often scores than bands.
  if (model.makes_measurements() && model.recipe.empty() &&
      model.outputs() != model.preprocessing.channels) {
    fail(
        "the model gives {} channels, which are no picture; if each pixel is of the class that "
        "scores highest, give --task segment",
        model.outputs());
  }
}

Tiler Painter::tiler_for(TensorFunction painting, int64_t side) const {
  return {std::move(painting),
          footprint_of(*model_),
          model_->picture.scale,
          device_,
          model_->bfloat16,
          model_->seed,
          side};
}

bool Painter::goes_by_channel(const Picture& picture) const {
  return model_->task->traits().restores && model_->preprocessing.channels == 1 &&
         picture.pixels.dim(1) == 3;
}

Picture Painter::blank_result(const Picture& picture) const {
  const Preprocessing& input = model_->preprocessing;
  const Size2 size =
      input.fit ? input.size
                : Region{.size = size_of(picture.pixels)}.scaled(model_->picture.scale).size;
  if (model_->task->form() == AnswerForm::mask) return {blank_picture(DType::u8, 1, size)};

  const int64_t own_channels = picture.pixels.dim(1);
  int64_t channels = model_->target_preprocessing().channels;
  const bool stays_grey = own_channels == 1 && model_->outputs() == model_->preprocessing.channels;
  if (stays_grey || goes_by_channel(picture)) channels = own_channels;
  const bool is_deep = model_->picture.is_deep || picture.pixels.dtype() != DType::u8;
  const DType depth = model_->picture.is_float ? DType::f32 : (is_deep ? DType::u16 : DType::u8);
  Picture result{blank_picture(depth, channels, size)};
  if (picture.alpha.defined()) {
    result.alpha = fit_to_frame(with_depth(picture.alpha, result.pixels.dtype()), size,
                                input.fit.value_or(Fit::stretch));
  }
  // A profile for grey cannot describe colour, nor the other way round.
  if (channels == own_channels) result.colour_profile = picture.colour_profile;
  return result;
}

void Painter::paint(const PictureSet& pictures, const OnUnreadable& skip,
                    const std::function<void(const Results&)>& take) const {
  const auto read = [&](int64_t i) {
    Picture picture = pictures.read(i);
    model_->preprocessing.require_usable(picture, pictures.name(i));
    return picture;
  };
  read_in_groups(pictures.count(), pixels_in_a_batch(device_), read, skip,
                 [&](const Results& group) { take(paint_group(group)); });
}

Painter::Results Painter::paint_group(const Results& pictures) const {
  /// Where one run of the network belongs.
  struct Place {
    size_t result;
    int64_t first_channel, channels;
  };
  Results results;
  std::vector<Place> places;
  Tensors inputs;
  for (const auto& [index, picture] : pictures) {
    const int64_t channels =
        results.emplace_back(Numbered<Picture>{index, blank_result(picture)}).value.pixels.dim(1);
    const int64_t runs = goes_by_channel(picture) ? channels : 1;
    for (int64_t c = 0; c < runs; ++c) {
      places.push_back({results.size() - 1, c, channels / runs});
      inputs.push_back(model_->preprocessing.frame(
          runs == 1 ? picture : Picture{channel_of(picture.pixels, c)}));
    }
  }
  const bool are_bytes = model_->task->form() == AnswerForm::picture &&
                         std::ranges::all_of(places, [&](const Place& place) {
                           return results[place.result].value.pixels.dtype() == DType::u8 &&
                                  place.channels == model_->task->answer_channels(*model_);
                         });
  (are_bytes ? byte_tiler_ : tiler_).run(inputs, [&](const Tiler::Piece& piece) {
    const Place& place = places[piece.picture];
    Tensor& pixels = results[place.result].value.pixels;
    const Tensor part = with_depth(with_channels(piece.values, place.channels), pixels.dtype());
    if (part.shape() == pixels.shape()) {
      pixels = part;
    } else {
      paste(pixels, part, piece.corner, place.first_channel);
    }
  });
  return results;
}

}  // namespace convoy::detail
