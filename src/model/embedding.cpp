#include "model/embedding.hpp"

#include <nlohmann/json.hpp>

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

/// It is in no registry, since nothing trains or stores it.
class Embed final : public ModelTask {
 public:
  Embed() : ModelTask({.name = "embed"}) {}

  [[nodiscard]] Tensor answer(const Model&, const Tensor&, const Tensor& features) const override {
    return features;
  }

  void add_fields(nlohmann::ordered_json& fields, const Model&, Row row, int64_t) const override {
    fields["embedding"] = std::vector(row.begin(), row.end());
  }

  [[nodiscard]] std::vector<AnswerCell> cells(const Model& model, Row row, int64_t) const override {
    std::vector<AnswerCell> all;
    all.reserve(row.size());
    for (const double value : row) all.push_back({model.names[all.size()], value});
    return all;
  }
};

}  // namespace

Model embedder_of(Model model, Device device) {
  static const Embed task;
  model.task->require_taken("embed");
  model.network = std::make_shared<Network>(model.task->embedding(model, device));
  model.task = &task;
  const TensorType features = model.network->infer_output(model.input_type(2), device);
  if (features.rank() != 2 || features.dim(0) != 2)
    fail("the network's last layer does not take one row of features for each sample");
  model.names.clear();
  for (int64_t k = 0; k < features.dim(1); ++k) model.names.push_back(fmt::format("value_{}", k));
  model.thresholds.clear();
  return model;
}

}  // namespace convoy::detail
