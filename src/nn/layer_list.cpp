#include "nn/recipe.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "convoy/ops.hpp"
#include "graph/trace.hpp"

namespace convoy::detail {
namespace {

constexpr int64_t most_times = 1000;

/// Runs layers in order, keeping the results that later ones ask for by name.
class LayerList final : public nn::Module {
 public:
  LayerList(const std::vector<LayerSpec>& specs, int64_t outputs) {
    for (const LayerSpec& spec : specs) {
      try {
        steps_.push_back(read_step(spec, outputs));
      } catch (const AttributeError& error) {
        spec.attributes.rethrow(error);
      }
    }
  }

 protected:
  Tensor forward(const Tensor& x) override {
    Tensors results{x};
    for (const Step& step : steps_) {
      try {
        results.push_back(run_step(step, results));
      } catch (const ShapeError& error) {
        if (step.place.empty()) throw;
        fail<ShapeError>("{}: {}", step.place, error.what());
      }
    }
    return results.back();
  }

 private:
  /// Results are numbered from the list's input, which is 0.
  struct Step {
    std::string name;
    /// Empty for a repeat, whose own layers say where they are.
    std::string place;
    size_t from = 0;
    nn::Module* layer = nullptr;
    JoinFunction join = nullptr;
    size_t with = 0;
  };

  static Tensor run_step(const Step& step, const Tensors& results) {
    if (step.layer) return (*step.layer)(results[step.from]);
    const LayerScope scope(LayerScope::inside(step.name));
    const Tensor& a = results[step.from];
    const Tensor& b = results[step.with];
    // Broadcasting lines up the last axes, which here would mix the samples of a batch.
    if (a.rank() != b.rank()) {
      fail<ShapeError>("layer {} cannot join {} and {}, which have different numbers of axes",
                       LayerScope::current(), type_of(a), type_of(b));
    }
    return step.join(a, b);
  }

  [[nodiscard]] size_t result_named(const std::string& name, std::string_view key) const {
    std::vector<std::string_view> names{"input"};
    for (const Step& step : steps_) names.push_back(step.name);
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      throw AttributeError(
          key, fmt::format("no earlier layer is named '{}'{}", name, suggestion(name, names)));
    }
    return found - names.begin();
  }

  Step read_step(const LayerSpec& spec, int64_t outputs) {
    AttributeReader read(spec.attributes.values);
    const auto type = read.required<std::string>("type");
    if (!spec.attributes.values.contains("type"))
      throw AttributeError("", "a layer needs a 'type'");
    Step step{std::to_string(steps_.size()), spec.attributes.place_of(""), steps_.size()};
    std::optional<std::string> from;
    read("name", step.name);
    read("from", from);

    std::unique_ptr<nn::Module> layer;
    std::string with;
    step.join = join_of(type);
    if (type == "repeat") {
      layer = read_repeat(read, spec.layers, outputs);
      step.place.clear();
    } else if (!spec.layers.empty()) {
      throw AttributeError("type", "only a 'repeat' has layers of its own");
    } else if (step.join) {
      with = read.required<std::string>("with");
    } else {
      layer = read_layer(type, read, outputs);
    }
    read.finish();

    if (step.name.empty() || step.name == "input" ||
        std::ranges::count(steps_, step.name, &Step::name) > 0) {
      throw AttributeError("name", fmt::format("the name '{}' is empty or taken", step.name));
    }
    if (from) step.from = result_named(*from, "from");
    if (step.join) step.with = result_named(with, "with");
    if (layer) step.layer = &add(step.name, std::move(layer));
    return step;
  }

  static std::unique_ptr<nn::Module> read_repeat(AttributeReader& read,
                                                 const std::vector<LayerSpec>& body,
                                                 int64_t outputs) {
    const auto times = read.required<int64_t>("times");
    read.finish();
    if (times < 1 || times > most_times || body.empty()) {
      throw AttributeError(
          "times", fmt::format("a repeat needs 'layers', and 'times' from 1 to {}", most_times));
    }
    auto repeats = std::make_unique<nn::Sequential>();
    for (int64_t i = 0; i < times; ++i) repeats->append(LayerList(body, outputs));
    return repeats;
  }

  std::vector<Step> steps_;
};

/// Throws as soon as there are too many, before repeats of repeats can fill the memory.
int64_t count_layers(const std::vector<LayerSpec>& specs) {
  int64_t count = 0;
  for (const LayerSpec& spec : specs) {
    const auto found = spec.attributes.values.find("times");
    const auto* times =
        found == spec.attributes.values.end() ? nullptr : std::get_if<int64_t>(&found->second);
    count += 1 + std::clamp<int64_t>(times ? *times : 1, 1, most_times) * count_layers(spec.layers);
    if (count > limits::layers.most) spec.attributes.rethrow({"", limits::layers.excess()});
  }
  return count;
}

}  // namespace

std::string LocatedAttributes::place_of(std::string_view key) const {
  auto found = places.find(key);
  if (found == places.end()) found = places.find("");
  return found == places.end() ? "" : found->second;
}

void LocatedAttributes::rethrow(const AttributeError& error) const {
  const std::string place = place_of(error.key);
  fail<UsageError>("{}{}{}", place, place.empty() ? "" : ": ", error.what());
}

std::unique_ptr<nn::Module> build_layer_list(const std::vector<LayerSpec>& layers,
                                             int64_t outputs) {
  count_layers(layers);
  return std::make_unique<LayerList>(layers, outputs);
}

}  // namespace convoy::detail
