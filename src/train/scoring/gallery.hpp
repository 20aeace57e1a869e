// Choosing and preparing the pictures that a report shows.
#pragma once

#include <functional>
#include <map>

#include "model/model.hpp"
#include "model/tiler.hpp"
#include "report/report.hpp"

namespace convoy::detail {

/// In 8 bits, grey or colour, with `peak` as white.
Tensor for_display(const Tensor& picture, double peak);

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

/// A sample's name and, if it is a picture, a small copy of what the network saw.
Mistake mistake_of(const Model& model, const Samples& samples, int64_t index, std::string truth,
                   std::string guess);

/// The part of a piece to show, if any: a few samples spread over the set show their middles.
std::optional<Region> part_to_show(const Tiler::Piece& piece, Size2 whole, int64_t sample,
                                   int64_t samples);

}  // namespace convoy::detail
