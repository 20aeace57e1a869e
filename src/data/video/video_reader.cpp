// ffmpeg gives the frames as PPM, and on a second pipe their times. A filter prints those, so each
// is there before its frame is.
#include <array>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/video/ffmpeg.hpp"

namespace convoy::detail {
namespace {

constexpr int times_descriptor = 4;

Command decoding_command(const VideoFacts& video, const VideoReading& options) {
  Command command{"ffmpeg", "-nostdin"};
  extend(command, video_input());
  const std::string filters = fmt::format(
      R"(select='not(mod(n,{}))',settb={}/{},metadata=add:key=seen:value=1,metadata=print:key=seen:direct=1:file='pipe\:{}',)"
      "scale=in_color_matrix={}:{},format={}",
      options.stride, video.time_base.numerator, video.time_base.denominator, times_descriptor,
      matrix_of(video.matrix, video.size), exact_scaling,
      video.is_grey ? (video.is_deep ? "gray16be" : "gray")
                    : (video.is_deep ? "rgb48be" : "rgb24"));
  // The numbers in place of the times keep the muxer from complaining of those.
  extend(command,
         {"-map", "0:V:0", "-vf", filters, "-bsf:v", "setts=ts=N", "-fps_mode", "passthrough",
          "-c:v", video.is_grey ? "pgm" : "ppm", "-threads", "1", "-f", "image2pipe", "pipe:1"});
  if (!video.sounds.empty()) extend(command, unused_output("0:a"));
  return command;
}

class VideoReader final : public FrameReader {
 public:
  VideoReader(const VideoFacts& video, const VideoReading& options)
      : video_(video), options_(options) {
    const FileStream input = open_to_read(video.file);
    program_ = start_video_program(decoding_command(video, options),
                                   {{fileno(input.get()), video_descriptor},
                                    {fileno(pixels_.into.get()), 1},
                                    {fileno(times_.into.get()), times_descriptor}});
    pixels_.into.reset();
    times_.into.reset();
  }

  std::optional<Frame> next() override {
    std::optional<Tensor> pixels;
    try {
      pixels = read_ppm_frame(pixels_.from.get());
    } catch (const Error&) {
      pixels_.from.reset();
      program_->wait();
      refuse(complaint_of(*program_));
    }
    if (!pixels && (!program_->wait() || !last_time_)) refuse(complaint_of(*program_));
    // It goes on after much damage, and even succeeds.
    if (!is_damaged_ && !program_->complaint().empty()) note_damage(complaint_of(*program_));
    if (!is_damaged_ && !pixels && *last_time_ + 2 * interval() + 0.5 < video_.promised_length)
      note_damage("it ends too soon");
    if (!pixels) return std::nullopt;
    return Frame{*pixels, next_time()};
  }

 private:
  [[nodiscard]] double interval() const {
    return static_cast<double>(options_.stride) / video_.frame_rate.value();
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    fail("cannot read {}: it is damaged{} ({}){}", video_.file.string(),
         last_time_ ? fmt::format(" after {:.2f} s", *last_time_) : "", cause,
         video_.may_be_damaged || !options_.on_damage ? ""
                                                      : "; --skip-bad goes on with what is left");
  }

  void note_damage(const std::string& cause) {
    if (!video_.may_be_damaged) refuse(cause);
    is_damaged_ = true;
    if (options_.on_damage)
      options_.on_damage(fmt::format("{} is damaged ({})", video_.file.string(), cause));
  }

  /// From a line such as "frame:1 pts:1001 pts_time:0.0333667".
  std::optional<double> printed_time() {
    std::array<char, 128> line{};
    while (std::fgets(line.data(), line.size(), times_.from.get())) {
      std::string_view text = line.data();
      if (!text.starts_with("frame:")) continue;
      text.remove_prefix(text.find("pts:") + 4);
      const std::optional<double> ticks = number_in<double>(text.substr(0, text.find(' ')));
      return ticks ? std::optional(*ticks * video_.time_base.value()) : std::nullopt;
    }
    return std::nullopt;
  }

  /// A frame without a time, or with one that does not rise, follows the one before.
  double next_time() {
    const double tick = video_.time_base.value();
    const double time = printed_time().value_or(last_time_ ? *last_time_ + interval() : 0);
    last_time_ = std::max(time, last_time_ ? *last_time_ + tick : 0);
    return *last_time_;
  }

  VideoFacts video_;
  VideoReading options_;
  Pipe pixels_, times_;
  std::unique_ptr<Process> program_;
  std::optional<double> last_time_;
  bool is_damaged_ = false;
};

}  // namespace

std::unique_ptr<FrameReader> read_video(const VideoFacts& video, const VideoReading& options) {
  return std::make_unique<VideoReader>(video, options);
}

}  // namespace convoy::detail
