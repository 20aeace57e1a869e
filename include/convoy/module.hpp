#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "convoy/tensor.hpp"

namespace convoy::detail {
class EvaluationScope;
}

namespace CONVOY_EXPORT convoy {
namespace nn {

/// How a new parameter is filled.
struct Init {
  enum class Kind : uint8_t { constant, uniform, normal };
  Kind kind = Kind::constant;
  double scale = 0;
  /// What is added to random values.
  double centre = 0;

  static Init constant(double value) { return {Kind::constant, value}; }
  /// From -bound to bound.
  static Init uniform(double bound) { return {Kind::uniform, bound}; }
  static Init normal(double deviation) { return {Kind::normal, deviation}; }
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};
using NamedTensors = std::vector<NamedTensor>;

/// A layer, or a network of layers.
///
/// A module learns its input's channels, type and device from its first call, and makes its
/// parameters then. To write one, override `forward` and ask there for `parameter`s.
class Module {
 public:
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  Module(Module&&) = default;
  Module& operator=(Module&&) = default;
  virtual ~Module() = default;

  Tensor operator()(const Tensor& x);

  /// What training changes, its children's included, under dotted names as in PyTorch.
  [[nodiscard]] NamedTensors parameters() const;
  /// The parameters and the buffers, such as running statistics.
  [[nodiscard]] NamedTensors state() const;

  /// A module starts in training mode. A compiled function keeps the mode that it was planned in.
  void set_training(bool training);
  [[nodiscard]] bool training() const { return training_; }

 protected:
  virtual Tensor forward(const Tensor& x) = 0;

  /// The parameter of that name, made when it is first asked for.
  Tensor parameter(const std::string& name, const Shape& shape, const Init& init);
  /// Likewise, for state that gradients do not change.
  Tensor buffer(const std::string& name, const Shape& shape, const Init& init);
  /// Makes an existing tensor part of the state, or changes whether it is trained.
  void adopt(const std::string& name, const Tensor& tensor, bool trainable);

  /// Makes a module a child of this one. The reference lasts as long as this module does.
  template <std::derived_from<Module> Child>
  Child& add(const std::string& name, Child child) {
    return static_cast<Child&>(add(name, std::make_shared<Child>(std::move(child))));
  }
  /// A module is the child of one other at most.
  Module& add(const std::string& name, std::shared_ptr<Module> child);

 private:
  friend class detail::EvaluationScope;

  struct Entry : NamedTensor {
    bool trainable;
  };

  Tensor find_or_make(const std::string& name, const Shape& shape, const Init& init,
                      bool trainable);
  void gather(const std::string& prefix, bool trainable_only, NamedTensors& found) const;
  [[nodiscard]] bool contains(const Module& other) const;

  std::string name_;
  bool training_ = true;
  std::optional<std::pair<DType, Device>> placement_;
  std::vector<Entry> entries_;
  std::vector<std::shared_ptr<Module>> children_;
};

/// A layer without parameters, from any function of one tensor.
class Function : public Module {
 public:
  explicit Function(std::function<Tensor(const Tensor&)> function)
      : function_(std::move(function)) {}

 protected:
  Tensor forward(const Tensor& x) override { return function_(x); }

 private:
  std::function<Tensor(const Tensor&)> function_;
};

/// Layers in a row, named "0", "1" and so on. Each is a module, or a function such as `relu`.
class Sequential : public Module {
 public:
  template <class... Layers>
  explicit Sequential(Layers... layers) {
    (append(std::move(layers)), ...);
  }

  template <class Layer>
  Sequential& append(Layer layer) {
    const std::string name = std::to_string(layers_.size());
    if constexpr (std::derived_from<Layer, Module>) {
      layers_.push_back(&add(name, std::move(layer)));
    } else {
      layers_.push_back(&add(name, Function(std::move(layer))));
    }
    return *this;
  }

 protected:
  Tensor forward(const Tensor& x) override;

 private:
  std::vector<Module*> layers_;
};

}  // namespace nn
}  // namespace convoy
