#include "answer_format.hpp"
#include "commands.hpp"
#include "graph/errors.hpp"
#include "json_output.hpp"
#include "model/model_file.hpp"
#include "model/predict_files.hpp"
#include "model/tiler.hpp"

namespace convoy::cli {

using namespace detail;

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
  require_inputs_kept(outputs, job.inputs);
  for (const Path& output : outputs) require_distinct(output, job.flags.model);
}

void write_pictures(const Prediction& job) {
  const std::vector<Path> places =
      place_pictures(job.inputs, job.flags.output.value_or("predictions"));
  protect_inputs(job, places);
  const auto show = [&](const std::string& input, const Path& output) {
    fmt::print("{}", job.common.json ? json_line({{"input", input}, {"output", output.string()}})
                                     : fmt::format("{}\t{}\n", input, output.string()));
  };
  paint_files(job.model, job.device, job.inputs, places,
              {job.flags.tile.value_or(Tiler::usual_side), job.skip, show});
}

void write_answers(const Prediction& job) {
  using Style = AnswerFormat::Style;
  const Model& model = job.model;
  std::optional<PendingFile> file;
  if (job.flags.output) {
    protect_inputs(job, {*job.flags.output});
    file.emplace(*job.flags.output);
  }
  const Style plain = file || model.table ? Style::csv : Style::text;
  const AnswerFormat format(model, job.common.json ? Style::json : plain, job.flags.top);
  std::string header = format.header();
  const auto emit = [&](const std::string& line) {
    const std::string text = std::exchange(header, "") + line;
    file ? file->append(text) : fmt::print("{}", text);
  };

  const Predictor predictor(model, job.device);
  Warnings warnings;
  for (const Samples& samples : join_inputs(job.inputs)) {
    const auto rows =
        model.table ? model.table->row_names(samples.table) : std::vector<std::string>{};
    const auto answer = [&](int64_t i, const Scores& scores) {
      emit(format.line(model.table ? rows[i] : samples.pictures.name(i), scores));
    };
    predictor.run(samples, answer, warnings, job.skip);
  }
  for (const std::string& warning : warnings) job.common.say("warning", warning);
  if (file) file->commit();
}

}  // namespace

void predict(const PredictFlags& flags, const CommonFlags& common) {
  const Device device = choose_device(common);
  Prediction job{flags, common, device, load_model(flags.model, device)};
  job.inputs = read_inputs_for(job.model, flags.inputs);
  for (const auto& [path, samples] : job.inputs) {
    for (const std::string& warning : samples.warnings) common.say("warning", warning);
  }
  int64_t skipped = 0;
  if (flags.skip_bad) {
    job.skip = [&](const std::string& reason) {
      ++skipped;
      common.say("warning", reason);
    };
  }
  answers_by_pixel(job.model.task) ? write_pictures(job) : write_answers(job);
  if (skipped > 0) common.say("skipped", counted(skipped, "picture"));
}

}  // namespace convoy::cli
