#include <set>

#include "answers.hpp"
#include "base/errors.hpp"
#include "commands.hpp"
#include "model/box_drawing.hpp"
#include "model/coco_results.hpp"
#include "model/embedding.hpp"
#include "model/explainer.hpp"
#include "model/outputs.hpp"
#include "model/predict_files.hpp"
#include "model/predictor.hpp"
#include "model/tiler.hpp"
#include "model/yolo_labels.hpp"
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
  if (flags.tile) require_tiles_for(model, *flags.tile);
  if (flags.format && !task.finds_boxes())
    fail<UsageError>("--format is only for models that find boxes");
  if (flags.format == "yolo" && flags.output.value_or("").empty())
    fail<UsageError>("--format yolo needs -o FOLDER, for its label files");
  if (task.finds_boxes() && flags.output) refuse_picture_for_boxes(*flags.output);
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

/// One that lay among its inputs would be learnt from by the next run.
std::vector<Path> drawing_files(const Prediction& job) {
  std::vector<Path> drawings = place_in_folder(job.inputs, *job.flags.draw, ".png");
  protect_inputs(job, drawings);
  auto drawing = drawings.begin();
  for (const auto& [path, samples] : job.inputs) {
    for (int64_t i = 0; i < samples.count(); ++i, ++drawing) {
      const Path beside = drawing->parent_path() / Path(samples.pictures.name(i)).filename();
      if (std::error_code absent;
          std::filesystem::equivalent(beside, samples.pictures.name(i), absent))
        fail<UsageError>("{} would lie among the inputs; give --draw a folder of its own",
                         drawing->string());
    }
  }
  return drawings;
}

void protect_pictures(const Prediction& job, const std::vector<Path>& places) {
  protect_inputs(job, places);
  if (job.flags.force) return;
  for_each_in_parallel(std::ssize(places),
                       [&](int64_t i) { require_replaceable(places[i], Role::picture); });
}

/// Says where an input's result has gone.
std::string line_for_file(const Prediction& job, const std::string& input, const Path& output,
                          const Path* drawing) {
  Json fields{{"input", input}, {"output", output.string()}};
  std::string line = fmt::format("{}\t{}", input, output.string());
  if (drawing) {
    fields["drawing"] = drawing->string();
    line += "\t" + drawing->string();
  }
  return job.common.json ? json_line(fields) : line + "\n";
}

void write_pictures(const Prediction& job) {
  PaintedFiles files{place_pictures(job.inputs, job.flags.output.value_or(default_folder),
                                    job.model.makes_measurements() ? ".tif" : ".png")};
  if (job.flags.draw) files.drawings = drawing_files(job);
  require_apart(files);
  std::vector<Path> places = files.results;
  places.insert(places.end(), files.drawings.begin(), files.drawings.end());
  protect_pictures(job, places);
  const auto show = [&](const std::string& input, size_t place) {
    fmt::print("{}", line_for_file(job, input, files.results[place],
                                   job.flags.draw ? &files.drawings[place] : nullptr));
  };
  paint_files(job.model, job.device, job.inputs, files,
              {job.flags.tile.value_or(Tiler::usual_side), job.skip, show});
}

/// For the file that the answers go to, if there is one.
AnswerFormat format_of_answers(const Prediction& job, const std::optional<Path>& file) {
  using Style = AnswerFormat::Style;
  const Style plain = file || job.model.table ? Style::csv : Style::text;
  const Path output = file.value_or("");
  const bool is_json =
      job.common.json || has_suffix(output, ".json") || has_suffix(output, ".jsonl");
  return {job.model, is_json ? Style::json : plain, job.flags.top};
}

/// `take` gets each sample's place among all, its name and its answer.
void find_answers(const Prediction& job, std::span<const Path> drawings,
                  const std::function<void(size_t, const std::string&, ModelTask::Row)>& take) {
  const Predictor predictor(job.model, job.device);
  const Explainer explainer(job.model, job.device);
  Warnings warnings;
  size_t first = 0;
  for (const Samples& samples : join_inputs(job.inputs)) {
    const auto name = sample_namer(job.model, samples);
    const auto answer = [&](int64_t i, const RowOutputs& row) {
      if (!drawings.empty()) {
        const Picture drawing = explainer.drawing_of(samples.pictures.read(i), row);
        make_folder_for(drawings[first + i]);
        write_picture(drawings[first + i], drawing);
      }
      take(first + i, name(i), row.answer);
    };
    predictor.run(samples, answer, warnings, job.skip);
    first += samples.count();
  }
  for (const std::string& warning : warnings) job.common.say("warning", warning);
}

std::vector<Path> place_drawings(const Prediction& job) {
  if (!job.flags.draw) return {};
  std::vector<Path> drawings = drawing_files(job);
  protect_pictures(job, drawings);
  return drawings;
}

void write_answers(const Prediction& job) {
  const std::vector<Path> drawings = place_drawings(job);
  if (job.flags.output) protect_inputs(job, {*job.flags.output});
  AnswerSink sink(job.flags.output, job.flags.force);
  AnswerFormat format = format_of_answers(job, job.flags.output);
  find_answers(job, drawings, [&](size_t place, const std::string& name, ModelTask::Row row) {
    sink.write(format.line(name, row, drawings.empty() ? nullptr : &drawings[place]));
  });
  sink.finish();
}

/// An array has no room for names, so those of its rows are printed.
void write_array(const Prediction& job, const Path& file) {
  protect_inputs(job, {file});
  AnswerSink sink(file, job.flags.force);
  std::vector<float> values;
  std::string names;
  find_answers(job, {}, [&](size_t, const std::string& name, ModelTask::Row row) {
    names += job.common.json ? json_line({{"input", name}, {"row", values.size() / row.size()}})
                             : name + "\n";
    values.insert(values.end(), row.begin(), row.end());
  });
  sink.write(npy_header(std::ssize(values) / job.model.outputs(), job.model.outputs()));
  sink.write({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  sink.finish();
  fmt::print("{}", names);
}

/// Runs the detector, and draws what it finds if there are files for that. `take` gets each
/// picture's place among all, its name and its boxes.
void find_boxes(const Prediction& job, std::span<const Path> drawings,
                const std::function<void(size_t, const std::string&, const Detections&)>& take) {
  const Detector detector(job.model, job.device, {.tile_side = job.flags.tile.value_or(0)});
  size_t first = 0;
  for (const Samples& samples : join_inputs(job.inputs)) {
    BoxDrawings drawn(job.model, samples.pictures,
                      drawings.empty() ? drawings : drawings.subspan(first));
    const auto visit = [&](int64_t i, const Detections& found) {
      if (!drawings.empty()) drawn.add(i, found);
      take(first + i, samples.pictures.name(i), found);
    };
    detector.run(samples.pictures, visit, job.skip);
    drawn.flush();
    first += samples.count();
  }
}

void write_box_answers(const Prediction& job, const std::vector<Path>& drawings) {
  if (job.flags.output) protect_inputs(job, {*job.flags.output});
  AnswerSink sink(job.flags.output, job.flags.force);
  AnswerFormat format = format_of_answers(job, job.flags.output);
  find_boxes(job, drawings, [&](size_t place, const std::string& name, const Detections& found) {
    sink.write(format.lines(name, found, drawings.empty() ? nullptr : &drawings[place]));
  });
  sink.finish();
}

void write_coco_results(const Prediction& job, const std::vector<Path>& drawings) {
  Warnings warnings;
  CocoResults results(job.model, job.inputs, warnings);
  if (job.flags.output) {
    protect_inputs(job, {*job.flags.output});
    ReplacedFiles({*job.flags.output}).require_kept(results.annotations());
  }
  AnswerSink sink(job.flags.output, job.flags.force, Role::labels);
  for (const Path& file : results.annotations()) job.common.say("ids", "from " + file.string());
  for (const std::string& warning : warnings) job.common.say("warning", warning);
  find_boxes(job, drawings, [&](size_t place, const std::string& name, const Detections& found) {
    sink.write(results.entries(place, name, found));
  });
  sink.write(results.ending());
  sink.finish();
}

void write_yolo_labels(const Prediction& job, const std::vector<Path>& drawings) {
  YoloLabels labels(job.model, job.inputs, job.flags.output.value_or(""), job.flags.force);
  protect_inputs(job, labels.files());
  std::string shown;
  find_boxes(job, drawings, [&](size_t place, const std::string& name, const Detections& found) {
    labels.add(place, found);
    shown += line_for_file(job, name, labels.files()[place],
                           drawings.empty() ? nullptr : &drawings[place]);
  });
  labels.write();
  fmt::print("{}", shown);
}

void write_boxes(const Prediction& job) {
  const std::vector<Path> drawings = place_drawings(job);
  if (!job.flags.format) return write_box_answers(job, drawings);
  job.flags.format == "coco" ? write_coco_results(job, drawings) : write_yolo_labels(job, drawings);
}

}  // namespace

void predict(const PredictFlags& flags, const CommonFlags& common) {
  const Device device = choose_device(common);
  Prediction job{flags, common, device, flags.model.open(device, common)};
  check_flags(flags, job.model);
  if (flags.embed) job.model = embedder_of(job.model, device);
  job.inputs = read_inputs_for(job.model, flags.inputs, flags.skip_bad);
  if (!flags.output && job.model.task->paints()) leave_out_folder(job.inputs, default_folder);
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
  if (job.model.task->finds_boxes()) {
    write_boxes(job);
  } else if (flags.embed && flags.output && has_suffix(*flags.output, ".npy")) {
    write_array(job, *flags.output);
  } else {
    job.model.task->paints() ? write_pictures(job) : write_answers(job);
  }
  if (skipped > 0)
    common.say("skipped", counted(skipped, "picture") +
                              (skipped > most_told ? ", which `convoy info` lists" : ""));
}

}  // namespace convoy::detail::cli
