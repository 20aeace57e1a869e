// The heads that look at the last features alone, each with its own way to see their context.
#include "base/errors.hpp"
#include "graph/trace.hpp"
#include "ops/sized.hpp"
#include "zoo/head_layers.hpp"
#include "zoo/heads.hpp"

namespace convoy::detail {
namespace {

using namespace nn;

constexpr int64_t context_width = 192;

/// To the size of `like`, whatever that is when the network runs.
Tensor enlarged_like(Tensor x, const Tensor& like) {
  for (const int64_t axis : {0, 1})
    x = apply_op(ResizeTo{{{fmt::format("@1.{}", 2 + axis)}}, {axis, Filter::bilinear}}, x, like);
  return x;
}

/// The averages over a grid, narrowed. A small batch would give batch norm too few of them.
class GridAverages : public Module {
 public:
  GridAverages(int64_t cells, int64_t channels)
      : layers_(&add("pooled",
                     Sequential(layer(adaptive_avg_pool2d, cells), Conv2d(channels, 1), silu))) {}

 private:
  Tensor forward(const Tensor& x) override { return enlarged_like((*layers_)(x), x); }
  Module* layers_;
};

/// Its branches all take its input, and their results are joined.
class Branches : public Module {
 public:
  template <std::derived_from<Module> Branch>
  void beside(Branch branch) {
    branches_.push_back(&add(std::to_string(branches_.size()), std::move(branch)));
  }

 private:
  Tensor forward(const Tensor& x) override {
    Tensors results;
    for (Module* branch : branches_) results.push_back((*branch)(x));
    return concat(results);
  }
  std::vector<Module*> branches_;
};

/// The encoding of the mean pixel, and not of their sum, so that it holds for pictures of any size.
class MeanEncoding : public Encoding {
  Tensor forward(const Tensor& x) override {
    const Tensor pixels = sum(full_like(slice(x, 1, 0, 1), 1), {2, 3});
    return Encoding::forward(x) / reshape(pixels, {0, 1, 1});
  }
};

void attach_layers(Backbone& backbone, const std::string& name, Sequential layers) {
  Module& all = backbone.add(name, std::move(layers));
  backbone.replace_classifier([&all](const Tensors& features) { return all(features.back()); });
}

Sequential pixel_classifier(int64_t outputs) {
  return Sequential(Conv2d(outputs, 1), layer(rescale, dilated_stride, {}));
}

}  // namespace

// Long, Shelhamer and Darrell, 2015.
void attach_fcn(Backbone& backbone, int64_t outputs) {
  attach_layers(backbone, "fcn",
                Sequential(normalized_conv(context_width, 3), pixel_classifier(outputs)));
}

// Zhao et al., 2017.
void attach_psp(Backbone& backbone, int64_t outputs) {
  Branches pyramid;
  pyramid.beside(Sequential());
  for (const int64_t cells : {1, 2, 3, 6}) pyramid.beside(GridAverages(cells, context_width / 3));
  attach_layers(
      backbone, "psp",
      Sequential(std::move(pyramid), normalized_conv(context_width, 3), pixel_classifier(outputs)));
}

// Chen et al., 2017.
void attach_deeplab(Backbone& backbone, int64_t outputs) {
  constexpr int64_t width = context_width * 2 / 3;
  Branches pyramid;
  pyramid.beside(normalized_conv(width, 1));
  for (const int64_t dilation : {12, 24, 36}) pyramid.beside(normalized_conv(width, 3, dilation));
  pyramid.beside(GridAverages(1, width));
  attach_layers(backbone, "deeplab",
                Sequential(std::move(pyramid), normalized_conv(context_width, 1),
                           normalized_conv(context_width, 3), pixel_classifier(outputs)));
}

// Zhang et al., 2018.
void attach_encnet(Backbone& backbone, int64_t outputs) {
  Module& narrow = backbone.add("encnet.features", normalized_conv(context_width, 3));
  Module& encode =
      backbone.add(std::string(encnet_code),
                   Sequential(normalized_conv(context_width, 1), MeanEncoding(), BatchNorm(), relu,
                              [](const Tensor& codes) { return mean(codes, {1}); }));
  Module& gate = backbone.add("encnet.gate", Sequential(Linear(context_width), sigmoid));
  Module& classify = backbone.add("encnet.outputs", pixel_classifier(outputs));
  backbone.replace_classifier([&narrow, &encode, &gate, &classify](const Tensors& features) {
    const Tensor x = narrow(features.back());
    return classify(x * reshape(1 + gate(encode(x)), {0, 0, 1, 1}));
  });
}

// Zhang, Xue and Dana, 2017. Batch norm takes the place of their unit length, which would leave the
// classifier small inputs to learn from.
void attach_encoding(Backbone& backbone, int64_t outputs) {
  attach_layers(backbone, "encoding",
                Sequential(normalized_conv(128, 1), MeanEncoding(), BatchNorm(), Linear(outputs)));
}

Sequential auxiliary_classifier(int64_t outputs) {
  return Sequential(normalized_conv(context_width / 3, 3), Conv2d(outputs, 1));
}

}  // namespace convoy::detail
