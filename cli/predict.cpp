#include "base/errors.hpp"
#include "data/video/video.hpp"
#include "model/box_drawing.hpp"
#include "model/embedding.hpp"
#include "model/explainer.hpp"
#include "prediction.hpp"

namespace convoy::detail::cli {

namespace {

void check_flags(const PredictFlags& flags, const Model& model) {
  const ModelTask& task = *model.task;
  if (flags.top > 1) task.require_taken("top");
  if (flags.draw) task.require_taken("draw");
  if (flags.draw && model.table)
    fail<UsageError>("--draw needs pictures, and the model takes a table");
  if (flags.embed && (flags.draw || flags.top > 1))
    fail<UsageError>("--embed gives no classes for --draw or --top");
  const Path output = flags.output.value_or("");
  if ((!task.paints() || flags.embed) &&
      (has_suffix(output, ".npz") || (!flags.embed && has_suffix(output, ".npy"))))
    fail<UsageError>("only --embed writes an array, as .npy; name other answers .csv or .json");
  if (flags.draw && flags.draw->empty()) fail<UsageError>("--draw needs the name of a folder");
  if (flags.tile && (flags.then.empty() || task.finds_boxes()))
    require_tiles_for(model, *flags.tile);
  if (flags.format && !flags.then.empty())
    fail<UsageError>("--format writes labels for the inputs, and --then changes those");
  if (flags.format && !task.finds_boxes())
    fail<UsageError>("--format is only for models that find boxes");
  if (flags.format == "yolo" && flags.output.value_or("").empty())
    fail<UsageError>("--format yolo needs -o FOLDER, for its label files");
  if (task.finds_boxes() && flags.output) refuse_picture_for_boxes(*flags.output);
  if (task.form() == AnswerForm::mask && flags.output && writes_with_loss(*flags.output)) {
    fail<UsageError>("JPEG would blur the mask's classes; write {} as PNG", flags.output->string());
  }
}

/// The flags that describe a file are for the first model, and those about answers for the last.
void open_models(Prediction& job) {
  const std::vector<Path>& later = job.flags.then;
  for (size_t place = 0; place <= later.size(); ++place) {
    ModelFlags own = job.flags.model;
    if (place > 0) own.path = later[place - 1];
    std::erase_if(own.overrides.values, [&](const auto& entry) {
      const bool is_about_answers = entry.first == "threshold" || entry.first == "classes";
      return entry.first != "seed" && place != (is_about_answers ? later.size() : 0);
    });
    job.model = own.open(job.device, job.common);
    if (place > 0 && job.model.table)
      fail<UsageError>("--then gives pictures, and {} takes a table", own.path.string());
    if (place == later.size()) return;
    if (job.model.task->form() != AnswerForm::picture)
      fail<UsageError>("--then needs pictures from {}, whose task is {}", own.path.string(),
                       job.model.task->name());
    job.earlier.push_back(job.model);
  }
}

void write_pictures(const Prediction& job) {
  const PaintedFiles files{place_pictures(job.inputs, job.flags.output.value_or(default_folder),
                                          job.model.makes_measurements() ? ".tif" : ".png"),
                           job.place_drawings()};
  require_apart(files);
  job.protect_pictures(files.results);
  const Painter painter(job.model, job.device, job.tile_side());
  job.for_each_batch([&](const Samples& samples, int64_t first) {
    painter.paint(samples.pictures, job.skip, [&](const Painter::Results& results) {
      write_painted(job.model, samples.pictures, results, files, first);
      for (const auto& [i, picture] : results) {
        fmt::print("{}", job.line_for_file(samples.pictures.name(i), files.results[first + i],
                                           job.flags.draw ? &files.drawings[first + i] : nullptr));
      }
    });
  });
}

void write_answers(const Prediction& job) {
  const std::vector<Path> drawings = job.place_drawings();
  if (job.flags.output) job.protect_inputs({*job.flags.output});
  RowSink sink(job.format_of_answers(), job.flags.output, job.flags.force, job.common.json);
  const Predictor predictor(job.model, job.device);
  const auto explainer =
      drawings.empty() ? nullptr : std::make_unique<Explainer>(job.model, job.device);
  Warnings warnings;
  job.for_each_batch([&](const Samples& samples, int64_t first) {
    const auto name = sample_namer(job.model, samples);
    const auto answer = [&](int64_t i, const RowOutputs& row) {
      const Path* file = explainer ? &drawings[first + i] : nullptr;
      if (file) {
        const Picture drawing = explainer->drawing_of(samples.pictures.read(i), row);
        make_folder_for(*file);
        write_picture(*file, drawing);
      }
      sink.write({name(i)}, row.answer, file);
    };
    predictor.run(samples, answer, warnings, job.skip);
  });
  for (const std::string& warning : warnings) job.common.say("warning", warning);
  sink.finish();
}

void write_files(Prediction& job) {
  job.inputs = read_inputs_for(job.first_model(), job.flags.inputs, job.flags.skip_bad);
  if (!job.flags.output && job.model.task->paints()) leave_out_folder(job.inputs, default_folder);
  if (job.flags.draw) leave_out_results(job.inputs, *job.flags.draw);
  for (const auto& [path, samples] : job.inputs) {
    for (const std::string& warning : samples.warnings) job.common.say("warning", warning);
    for (const auto& [file, reason, is_unreadable] : samples.skipped) {
      if (is_unreadable && job.skip) job.skip(fmt::format("cannot use {}: {}", file, reason));
    }
    if (const int64_t videos =
            std::ranges::count_if(samples.skipped, is_named_like_a_video, &Skipped::file))
      job.common.say("warning",
                     fmt::format("left out {} among the pictures of {}; name videos by themselves",
                                 counted(videos, "video"), path.string()));
  }
  if (job.model.task->finds_boxes()) return write_boxes(job);
  job.model.task->paints() ? write_pictures(job) : write_answers(job);
}

}  // namespace

void predict(const PredictFlags& flags, const CommonFlags& common) {
  Prediction job{flags, common, choose_device(common)};
  open_models(job);
  check_flags(flags, job.model);
  if (flags.embed) job.model = embedder_of(job.model, job.device);
  constexpr int64_t most_told = 10;
  int64_t skipped = 0;
  const auto skip = [&](const std::string& reason) {
    if (++skipped <= most_told) common.say("warning", reason);
  };
  if (flags.skip_bad) job.skip = skip;
  has_frames(job) ? predict_frames(job) : write_files(job);
  if (skipped > 0)
    common.say("skipped", counted(skipped, "picture") +
                              (skipped > most_told ? ", which `convoy info` lists" : ""));
}

}  // namespace convoy::detail::cli
