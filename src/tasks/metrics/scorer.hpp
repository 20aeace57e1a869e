// Scorers count every sample once, and keep examples for a report if they are given somewhere to.
#pragma once

#include <functional>
#include <map>

#include "graph/ranks.hpp"
#include "model/explainer.hpp"
#include "model/model.hpp"
#include "model/predictor.hpp"
#include "model/tiler.hpp"
#include "tasks/metrics/evaluation.hpp"

namespace convoy::detail {

class Scorer {
 public:
  Scorer() = default;
  virtual ~Scorer() = default;
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;

  /// Scores this rank's share of the samples, which have the targets that the task needs.
  virtual void add(const Samples& samples, const Communicator& ranks) = 0;
  /// Adds what the other ranks have counted. Examples stay where they are.
  virtual void pool(const Communicator& ranks) = 0;
  /// Without the names of its task and split.
  virtual Evaluation finish() = 0;
};

/// Replaces a rank's own list with those of all ranks, in their order.
template <class Plain>
  requires std::is_trivially_copyable_v<Plain>
void pool_lists(const Communicator& ranks, std::string_view topic, std::vector<Plain>& list) {
  const std::vector<std::string> all = gather(
      ranks, topic, {reinterpret_cast<const char*>(list.data()), list.size() * sizeof(Plain)});
  list.clear();
  for (const std::string& bytes : all) {
    const size_t before = list.size();
    list.resize(before + bytes.size() / sizeof(Plain));
    std::ranges::copy(bytes, reinterpret_cast<char*>(list.data() + before));
  }
}

/// The cross-entropy of one sample or pixel, from its logits.
double cross_entropy_of(std::span<const float> logits, int64_t truth);
/// The cross-entropy of the views' mean probability, given that of one view from its logits.
double cross_entropy_over_views(const RowOutputs& row,
                                const std::function<double(std::span<const float>)>& of_view);

// What follows chooses and prepares the examples.

/// A grey or colour picture in 8 bits, with `peak` as white.
Tensor for_display(const Tensor& picture, double peak);
/// The same for a framed input, which may be floats or other bands.
Tensor input_for_display(const Tensor& picture, const Model& model);

/// Keeps the few samples with the largest errors.
class WorstMistakes {
 public:
  /// `describe` is called only for a mistake that is among the worst so far.
  void offer(double error, const std::function<Mistake()>& describe);
  /// The worst first.
  [[nodiscard]] std::vector<Mistake> list() const;

 private:
  std::multimap<double, Mistake, std::greater<>> worst_;
};

/// A sample's name and, if it is a picture, a small copy of what the network saw. With an explainer
/// and the sample's row, it glows where the network looked.
Mistake mistake_of(const Model& model, const Samples& samples, int64_t index, std::string truth,
                   std::string guess, const Explainer* explainer = nullptr,
                   const RowOutputs* row = nullptr);

/// The part of a piece to show, if any: a few samples spread over the set show their middles.
std::optional<Region> part_to_show(const Tiler::Piece& piece, Size2 whole, int64_t sample,
                                   int64_t samples);

}  // namespace convoy::detail
