// The two commands that end in an evaluation.
#include "commands.hpp"
#include "graph/errors.hpp"
#include "json_output.hpp"
#include "progress_bar.hpp"
#include "train/job.hpp"

namespace convoy::cli {

using namespace detail;

namespace {

Json json_of(const Evaluation& result) {
  Json classes = Json::array();
  for (const ClassScore& score : result.classes) {
    classes.push_back({{"name", score.name},
                       {"count", score.count},
                       {"precision", score.precision},
                       {"recall", score.recall}});
  }
  return {{"split", result.split},
          {"samples", result.samples},
          {"loss", result.loss},
          {"accuracy", result.accuracy},
          {"balanced_accuracy", result.balanced_accuracy},
          {"baseline_accuracy", result.baseline_accuracy},
          {"classes", classes}};
}

void print_summary(const Evaluation& result) {
  fmt::print(
      "accuracy {:.2f}% on {} samples ({}); balanced {:.2f}%, largest class {:.2f}%, loss {:.4f}\n",
      100 * result.accuracy, result.samples, result.split, 100 * result.balanced_accuracy,
      100 * result.baseline_accuracy, result.loss);
}

void print_classes(const Evaluation& result) {
  fmt::print("\n  count  precision   recall  class\n");
  for (const ClassScore& score : result.classes) {
    fmt::print("{:7} {:9.1f}% {:7.1f}%  {}\n", score.count, 100 * score.precision,
               100 * score.recall, score.name);
  }
}

}  // namespace

void train(const TrainFlags& flags, const CommonFlags& common) {
  if (flags.recipe) require_distinct(flags.output, *flags.recipe);
  TrainingJob job{flags.data, flags.output, settle_recipe(flags.recipe, flags.settings),
                  common.device};
  ProgressBar bar;
  if (!common.quiet) {
    job.say = [](const std::string& line) { fmt::print(stderr, "{}\n", line); };
    job.on_progress = [&](const Progress& progress) {
      bar.show(progress);
      return true;
    };
  }
  const TrainingResult result = run_training(job);
  job.say(fmt::format("wrote    {}", flags.output.string()));
  if (!common.json) return print_summary(result.evaluation);
  Json json{{"device", to_string(result.device)},
            {"steps", result.progress.step},
            {"train_s", result.progress.seconds}};
  json.update(json_of(result.evaluation));
  fmt::print("{}", json_line(json));
}

void eval(const EvalFlags& flags, const CommonFlags& common) {
  const DataSource data(flags.data);
  const Device device = choose_device(common);
  const Evaluation result = evaluate(load_model(flags.model, device), device, data, flags.split);
  if (common.json) return fmt::print("{}", json_line(json_of(result)));
  print_summary(result);
  print_classes(result);
}

}  // namespace convoy::cli
