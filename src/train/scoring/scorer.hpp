// Scorers count every sample once, and keep examples for a report if they are given somewhere to.
#pragma once

#include <memory>

#include "graph/ranks.hpp"
#include "model/model.hpp"
#include "report/report.hpp"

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
  /// Without its split's name.
  virtual Evaluation finish() = 0;
};

/// The model and the examples, which may be null, must outlast the scorer.
std::unique_ptr<Scorer> make_class_scorer(const Model& model, Device device, Examples* examples);
std::unique_ptr<Scorer> make_number_scorer(const Model& model, Device device, Examples* examples);
std::unique_ptr<Scorer> make_mask_scorer(const Model& model, Device device, Examples* examples);
std::unique_ptr<Scorer> make_picture_scorer(const Model& model, Device device, Examples* examples);

}  // namespace convoy::detail
