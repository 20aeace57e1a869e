#include "answer_format.hpp"

#include <algorithm>
#include <numeric>

#include "base/errors.hpp"
#include "data/tables/text_file.hpp"
#include "json_output.hpp"

namespace convoy::detail::cli {

namespace {

std::vector<size_t> likeliest(const Scores& scores, size_t count) {
  std::vector<size_t> order(scores.logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t i) { return scores.logits[i]; });
  order.resize(count);
  return order;
}

}  // namespace

AnswerFormat::AnswerFormat(const Model& model, Style style, int64_t top)
    : model_(&model), style_(style), top_(std::min(top, model.outputs())) {}

std::string AnswerFormat::header() const {
  if (style_ != Style::csv) return "";
  const bool classifies = model_->task == Task::classify;
  std::string header = classifies ? "input,label,score" : "input,value";
  for (size_t k = 2; k <= (classifies ? top_ : model_->names.size()); ++k) {
    header += classifies ? fmt::format(",label{0},score{0}", k) : fmt::format(",value{}", k);
  }
  return header + "\n";
}

std::string AnswerFormat::line(const std::string& input, const Scores& scores) const {
  return model_->task == Task::classify ? of_classes(input, scores) : of_numbers(input, scores);
}

std::string AnswerFormat::of_classes(const std::string& input, const Scores& scores) const {
  const std::vector<std::string>& classes = model_->names;
  const std::vector<double> probabilities = scores.probabilities();
  const std::vector<size_t> top = likeliest(scores, top_);
  if (style_ == Style::json) {
    const auto entry = [&](size_t i) {
      return Json{{"label", classes[i]}, {"score", probabilities[i]}};
    };
    Json json{{"input", input}};
    json.update(entry(top.front()));
    json["probabilities"] = probabilities;
    for (size_t k = 0; top.size() > 1 && k < top.size(); ++k) json["top"].push_back(entry(top[k]));
    return json_line(json);
  }
  std::string line = style_ == Style::csv ? csv_cell(input) : input;
  for (const size_t i : top) {
    line += style_ == Style::csv ? fmt::format(",{},{:.6f}", csv_cell(classes[i]), probabilities[i])
                                 : fmt::format("\t{}\t{:.1f}%", classes[i], 100 * probabilities[i]);
  }
  return line + "\n";
}

std::string AnswerFormat::of_numbers(const std::string& input, const Scores& scores) const {
  const std::vector<double> values = scores.numbers(model_->output_scaling);
  if (style_ == Style::json) {
    return json_line(
        {{"input", input}, {"value", values.size() == 1 ? Json(values.front()) : Json(values)}});
  }
  return style_ == Style::csv ? fmt::format("{},{:.10g}\n", csv_cell(input), fmt::join(values, ","))
                              : fmt::format("{}\t{:.7g}\n", input, fmt::join(values, "\t"));
}

}  // namespace convoy::detail::cli
