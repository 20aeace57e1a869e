#include "train/scoring/evaluate.hpp"

#include <algorithm>

#include "train/data_warnings.hpp"
#include "train/scoring/scorer.hpp"

namespace convoy::detail {
namespace {

std::unique_ptr<Scorer> make_scorer(const Model& model, Device device, Examples* examples) {
  if (model.task == Task::classify) return make_class_scorer(model, device, examples);
  if (model.task == Task::regress) return make_number_scorer(model, device, examples);
  if (model.task == Task::segment) return make_mask_scorer(model, device, examples);
  return make_picture_scorer(model, device, examples);
}

}  // namespace

Evaluation evaluate(const Model& model, Device device, const std::vector<Samples>& sets,
                    std::string split, Examples* examples) {
  const std::unique_ptr<Scorer> scorer = make_scorer(model, device, examples);
  for (const Samples& samples : sets) scorer->add(samples, {});
  Evaluation result = scorer->finish();
  result.split = std::move(split);
  return result;
}

Evaluation evaluate_together(const Model& model, Device device, const Samples& samples,
                             std::string split, const Communicator& ranks) {
  // A table is quick to score whole, and its warnings count all of its rows.
  if (model.table) return evaluate(model, device, {samples}, std::move(split));
  const std::unique_ptr<Scorer> scorer = make_scorer(model, device, nullptr);
  fail_together(ranks, [&] { scorer->add(samples, ranks); });
  scorer->pool(ranks);
  Evaluation result = scorer->finish();
  result.split = std::move(split);
  return result;
}

Evaluation evaluate(const Model& model, Device device, const DataSource& data,
                    const EvalOptions& options) {
  const Selection selection = select_samples(model, data, options);
  Warnings warnings;
  for (const Samples& samples : selection.sets)
    model.preprocessing.check_range(samples.pictures, warnings);
  if (selection.copies > 0) warnings.push_back(describe_copies(selection.copies, selection.split));
  Evaluation result = evaluate(model, device, selection.sets, selection.split);
  result.copies = selection.copies;
  std::ranges::copy(warnings, std::back_inserter(result.warnings));
  for (const Samples& samples : selection.sets) {
    result.unreadable += samples.unreadable();
    std::ranges::copy(warnings_of(samples), std::back_inserter(result.warnings));
  }
  return result;
}

}  // namespace convoy::detail
