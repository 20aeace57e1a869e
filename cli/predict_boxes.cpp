#include "model/box_drawing.hpp"
#include "model/coco_results.hpp"
#include "model/yolo_labels.hpp"
#include "prediction.hpp"

namespace convoy::detail::cli {
namespace {

/// Runs the detector, and draws what it finds if there are files for that. `take` gets each
/// picture's place among all, its name and its boxes.
void find_boxes(const Prediction& job, std::span<const Path> drawings,
                const std::function<void(size_t, const std::string&, const Detections&)>& take) {
  const Detector detector(job.model, job.device, {.tile_side = job.flags.tile.value_or(0)});
  job.for_each_batch([&](const Samples& samples, int64_t first) {
    BoxDrawings drawn(job.model, samples.pictures,
                      drawings.empty() ? drawings : drawings.subspan(first));
    const auto visit = [&](int64_t i, const Detections& found) {
      if (!drawings.empty()) drawn.add(i, found);
      take(first + i, samples.pictures.name(i), found);
    };
    detector.run(samples.pictures, visit, job.skip);
    drawn.flush();
  });
}

void write_box_answers(const Prediction& job, const std::vector<Path>& drawings) {
  if (job.flags.output) job.protect_inputs({*job.flags.output});
  AnswerSink sink(job.flags.output, job.flags.force);
  AnswerFormat format = job.format_of_answers();
  find_boxes(job, drawings, [&](size_t place, const std::string& name, const Detections& found) {
    sink.write(format.lines({name}, found, drawings.empty() ? nullptr : &drawings[place]));
  });
  sink.finish();
}

void write_coco_results(const Prediction& job, const std::vector<Path>& drawings) {
  Warnings warnings;
  CocoResults results(job.model, job.inputs, warnings);
  if (job.flags.output) {
    job.protect_inputs({*job.flags.output});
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
  job.protect_inputs(labels.files());
  std::string shown;
  find_boxes(job, drawings, [&](size_t place, const std::string& name, const Detections& found) {
    labels.add(place, found);
    shown += job.line_for_file(name, labels.files()[place],
                               drawings.empty() ? nullptr : &drawings[place]);
  });
  labels.write();
  fmt::print("{}", shown);
}

}  // namespace

void write_boxes(const Prediction& job) {
  const std::vector<Path> drawings = job.place_drawings();
  if (!job.flags.format) return write_box_answers(job, drawings);
  job.flags.format == "coco" ? write_coco_results(job, drawings) : write_yolo_labels(job, drawings);
}

}  // namespace convoy::detail::cli
