#include "tasks/perceptual_loss.hpp"

#include "convoy/ops.hpp"
#include "nn/module_state.hpp"

namespace convoy::detail {

LossFunction perceptual_loss(const Pretrained& pretrained, Device device) {
  const auto backbone = std::make_shared<Backbone>(pretrained.architecture.make(1));
  const auto features = std::make_shared<Tensors>();
  // The plan drops the later stages, since no loss reads them.
  backbone->replace_classifier([features](const Tensors& all) {
    *features = {all[1], all[2]};
    return all.back();
  });
  {
    const BlankParameters blank;
    pretrained.copy_into(Network::record(*backbone, pretrained.classifier.input_type(1), device),
                         true);
  }
  backbone->set_training(false);

  // The usual normalizer has no gradient.
  Scaling inverse = pretrained.classifier.preprocessing.scaling;
  for (int64_t c = 0; c < inverse.channels(); ++c) {
    inverse.deviation[c] = 1 / inverse.deviation[c];
    inverse.mean[c] *= -inverse.deviation[c];
  }
  const auto features_of = [=](const Tensor& pictures) {
    (*backbone)(inverse.restore(pictures.dim(1) == 3 ? pictures : tile_channels(pictures, 3)));
    return std::exchange(*features, {});
  };
  return [=](const Tensor& pictures, const Tensor& targets) {
    const Tensors own = features_of(pictures), wanted = features_of(targets);
    const auto apart = [&](int level) {
      return mean(abs(own[level] - wanted[level])) / (mean(abs(wanted[level])) + 1e-6);
    };
    return (apart(0) + apart(1)) / 2;
  };
}

}  // namespace convoy::detail
