#include "convoy/module.hpp"

#include <algorithm>
#include <mutex>

#include "base/errors.hpp"
#include "graph/trace.hpp"
#include "nn/module_state.hpp"

namespace convoy::nn {

using namespace detail;

namespace {

/// Counts the modules whose `forward` this thread is inside.
struct Nesting {
  Nesting() { ++depth; }
  ~Nesting() { --depth; }
  static inline thread_local int depth = 0;
};

}  // namespace

Tensor Module::operator()(const Tensor& x) {
  // Threads that share a loaded model may make its first calls together.
  static std::mutex placing;
  if (const std::scoped_lock lock(placing); !placement_) {
    placement_.emplace(x.dtype() == DType::f64 ? DType::f64 : DType::f32, x.device());
  }
  const LayerScope scope(LayerScope::inside(name_));
  const Nesting nesting;
  return forward(x);
}

NamedTensors Module::parameters() const {
  NamedTensors found;
  gather("", true, found);
  return found;
}

NamedTensors Module::state() const {
  NamedTensors found;
  gather("", false, found);
  return found;
}

void Module::gather(const std::string& prefix, bool trainable_only, NamedTensors& found) const {
  for (const Entry& entry : entries_) {
    if (entry.trainable || !trainable_only) found.push_back({prefix + entry.name, entry.tensor});
  }
  for (const auto& child : children_) {
    child->gather(prefix + child->name_ + ".", trainable_only, found);
  }
}

void Module::set_training(bool training) {
  training_ = training;
  for (const auto& child : children_) child->set_training(training);
}

Tensor Module::parameter(const std::string& name, const Shape& shape, const Init& init) {
  return find_or_make(name, shape, init, true);
}

Tensor Module::buffer(const std::string& name, const Shape& shape, const Init& init) {
  return find_or_make(name, shape, init, false);
}

Tensor Module::find_or_make(const std::string& name, const Shape& shape, const Init& init,
                            bool trainable) {
  const std::string path = LayerScope::inside(name);
  if (const auto found = std::ranges::find(entries_, name, &Entry::name); found != entries_.end()) {
    if (found->tensor.shape() != shape) {
      fail<ShapeError>("{} was made as {}, but this input needs {}", path, type_of(found->tensor),
                       to_string(shape));
    }
    return found->tensor;
  }
  if (!placement_) fail("{}: ask for parameters in forward, where their device is known", path);
  if (name_.empty() && Nesting::depth > 1) {
    fail(
        "{} belongs to a layer that is no module's child, so it would never train; make it one "
        "with add or, in Python, by making it an attribute",
        path);
  }
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 1; })) {
    fail<ShapeError>("{} cannot have the shape {}", path, to_string(shape));
  }
  adopt(name, make_initial(shape, init, placement_->first, placement_->second), trainable);
  return entries_.back().tensor;
}

void Module::adopt(const std::string& name, const Tensor& tensor, bool trainable) {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  (found == entries_.end() ? entries_.emplace_back() : *found) = {{name, tensor}, trainable};
}

bool Module::contains(const Module& other) const {
  return this == &other ||
         std::ranges::any_of(children_, [&](const auto& child) { return child->contains(other); });
}

Module& Module::add(const std::string& name, std::shared_ptr<Module> child) {
  if (!child || !child->name_.empty() || child->contains(*this)) {
    fail<UsageError>("'{}' must be a layer that is not yet part of a network", name);
  }
  const auto has_name = [&](const auto& other) { return other->name_ == name; };
  if (name.empty() || std::ranges::any_of(children_, has_name)) {
    fail<UsageError>("a layer needs a name of its own, and '{}' is not one", name);
  }
  child->name_ = name;
  child->set_training(training_);
  return *children_.emplace_back(std::move(child));
}

Tensor Sequential::forward(const Tensor& x) {
  Tensor y = x;
  for (Module* layer : layers_) y = (*layer)(y);
  return y;
}

}  // namespace convoy::nn
