// `predict` on videos and streams. Decoding, the networks and encoding each have a thread, and hand
// on one batch at a time.
#include <unistd.h>

#include <map>

#include "base/errors.hpp"
#include "data/layouts/folder.hpp"
#include "frame_runner.hpp"

namespace convoy::detail::cli {
namespace {

namespace fs = std::filesystem;

struct Footage {
  /// A video or `-`. Without one, the frames are the job's pictures.
  Path input;
  /// Within an output folder.
  Path name;
  VideoFacts facts = {};
};

/// Pictures as the frames of a video.
class Slides final : public FrameReader {
 public:
  explicit Slides(const Prediction& job) : sets_(join_inputs(job.inputs)), skip_(job.skip) {}

  std::optional<Frame> next() override {
    for (; set_ < sets_.size(); ++set_, place_ = 0) {
      const PictureSet& pictures = sets_[set_].pictures;
      while (place_ < pictures.count()) {
        const auto read =
            read_range(place_++, 1, std::bind_front(&PictureSet::read, &pictures), skip_);
        if (read.empty()) continue;
        const Picture& picture = read.front().value;
        return Frame{laid_on_white(picture.pixels, picture.alpha),
                     static_cast<double>(frames_++) / VideoFacts().frame_rate.value(),
                     pictures.name(place_ - 1)};
      }
    }
    return std::nullopt;
  }

 private:
  std::vector<Samples> sets_;
  OnUnreadable skip_;
  size_t set_ = 0;
  int64_t place_ = 0, frames_ = 0;
};

/// What Convoy has written there would otherwise be an input of the next such command.
bool is_earlier_result(const Prediction& job, const Path& folder, const Path& video) {
  return std::ranges::any_of(
      std::array{job.flags.output.value_or(default_folder), job.flags.draw.value_or("")},
      [&](const Path& output) {
        return !output.empty() && is_within(fs::absolute(video), fs::absolute(output)) &&
               !is_within(fs::absolute(folder), fs::absolute(output)) &&
               is_replaceable(video, Role::video);
      });
}

std::vector<Footage> find_footage(Prediction& job) {
  std::vector<Footage> all;
  std::vector<Path> others;
  for (const Path& path : job.flags.inputs) {
    const std::vector<Path> videos = videos_named_by(path);
    if (is_stream(path)) all.push_back({path, "stream.mp4"});
    if (videos.empty() && !is_stream(path)) others.push_back(path);
    for (const Path& video : videos) {
      if (video != path && is_earlier_result(job, path, video)) continue;
      Path name = video == path ? video.filename() : video.lexically_relative(path);
      if (!can_write_video(name)) name.replace_extension(".mp4");
      job.inputs.push_back({video, {}});
      for (auto& [place, facts] :
           read_range(0, 1, [&](int64_t) { return probe_video(video); }, job.skip)) {
        facts.may_be_damaged = job.flags.skip_bad;
        all.push_back({video, name, facts});
      }
    }
  }
  if (others.empty() && all.empty()) fail("there is no video that can be read");
  if (others.empty()) return all;
  if (others.size() < job.flags.inputs.size())
    fail<UsageError>("{} is no video, and other inputs are; give each kind a command of its own",
                     others[0].string());
  job.inputs = read_inputs_for(job.first_model(), others, job.flags.skip_bad);
  Footage slides{"", "pictures.mp4"};
  for (const Input& input : job.inputs) slides.facts.frames += input.samples.count();
  return {slides};
}

/// A video or `-` for each of the footage. `output` is one of those, or a folder.
std::vector<Path> place_videos(const std::vector<Footage>& footage, const Path& output) {
  if (is_named_like_a_picture(output) && !fs::is_directory(output))
    fail<UsageError>("{} is named like a picture, and the result is a video", output.string());
  std::vector<Path> places;
  std::map<Path, Path> sources;
  for (const Footage& one : footage) {
    const Path& place = places.emplace_back(takes_frames(output) ? output : output / one.name);
    if (is_stream(place)) continue;
    require_video_suffix(place);
    if (const auto [first, is_new] = sources.emplace(place, one.input); !is_new)
      fail<UsageError>("{} and {} would both be written to {}", first->second.string(),
                       one.input.string(), place.string());
  }
  return places;
}

PaintedFiles place_outputs(const Prediction& job, const std::vector<Footage>& footage) {
  const PredictFlags& flags = job.flags;
  PaintedFiles files;
  if (job.model.task->paints()) {
    const bool is_filter = flags.inputs.size() == 1 && is_stream(flags.inputs[0]);
    // A stream that is drawn on needs no other result.
    if (flags.output || !is_filter || !is_stream(flags.draw))
      files.results =
          place_videos(footage, flags.output.value_or(is_filter ? "-" : default_folder));
  } else if (flags.output && !is_stream(flags.output)) {
    if (takes_frames(flags.output))
      fail<UsageError>("the task {} gives rows, and no video; --draw {} draws them",
                       job.model.task->name(), flags.output->string());
    job.protect_inputs({*flags.output});
  }
  if (flags.draw) files.drawings = place_videos(footage, *flags.draw);
  if (is_stream(flags.draw) && is_stream(flags.output))
    fail<UsageError>("-o and --draw cannot share standard output");
  require_apart(files);
  for (const std::vector<Path>& places : {files.results, files.drawings}) {
    job.protect_inputs(places);
    for (const Path& place : places) {
      if (!flags.force && !is_stream(place)) require_replaceable(place, Role::video);
    }
  }
  return files;
}

std::unique_ptr<FrameReader> reader_of(const Prediction& job, const Footage& footage) {
  if (footage.input.empty()) return std::make_unique<Slides>(job);
  if (is_stream(footage.input)) return read_ppm_stream(stdin, "standard input");
  return read_video(footage.facts, {.on_damage = [&job](const std::string& reason) {
                      job.common.say("warning", reason);
                    }});
}

void run_footage(const Prediction& job, const FrameRunner& runner, const Footage& footage,
                 const FrameOutlets& outlets) {
  const std::unique_ptr<FrameReader> reader = reader_of(job, footage);
  // Whoever sends a stream may wait for each answer.
  const int64_t enough = is_stream(footage.input) ? 1 : pixels_in_a_batch(job.device);
  const auto read_batch = [&] {
    std::vector<Frame> frames;
    for (int64_t pixels = 0; pixels < enough;) {
      const std::optional<Frame> frame = reader->next();
      if (!frame) break;
      pixels += frame->pixels.dim(2) * frame->pixels.dim(3);
      frames.push_back(*frame);
    }
    return frames;
  };
  // Rows on a terminal show the progress themselves, and a bar would break into them.
  const bool shows_rows = outlets.rows && !job.flags.output && isatty(STDOUT_FILENO) != 0;
  FrameCounter counter(footage.facts.frames, job.common.quiet || shows_rows);
  std::vector<Frame> frames = read_batch();
  while (!frames.empty()) {
    std::future<std::vector<Frame>> next = std::async(std::launch::async, read_batch);
    runner.run(footage.input, counter.done(), frames, outlets);
    counter.add(std::ssize(frames));
    frames = next.get();
  }
  for (FrameSink* sink : {outlets.results, outlets.drawings}) {
    if (sink) sink->finish();
  }
  counter.finish();
}

}  // namespace

bool has_frames(const Prediction& job) {
  const PredictFlags& flags = job.flags;
  const bool makes_frames =
      takes_frames(flags.draw) ||
      (takes_frames(flags.output) && (job.model.task->paints() || !is_stream(flags.output)));
  return makes_frames || std::ranges::any_of(flags.inputs, [&](const Path& path) {
           return !job.first_model().table && (is_stream(path) || !videos_named_by(path).empty());
         });
}

void predict_frames(Prediction& job) {
  const PredictFlags& flags = job.flags;
  if (job.model.table) fail<UsageError>("the model takes a table, so it has no frames");
  if (flags.format)
    fail<UsageError>("--format writes labels for picture files, and not for frames");
  if (job.model.makes_measurements())
    fail<UsageError>("the model makes measurements, which no video holds");
  const std::vector<Footage> footage = find_footage(job);
  const PaintedFiles files = place_outputs(job, footage);
  const bool is_output_taken =
      is_stream(flags.draw) || (!files.results.empty() && is_stream(files.results[0]));
  std::optional<RowSink> rows;
  if (!job.model.task->paints() && (flags.output || !is_output_taken))
    rows.emplace(job.format_of_answers(), flags.output, flags.force, job.common.json);

  const FrameRunner runner(job);
  const Compression compression =
      job.model.task->form() == AnswerForm::mask ? Compression::lossless : Compression::lossy;
  for (size_t i = 0; i < footage.size(); ++i) {
    const auto sink_for = [&](const std::vector<Path>& places, Compression how) {
      return places.empty()
                 ? nullptr
                 : std::make_unique<FrameSink>(places[i], footage[i].facts, how, flags.force);
    };
    const auto results = sink_for(files.results, compression),
               drawings = sink_for(files.drawings, Compression::lossy);
    run_footage(job, runner, footage[i], {results.get(), drawings.get(), rows ? &*rows : nullptr});
    if (results && !is_output_taken) {
      const Path& input = footage[i].input.empty() ? flags.inputs[0] : footage[i].input;
      fmt::print("{}", job.line_for_file(input, files.results[i],
                                         drawings ? &files.drawings[i] : nullptr));
    }
  }
  if (rows) rows->finish();
}

}  // namespace convoy::detail::cli
