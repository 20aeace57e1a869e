// The two commands that end in an evaluation.
#include "base/errors.hpp"
#include "commands.hpp"
#include "graph/ranks.hpp"
#include "interruption.hpp"
#include "json_output.hpp"
#include "progress_bar.hpp"
#include "train/evaluation_json.hpp"
#include "train/job.hpp"
#include "train/scoring/evaluate.hpp"

namespace convoy::detail::cli {

namespace {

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
  TrainingJob job = flags.job;
  job.request(flags.recipe, {flags.settings});
  job.device = common.device;
  job.ranks = ranks;
  job.say = std::bind_front(&CommonFlags::say, common);
  const Interruption interruption;
  job.on_start = Interruption::defer;
  std::optional<ProgressBar> bar;
  if (!common.quiet) bar.emplace();
  job.on_progress = [&](const Progress& progress) {
    if (bar) bar->show(progress);
    return !Interruption::is_pending();
  };
  const TrainingResult result = run_training(job);
  bar.reset();
  if (result.outcome == TrainingResult::Outcome::stopped) {
    throw Interruption::stop(
        ranks.rank() > 0
            ? ""
            : fmt::format("stopped after step {} of {}; give --resume to go on from {}",
                          result.progress.step, result.progress.steps, job.checkpoint().string()));
  }
  if (ranks.rank() > 0) return;
  if (result.outcome == TrainingResult::Outcome::trained) {
    for (const Path& output : job.outputs()) common.say("wrote", output.string());
  }
  if (!common.json) {
    fmt::print("{}\n", result.evaluation.summary());
    if (result.test) fmt::print("{}\n", result.test->summary());
    return;
  }
  Json json{{"device", to_string(result.device)},
            {"steps", result.progress.step},
            {"kept_step", result.kept_step},
            {"train_s", result.progress.seconds}};
  json.update(json_of(result.task, result.evaluation));
  if (result.test) json["test"] = json_of(result.task, *result.test);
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
  const DataSource data(flags.data, model.text);
  const Evaluation result = evaluate(model, device, data, {flags.split, flags.skip_bad});
  for (const std::string& warning : result.warnings) common.say("warning", warning);
  if (common.json) return fmt::print("{}", json_line(json_of(model.task, result)));
  fmt::print("{}\n", result.summary());
  if (const auto* scores = std::get_if<ClassScores>(&result.scores))
    print_classes(scores->confusion, false);
  if (const auto* scores = std::get_if<MaskScores>(&result.scores))
    print_classes(scores->confusion, true);
}

}  // namespace convoy::detail::cli
