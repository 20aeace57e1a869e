// The networks that are pretrained to classify, and whose features serve other heads too. Their
// tensors have timm's names.
#pragma once

#include <map>

#include "convoy/layers.hpp"

namespace convoy::detail {

/// Named layers in a row.
class Block : public nn::Module {
 public:
  explicit Block(bool adds_input = false) : adds_input_(adds_input) {}

  template <std::derived_from<Module> Layer>
  Block& then(const std::string& name, Layer layer) {
    layers_.push_back(&add(name, std::move(layer)));
    return *this;
  }

 private:
  Tensor forward(const Tensor& x) override;

  bool adds_input_;
  std::vector<Module*> layers_;
};

class Backbone final : public nn::Module {
 public:
  /// Of its last features, in the input's pixels.
  static constexpr int64_t last_stride = 32;
  /// From the input, and the features at the strides 4, 8, 16 and 32, to the result.
  using Head = std::function<Tensor(const Tensors& features)>;

  /// `stride` is the layer's own, or what it would be without dilation.
  template <std::derived_from<Module> Layer>
  void extend_body(const std::string& name, Layer layer, int64_t stride = 1) {
    body_.push_back({name, &add(name, std::move(layer)), stride});
  }
  template <std::derived_from<Module> Layer>
  void extend_classifier(const std::string& name, Layer layer) {
    classifier_.push_back(&add(name, std::move(layer)));
  }

  /// The classifier is then never called, and so makes no parameters. The head's layers are added
  /// as children.
  void replace_classifier(Head head) { head_ = std::move(head); }
  using Module::add;

  /// The name of the layer that gives the features before the last.
  [[nodiscard]] const std::string& end_of_third_stage() const;

 private:
  struct Stage {
    std::string name;
    Module* layer;
    int64_t stride;
  };

  Tensor forward(const Tensor& x) override;

  std::vector<Stage> body_;
  std::vector<Module*> classifier_;
  Head head_;
};

/// Turns a backbone's strides beyond some total into dilations (Chen et al., 2015). Its features
/// then hold the same numbers as before, and those of the places in between.
class Atrous {
 public:
  struct Step {
    int64_t stride;
    /// The dilations of the convolution that has the stride or any before it, and of later ones.
    int64_t dilation, next_dilation;
  };

  Atrous(int64_t reached, int64_t most) : reached_(reached), most_(most) {}

  /// For each block in turn.
  Step take(int64_t stride) {
    const int64_t before = std::max<int64_t>(reached_ / most_, 1);
    reached_ *= stride;
    return {reached_ > most_ ? 1 : stride, before, std::max<int64_t>(reached_ / most_, 1)};
  }

 private:
  int64_t reached_, most_;
};

/// A convolution for a batch norm to follow. It keeps the size but for its stride, and starts from
/// He's values, counted by its outputs.
nn::Conv2d conv_before_norm(int64_t channels, int64_t kernel, int64_t stride = 1,
                            int64_t groups = 1, int64_t dilation = 1);

enum class Family : uint8_t { resnet, mobile, convnext };

struct Architecture {
  /// As timm calls it.
  std::string name;
  Family family;
  std::function<Backbone(int64_t outputs, int64_t output_stride)> build;

  /// Below its own output stride, it is dilated.
  [[nodiscard]] Backbone make(int64_t outputs,
                              int64_t output_stride = Backbone::last_stride) const {
    return build(outputs, output_stride);
  }
};

const std::vector<Architecture>& architectures();
/// Null for an unknown name.
const Architecture* architecture_called(std::string_view name);

/// The family that a file with these keys may be of.
std::optional<Family> family_with_keys(const std::vector<std::string>& keys);
/// Whether a key is among those of a backbone's layers, in any family or variant of one.
bool is_key_of_a_body(std::string_view key);

/// The shapes of a file's tensors.
using WeightShapes = std::map<std::string, Shape, std::less<>>;
/// How many of the blocks `prefix`0, `prefix`1 and so on have any tensor.
int count_blocks(const WeightShapes& weights, const std::string& prefix);
/// The first size of a tensor, or 0 if there is none.
int64_t outputs_in(const WeightShapes& weights, std::string_view key);

/// The member of the family whose depth and width the weights have. Other tensors may be missing.
std::optional<Architecture> architecture_with(Family family, const WeightShapes& weights);

/// That of the backbone which a network has begun as.
std::optional<Architecture> architecture_within(const nn::Module& network);

// Each family's file defines its two.
std::vector<Architecture> resnets();
std::vector<Architecture> mobile_networks();
std::vector<Architecture> convnexts();
Architecture resnet_with(const WeightShapes& weights);
std::optional<Architecture> mobile_network_with(const WeightShapes& weights);
std::optional<Architecture> convnext_with(const WeightShapes& weights);

}  // namespace convoy::detail
