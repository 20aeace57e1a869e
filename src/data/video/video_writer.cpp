#include <algorithm>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "data/pictures/pixels.hpp"
#include "data/video/ffmpeg.hpp"
#include "data/video/matroska.hpp"

namespace convoy::detail {
namespace {

constexpr int result_descriptor = 4;

struct Container {
  std::string_view suffix, format;
  /// The codecs of sound that it takes as they are. None means all.
  std::string_view sounds;
};
constexpr auto containers = std::to_array<Container>(
    {{".mp4", "mp4", " aac mp3 ac3 eac3 alac opus "},
     {".m4v", "mp4", " aac mp3 ac3 eac3 alac "},
     {".mov", "mov", " aac mp3 ac3 eac3 alac pcm_s16le pcm_s16be pcm_s24le "},
     {".mkv", "matroska", ""},
     {".webm", "webm", " opus vorbis "}});

const Container* container_of(const Path& file) {
  const auto* found = std::ranges::find_if(
      containers, [&](const Container& known) { return has_suffix(file, known.suffix); });
  return found == containers.end() ? nullptr : found;
}

/// From RGB to what the encoder takes, with what a player needs to undo that.
std::string colour_filters(const VideoFacts& source, const TensorType& frame) {
  const Size2 size{frame.dim(2), frame.dim(3)};
  const std::string_view matrix =
      matrix_of(source.matrix, source.matrix == "gbr" ? size : source.size);
  std::string_view stated =
      matrix == "bt601" ? "smpte170m" : (matrix == "bt2020" ? "bt2020nc" : matrix);
  // Whatever a player has guessed of the source, it then guesses of the result.
  if (source.matrix.empty() && matrix == matrix_of("", size)) stated = "unknown";
  // Colour at half the size needs even sides.
  const bool is_even = size[0] % 2 == 0 && size[1] % 2 == 0;
  return fmt::format(
      "scale=out_color_matrix={}:out_range=tv:{},format=yuv{}p{},setparams=range=tv:colorspace={}:"
      "color_primaries={}:color_trc={}",
      matrix, exact_scaling, is_even ? "420" : "444", frame.dtype == DType::u16 ? "10le" : "",
      stated, source.primaries.empty() ? "unknown" : source.primaries,
      source.transfer.empty() ? "unknown" : source.transfer);
}

Command codec_for(const Container& container, Compression compression) {
  const bool is_exact = compression == Compression::lossless;
  if (container.format == "webm") {
    Command words{"-c:v", "libvpx-vp9", "-cpu-used", "5", "-row-mt", "1"};
    extend(words, is_exact ? Command{"-lossless", "1", "-pix_fmt", "gbrp"}
                           : Command{"-crf", "20", "-b:v", "0"});
    return words;
  }
  Command words{"-c:v", is_exact ? "libx264rgb" : "libx264", "-crf", is_exact ? "0" : "16"};
  // With B-frames, a track of uneven frames would state too short a length.
  extend(words, {"-preset", "veryfast", "-bf", "0"});
  return words;
}

Command encoding_command(const Container& container, const VideoFacts& source,
                         const TensorType& frame, double first_time, Compression compression) {
  // It takes an input's first time for zero.
  Command command{"ffmpeg", "-nostdin", "-y", "-itsoffset", fmt::format("{:.6f}", first_time),
                  "-f",     "matroska", "-i", "pipe:0"};
  if (!source.sounds.empty()) extend(command, video_input());
  std::string filters =
      fmt::format("setsar={}/{}:max=65535", source.aspect.numerator, source.aspect.denominator);
  if (compression == Compression::lossy) filters = colour_filters(source, frame) + "," + filters;
  extend(command, {"-map", "0:v", "-vf", filters, "-fps_mode", "passthrough", "-enc_time_base:v",
                   fmt::format("{}/{}", source.time_base.numerator, source.time_base.denominator)});
  extend(command, {"-map_chapters", "-1"});
  extend(command, codec_for(container, compression));
  for (size_t i = 0; i < source.sounds.size(); ++i) {
    extend(command, {"-map", fmt::format("1:a:{}", i)});
    const bool is_taken =
        container.sounds.empty() ||
        container.sounds.find(fmt::format(" {} ", source.sounds[i])) != std::string_view::npos;
    // Encoders take only the usual layouts.
    extend(command, is_taken ? Command{fmt::format("-c:a:{}", i), "copy"}
                             : Command{fmt::format("-filter:a:{}", i),
                                       "aformat=channel_layouts=7.1|5.1|stereo|mono"});
  }
  extend(command,
         {"-f", std::string(container.format), fmt::format("file:/dev/fd/{}", result_descriptor)});
  if (!source.sounds.empty()) extend(command, unused_output("1:V:0"));
  return command;
}

/// ffmpeg starts with the first frame, whose size it needs. It writes into the pending file.
class VideoWriter final : public FrameWriter {
 public:
  VideoWriter(const Path& path, VideoFacts source, Compression compression)
      : path_(path), source_(std::move(source)), compression_(compression), file_(path) {}
  ~VideoWriter() override {
    const QuietPipes quiet;
    program_.reset();
    frames_.into.reset();
  }
  VideoWriter(const VideoWriter&) = delete;
  VideoWriter& operator=(const VideoWriter&) = delete;

  void write(const Frame& frame) override {
    const QuietPipes quiet;
    if (!program_) start(type_of(with_channels(frame.pixels, 3)), frame.time);
    const Tensor pixels = with_depth(with_channels(frame.pixels, 3), type_.dtype);
    if (pixels.shape() != type_.shape) {
      fail("cannot write {}: its frames change from {}x{} to {}x{}", path_.string(), type_.dim(2),
           type_.dim(3), pixels.dim(2), pixels.dim(3));
    }
    send(matroska_frame_opening(type_, frame.time));
    send({static_cast<const char*>(address_of(pixels)), static_cast<size_t>(type_.bytes())});
    ++written_;
  }

  void finish() override {
    if (!program_) fail("cannot write {}: there are no frames", path_.string());
    const QuietPipes quiet;
    frames_.into.reset();
    // It may even succeed on a full disk. But it also complains of its source's sound.
    if (!program_->wait() ||
        (!program_->complaint().empty() && !(source_.may_be_damaged && is_whole())))
      refuse();
    file_.commit();
    stamp_file(path_, "video", {checksum_of_file(path_)});
  }

 private:
  void start(const TensorType& frame, double time) {
    type_ = frame;
    std::vector<Process::Handed> descriptors{{fileno(frames_.from.get()), 0},
                                             {file_.descriptor(), result_descriptor}};
    const FileStream sound =
        source_.sounds.empty() ? FileStream(nullptr, std::fclose) : open_to_read(source_.file);
    if (sound) descriptors.push_back({fileno(sound.get()), video_descriptor});
    program_ = start_video_program(
        encoding_command(*container_of(path_), source_, frame, time, compression_), descriptors);
    frames_.from.reset();
    send(matroska_opening(frame, 1 / source_.frame_rate.value()));
  }

  [[nodiscard]] bool is_whole() const try {
    return probe_video(fmt::format("/dev/fd/{}", file_.descriptor()), FrameCount::counted).frames ==
           written_;
  } catch (const Error&) {
    return false;
  }

  void send(std::string_view bytes) {
    if (std::fwrite(bytes.data(), bytes.size(), 1, frames_.into.get()) == 1) return;
    program_->wait();
    refuse();
  }

  [[noreturn]] void refuse() const {
    fail<FileError>("cannot write {}: ffmpeg has failed ({})", path_.string(),
                    complaint_of(*program_));
  }

  Path path_;
  VideoFacts source_;
  Compression compression_;
  PendingFile file_;
  TensorType type_;
  int64_t written_ = 0;
  Pipe frames_;
  std::unique_ptr<Process> program_;
};

}  // namespace

bool can_write_video(const Path& file) { return container_of(file) != nullptr; }

void require_video_suffix(const Path& file) {
  if (!can_write_video(file))
    fail<UsageError>("cannot write {}: Convoy writes videos as .mp4, .m4v, .mov, .mkv and .webm",
                     file.string());
}

std::unique_ptr<FrameWriter> write_video(const Path& file, const VideoFacts& source,
                                         Compression compression) {
  require_video_suffix(file);
  return std::make_unique<VideoWriter>(file, source, compression);
}

}  // namespace convoy::detail
