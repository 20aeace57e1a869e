#include "model/classifier.hpp"

#include <algorithm>
#include <cmath>

#include "convoy/compile.hpp"
#include "graph/trace.hpp"
#include "ops/sampling.hpp"

namespace convoy::detail {

int64_t Scores::best() const { return std::ranges::max_element(logits) - logits.begin(); }

double Scores::log_sum_exp() const {
  const double largest = logits[best()];
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - largest);
  return largest + std::log(sum);
}

std::vector<double> Scores::probabilities() const {
  std::vector<double> shares(logits.size());
  std::ranges::transform(logits, shares.begin(),
                         [total = log_sum_exp()](float logit) { return std::exp(logit - total); });
  return shares;
}

Classifier::Classifier(const Model& model, Device device)
    : preprocessing_(model.preprocessing), device_(device) {
  model.network->set_training(false);
  const auto forward = [network = model.network, normalize = preprocessing_.normalizer(device)](
                           const Tensor& pictures) { return (*network)(normalize(pictures)); };
  logits_of_ = compile(forward, {.deterministic = true});
}

int64_t Classifier::batch_size() const {
  const int64_t pixels = device_ == Device::cpu() ? 1 << 16 : 1 << 20;
  return std::max<int64_t>(pixels / (preprocessing_.height * preprocessing_.width), 1);
}

void Classifier::classify(const Tensor& pictures,
                          const std::function<void(int64_t, const Scores&)>& visit) const {
  const int64_t count = pictures.dim(0);
  if (count == 0) return;
  // Batches of one size share one plan, so the last is filled up with copies that nobody sees.
  const int64_t batch = ceil_div(count, ceil_div(count, batch_size()));
  std::vector<int64_t> indices(batch);
  for (int64_t first = 0; first < count; first += batch) {
    for (int64_t i = 0; i < batch; ++i) indices[i] = std::min(first + i, count - 1);
    const Tensor taken = apply_op(TakeRows{}, pictures, Tensor::from_values({batch}, indices));
    const std::vector<float> logits =
        logits_of_(preprocessing_.frame(taken).to(device_)).to_values();
    const size_t classes = logits.size() / batch;
    for (int64_t i = 0; i < std::min(batch, count - first); ++i) {
      visit(first + i, {std::span(logits).subspan(i * classes, classes)});
    }
  }
}

}  // namespace convoy::detail
