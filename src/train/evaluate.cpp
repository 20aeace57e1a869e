#include "train/evaluate.hpp"

#include <algorithm>

namespace convoy::detail {
namespace {

Evaluation finished(Scorer& scorer, const Model& model, std::string split) {
  Evaluation result = scorer.finish();
  result.task = model.task->name();
  result.split = std::move(split);
  return result;
}

}  // namespace

Evaluation evaluate(const Model& model, Device device, const std::vector<Samples>& sets,
                    std::string split, Examples* examples) {
  const std::unique_ptr<Scorer> scorer = whole(*model.task).scorer(model, device, examples);
  for (const Samples& samples : sets) scorer->add(samples, {});
  return finished(*scorer, model, std::move(split));
}

Evaluation evaluate_together(const Model& model, Device device, const Samples& samples,
                             std::string split, const Communicator& ranks) {
  // A table is quick to score whole, and its warnings count all of its rows.
  if (model.table) return evaluate(model, device, {samples}, std::move(split));
  const std::unique_ptr<Scorer> scorer = whole(*model.task).scorer(model, device, nullptr);
  fail_together(ranks, [&] { scorer->add(samples, ranks); });
  scorer->pool(ranks);
  return finished(*scorer, model, std::move(split));
}

Evaluation evaluate(const Model& model, Device device, const DataSource& data,
                    const EvalOptions& options) {
  return evaluate(model, device, select_samples(model, data, options));
}

Evaluation evaluate(const Model& model, Device device, const Selection& selection) {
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
