// The two commands that end in an evaluation.
#include "base/errors.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "graph/ranks.hpp"
#include "interruption.hpp"
#include "model/predictor.hpp"
#include "printing.hpp"
#include "progress_bar.hpp"
#include "tasks/metrics/evaluation.hpp"
#include "train/evaluate.hpp"
#include "train/job.hpp"

namespace convoy::detail::cli {

namespace {

void print_classes(const ClassTable& table) {
  if (table.names.empty()) return;
  constexpr int width = 10;
  fmt::print("\n{:>{}}", "count", width);
  for (const ClassTable::Column& column : table.columns) fmt::print(" {:>{}}", column.key, width);
  fmt::print("  {}\n", lower_case(table.noun));
  for (size_t label = 0; label < table.names.size(); ++label) {
    fmt::print("{:{}}", table.counts[label], width);
    for (const auto& [key, heading, unit, values] : table.columns) {
      const std::optional<double> value = values[label];
      fmt::print(
          " {:>{}}",
          value ? fmt::format("{:.{}f}{}", unit.scale * *value, unit.decimals, unit.suffix) : "-",
          width);
    }
    fmt::print("  {}\n", table.names[label]);
  }
}

void train_as_rank(const TrainFlags& flags, CommonFlags common, const Communicator& ranks) {
  if (ranks.rank() > 0) common.quiet = true;
  TrainingJob job = flags.job;
  job.request = read_request(flags.recipe, {flags.settings});
  job.device = common.device;
  job.ranks = ranks;
  job.say = std::bind_front(&CommonFlags::say, common);
  if (!common.quiet) job.on_download = show_download;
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
  json.update(result.evaluation.to_json());
  if (result.test) json["test"] = result.test->to_json();
  fmt::print("{}", json_line(json));
}

}  // namespace

void train(const TrainFlags& flags, const CommonFlags& common) {
  const Communicator ranks = Communicator::world();
  abort_on_failure(ranks, [&] { train_as_rank(flags, common, ranks); });
}

void eval(const EvalFlags& flags, const CommonFlags& common) {
  const Device device = choose_device(common);
  Model model = flags.model.open(device, common);
  if (flags.multi_crop) model.views = multi_crop_views(model);
  if (flags.multi_scale) model.task->require_taken("multi-scale");
  model.is_multi_scale = flags.multi_scale;
  const DataSource data = open_data_to_score(flags.data, model, Choices::read(flags.layout));
  Evaluation result = evaluate(model, device, data, {flags.split, flags.skip_bad});
  for (const std::string& warning : result.warnings) common.say("warning", warning);
  if (common.json) {
    Json json = result.to_json();
    if (flags.multi_crop) json["views"] = model.views.size();
    return fmt::print("{}", json_line(json));
  }
  if (flags.multi_crop) result.split += fmt::format(", {} views of each", model.views.size());
  if (flags.multi_scale) result.split += ", at three scales";
  fmt::print("{}\n", result.summary());
  print_classes(result.classes);
}

}  // namespace convoy::detail::cli
