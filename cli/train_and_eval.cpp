// The two commands that end in an evaluation.
#include "commands.hpp"
#include "graph/errors.hpp"
#include "graph/ranks.hpp"
#include "json_output.hpp"
#include "progress_bar.hpp"
#include "train/job.hpp"
#include "train/scoring/evaluate.hpp"

namespace convoy::cli {

using namespace detail;

namespace {

Json classes_of(const Confusion& confusion, bool with_iou) {
  Json classes = Json::array();
  for (int64_t label = 0; label < confusion.size(); ++label) {
    classes.push_back({{"name", confusion.classes()[label]},
                       {"count", confusion.labelled(label)},
                       {"precision", confusion.precision(label)},
                       {"recall", confusion.recall(label)}});
    if (with_iou) classes.back()["iou"] = confusion.iou(label);
  }
  return classes;
}

Json json_of(const ClassScores& scores) {
  const Confusion& confusion = scores.confusion;
  return {{"accuracy", confusion.accuracy()},
          {"balanced_accuracy", confusion.balanced_accuracy()},
          {"baseline_accuracy", confusion.baseline_accuracy()},
          {"classes", classes_of(confusion, false)}};
}

Json json_of(const MaskScores& scores) {
  return {{"miou", scores.confusion.mean_iou()},
          {"pixel_accuracy", scores.confusion.accuracy()},
          {"classes", classes_of(scores.confusion, true)}};
}

Json json_of(const NumberScores& scores) {
  return {{"rmse", scores.rmse}, {"mae", scores.mae}, {"baseline_rmse", scores.baseline_rmse}};
}

Json json_of(const PictureScores& scores) {
  return {{"psnr", scores.psnr}, {"baseline_psnr", scores.baseline_psnr}};
}

Json json_of(Task task, const Evaluation& result) {
  Json json{{"task", to_string(task)},   {"split", result.split},
            {"samples", result.samples}, {"skipped", result.unreadable},
            {"unknown", result.unknown}, {"loss", result.loss}};
  json.update(std::visit([](const auto& scores) { return json_of(scores); }, result.scores));
  return json;
}

void print_classes(const Confusion& confusion, bool with_iou) {
  fmt::print("\n     count  precision   recall{}  class\n", with_iou ? "     IoU" : "");
  for (int64_t label = 0; label < confusion.size(); ++label) {
    fmt::print("{:10} {:9.1f}% {:7.1f}%{}  {}\n", confusion.labelled(label),
               100 * confusion.precision(label), 100 * confusion.recall(label),
               with_iou ? fmt::format("{:8.4f}", confusion.iou(label)) : "",
               confusion.classes()[label]);
  }
}

void train_as_rank(const TrainFlags& flags, CommonFlags common, const Communicator& ranks) {
  if (ranks.rank() > 0) common.quiet = true;
  TrainingJob job{flags.data,    flags.output, read_recipe(flags.recipe, flags.settings),
                  common.device, flags.report, flags.log,
                  ranks};
  if (job.report && !job.log) job.log = Path(*job.report).replace_extension(".log.jsonl");
  for (const Path& output : job.outputs()) {
    if (flags.recipe) require_distinct(output, *flags.recipe);
  }
  ProgressBar bar;
  job.say = std::bind_front(&CommonFlags::say, common);
  if (!common.quiet) job.on_progress = std::bind_front(&ProgressBar::show, &bar);
  const TrainingResult result = run_training(job);
  if (ranks.rank() > 0) return;
  for (const Path& output : job.outputs()) common.say("wrote", output.string());
  if (!common.json) return fmt::print("{}\n", result.evaluation.summary());
  Json json{{"device", to_string(result.device)},
            {"steps", result.progress.step},
            {"train_s", result.progress.seconds}};
  json.update(json_of(result.task, result.evaluation));
  fmt::print("{}", json_line(json));
}

}  // namespace

void train(const TrainFlags& flags, const CommonFlags& common) {
  const Communicator ranks = Communicator::world();
  abort_on_failure(ranks, [&] { train_as_rank(flags, common, ranks); });
}

void eval(const EvalFlags& flags, const CommonFlags& common) {
  const Device device = choose_device(common);
  const Model model = flags.model.open(device, common);
  const DataSource data(flags.data);
  const Evaluation result = evaluate(model, device, data, {flags.split, flags.skip_bad});
  for (const std::string& warning : result.warnings) common.say("warning", warning);
  if (common.json) return fmt::print("{}", json_line(json_of(model.task, result)));
  fmt::print("{}\n", result.summary());
  if (const auto* scores = std::get_if<ClassScores>(&result.scores))
    print_classes(scores->confusion, false);
  if (const auto* scores = std::get_if<MaskScores>(&result.scores))
    print_classes(scores->confusion, true);
}

}  // namespace convoy::cli
