#include "model/predict.hpp"

#include <algorithm>
#include <numeric>

#include "commands.hpp"
#include "graph/errors.hpp"
#include "json_output.hpp"

namespace convoy::cli {

using namespace detail;

namespace {

struct Prediction {
  const std::string& input;
  const std::vector<std::string>& classes;
  std::vector<double> probabilities;
  /// The classes to show, likeliest first.
  std::vector<size_t> top;
};

std::vector<size_t> likeliest(const Scores& scores, size_t count) {
  std::vector<size_t> order(scores.logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t i) { return scores.logits[i]; });
  order.resize(count);
  return order;
}

std::string as_text(const Prediction& prediction) {
  std::string line = prediction.input;
  for (const size_t i : prediction.top) {
    line += fmt::format("\t{}\t{:.1f}%", prediction.classes[i], 100 * prediction.probabilities[i]);
  }
  return line + "\n";
}

std::string as_json(const Prediction& prediction) {
  const auto entry = [&](size_t i) {
    return Json{{"label", prediction.classes[i]}, {"score", prediction.probabilities[i]}};
  };
  Json json{{"input", prediction.input}};
  json.update(entry(prediction.top.front()));
  json["probabilities"] = prediction.probabilities;
  if (prediction.top.size() > 1) {
    for (const size_t i : prediction.top) json["top"].push_back(entry(i));
  }
  return json_line(json);
}

/// Quoted, and with an apostrophe before whatever a spreadsheet would run as a formula.
std::string csv_cell(const std::string& text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::string csv_header(size_t top) {
  std::string header = "input,label,score";
  for (size_t rank = 2; rank <= top; ++rank) header += fmt::format(",label{0},score{0}", rank);
  return header + "\n";
}

std::string as_csv(const Prediction& prediction) {
  std::string line = csv_cell(prediction.input);
  for (const size_t i : prediction.top) {
    line += fmt::format(",{},{:.6f}", csv_cell(prediction.classes[i]), prediction.probabilities[i]);
  }
  return line + "\n";
}

}  // namespace

void predict(const PredictFlags& flags, const CommonFlags& common) {
  const std::vector<Path> files = list_inputs(flags.inputs);
  if (flags.output) {
    require_writable(*flags.output);
    require_distinct(*flags.output, flags.model);
    for (const Path& file : files) require_distinct(*flags.output, file);
  }
  const Device device = choose_device(common);
  const Model model = load_model(flags.model, device);
  const size_t top = std::min<size_t>(flags.top, model.classes.size());
  const bool writes_csv = flags.output && !common.json;
  const auto format = common.json ? as_json : (writes_csv ? as_csv : as_text);

  std::string contents = writes_csv ? csv_header(top) : "";
  predict_files(model, device, files, [&](const std::string& input, const Scores& scores) {
    const std::string line =
        format({input, model.classes, scores.probabilities(), likeliest(scores, top)});
    if (flags.output) {
      contents += line;
    } else {
      fmt::print("{}", line);
    }
  });
  if (flags.output) write_file(*flags.output, contents);
}

}  // namespace convoy::cli
