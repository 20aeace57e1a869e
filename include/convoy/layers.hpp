// The built-in layers. Their parameters have PyTorch's names, shapes and initial values.
#pragma once

#include "convoy/module.hpp"
#include "convoy/ops.hpp"

namespace convoy::nn {

enum class Bias : uint8_t { none, learned };

class Linear : public Module {
 public:
  explicit Linear(int64_t outputs, Bias bias = Bias::learned) : outputs_(outputs), bias_(bias) {}

 protected:
  Tensor forward(const Tensor& x) override;

 private:
  int64_t outputs_;
  Bias bias_;
};

class Conv2d : public Module {
 public:
  Conv2d(int64_t channels, Pair kernel, const ConvOptions& options = {}, Bias bias = Bias::learned)
      : channels_(channels), kernel_(kernel), options_(options), bias_(bias) {}

 protected:
  Tensor forward(const Tensor& x) override;

 private:
  int64_t channels_;
  Pair kernel_;
  ConvOptions options_;
  Bias bias_;
};

class BatchNorm : public Module {
 public:
  explicit BatchNorm(const BatchNormOptions& options = {}) : options_(options) {}

 protected:
  Tensor forward(const Tensor& x) override;

 private:
  BatchNormOptions options_;
};

class MaxPool2d : public Function {
 public:
  explicit MaxPool2d(Pair window, const PoolOptions& options = {})
      : Function([=](const Tensor& x) { return max_pool2d(x, window, options); }) {}
};

}  // namespace convoy::nn
