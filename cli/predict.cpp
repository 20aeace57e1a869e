#include <set>

#include "answers.hpp"
#include "base/errors.hpp"
#include "commands.hpp"
#include "model/outputs.hpp"
#include "model/predict_files.hpp"
#include "model/predictor.hpp"
#include "model/tiler.hpp"
#include "printing.hpp"

namespace convoy::detail::cli {

namespace {

struct Prediction {
  const PredictFlags& flags;
  const CommonFlags& common;
  Device device;
  Model model;
  std::vector<Input> inputs;
  OnUnreadable skip;
};

void protect_inputs(const Prediction& job, const std::vector<Path>& outputs) {
  const ReplacedFiles replaced(outputs);
  replaced.require_kept(job.model.files);
  for (const auto& [path, samples] : job.inputs) {
    replaced.require_kept(path);
    replaced.require_kept(samples.pictures);
  }
}

constexpr std::string_view default_folder = "predictions";

void check_flags(const PredictFlags& flags, const ModelTask& task) {
  if (flags.top > 1) task.require_taken("top");
  if (flags.draw) task.require_taken("draw");
  if (flags.draw && flags.draw->empty()) fail<UsageError>("--draw needs the name of a folder");
  if (flags.tile && !task.is_dense())
    fail<UsageError>("--tile is only for models that make pictures");
  if (task.form() == AnswerForm::mask && flags.output && writes_with_loss(*flags.output)) {
    fail<UsageError>("JPEG would blur the mask's classes; write {} as PNG", flags.output->string());
  }
}

/// Under whichever spelling or link, although neither need exist yet.
void require_apart(const PaintedFiles& files) {
  if (files.drawings.empty()) return;
  const auto resolved = [](const Path& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  };
  std::set<Path> results;
  for (const Path& path : files.results) results.insert(resolved(path));
  for (const Path& path : files.drawings) {
    if (results.contains(resolved(path))) {
      fail<UsageError>("{} would be both a result and a drawing; give --draw another folder",
                       path.string());
    }
  }
}

void write_pictures(const Prediction& job) {
  PaintedFiles files{place_pictures(job.inputs, job.flags.output.value_or(default_folder),
                                    job.model.makes_measurements() ? ".tif" : ".png")};
  if (job.flags.draw) files.drawings = place_in_folder(job.inputs, *job.flags.draw, ".png");
  require_apart(files);
  std::vector<Path> places = files.results;
  places.insert(places.end(), files.drawings.begin(), files.drawings.end());
  protect_inputs(job, places);
  if (!job.flags.force) {
    for_each_in_parallel(std::ssize(places),
                         [&](int64_t i) { require_replaceable(places[i], Role::picture); });
  }
  const auto show = [&](const std::string& input, size_t place) {
    Json fields{{"input", input}, {"output", files.results[place].string()}};
    std::string line = fmt::format("{}\t{}", input, files.results[place].string());
    if (job.flags.draw) {
      fields["drawing"] = files.drawings[place].string();
      line += "\t" + files.drawings[place].string();
    }
    fmt::print("{}", job.common.json ? json_line(fields) : line + "\n");
  };
  paint_files(job.model, job.device, job.inputs, files,
              {job.flags.tile.value_or(Tiler::usual_side), job.skip, show});
}

void write_answers(const Prediction& job) {
  using Style = AnswerFormat::Style;
  const Model& model = job.model;
  if (job.flags.output) protect_inputs(job, {*job.flags.output});
  AnswerSink sink(job.flags.output, job.flags.force);
  const Style plain = job.flags.output || model.table ? Style::csv : Style::text;
  const Path output = job.flags.output.value_or("");
  const bool is_json =
      job.common.json || has_suffix(output, ".json") || has_suffix(output, ".jsonl");
  AnswerFormat format(model, is_json ? Style::json : plain, job.flags.top);

  const Predictor predictor(model, job.device);
  Warnings warnings;
  for (const Samples& samples : join_inputs(job.inputs)) {
    const auto name = sample_namer(model, samples);
    const auto answer = [&](int64_t i, const RowOutputs& row) {
      sink.write(format.line(name(i), row.answer));
    };
    predictor.run(samples, answer, warnings, job.skip);
  }
  for (const std::string& warning : warnings) job.common.say("warning", warning);
  sink.finish();
}

}  // namespace

void predict(const PredictFlags& flags, const CommonFlags& common) {
  const Device device = choose_device(common);
  Prediction job{flags, common, device, flags.model.open(device, common)};
  check_flags(flags, *job.model.task);
  job.inputs = read_inputs_for(job.model, flags.inputs, flags.skip_bad);
  if (!flags.output && job.model.task->is_dense()) leave_out_folder(job.inputs, default_folder);
  if (flags.draw) leave_out_results(job.inputs, *flags.draw);
  constexpr int64_t most_told = 10;
  int64_t skipped = 0;
  const auto skip = [&](const std::string& reason) {
    if (++skipped <= most_told) common.say("warning", reason);
  };
  if (flags.skip_bad) job.skip = skip;
  for (const auto& [path, samples] : job.inputs) {
    for (const std::string& warning : samples.warnings) common.say("warning", warning);
    for (const auto& [file, reason, is_unreadable] : samples.skipped) {
      if (is_unreadable) skip(fmt::format("cannot use {}: {}", file, reason));
    }
  }
  job.model.task->is_dense() ? write_pictures(job) : write_answers(job);
  if (skipped > 0)
    common.say("skipped", counted(skipped, "picture") +
                              (skipped > most_told ? ", which `convoy info` lists" : ""));
}

}  // namespace convoy::detail::cli
