// Videos, through the programs ffmpeg and ffprobe; and streams of PPM frames, which need neither.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "base/files.hpp"
#include "convoy/tensor.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

struct Frame {
  /// Upright: u8 or u16 [1, 1 or 3, H, W].
  Tensor pixels;
  /// In seconds, from the start of its file.
  double time = 0;
  /// The name of the picture that it is, if it is no part of a video.
  std::string picture = {};
};

struct Fraction {
  int64_t numerator = 1, denominator = 1;

  [[nodiscard]] double value() const {
    return static_cast<double>(numerator) / static_cast<double>(denominator);
  }
};

/// What a file says of its video. The defaults are those of a stream, which says nothing.
struct VideoFacts {
  /// Empty for a stream.
  Path file = {};
  /// As it is stored, before any turn.
  Size2 size{0, 0};
  /// An estimate, or 0.
  int64_t frames = 0;
  Fraction frame_rate{25, 1}, time_base{1, 25};
  /// A pixel's width over its height, once upright.
  Fraction aspect{1, 1};
  /// The seconds that a header promises, where nothing else would show that the file is cut short.
  double promised_length = 0;
  bool is_deep = false, is_grey = false;
  /// Whether the user will make do with what can be read of it.
  bool may_be_damaged = false;
  /// In ffmpeg's words, and empty where the file does not say. RGB has the matrix "gbr".
  std::string matrix = "gbr", primaries = {}, transfer = {};
  /// The codec of each stream of sound.
  std::vector<std::string> sounds = {};
};

/// By its suffix, in either case.
CONVOY_EXPORT bool is_named_like_a_video(const Path& path);

enum class FrameCount : bool { estimated, counted };
/// Throws unless the file has a video.
CONVOY_EXPORT VideoFacts probe_video(const Path& file, FrameCount count = FrameCount::estimated);

class FrameReader {
 public:
  FrameReader() = default;
  virtual ~FrameReader() = default;
  FrameReader(const FrameReader&) = delete;
  FrameReader& operator=(const FrameReader&) = delete;

  /// Nothing after the last. Times rise. Throws for damage, and if there is no frame at all.
  virtual std::optional<Frame> next() = 0;
};

struct VideoReading {
  /// Gives one frame of so many.
  int64_t stride = 1;
  /// Told of damage in a video that may have some. Its frames are what the decoder makes of the
  /// rest.
  std::function<void(const std::string& reason)> on_damage = {};
};
CONVOY_EXPORT std::unique_ptr<FrameReader> read_video(const VideoFacts& video,
                                                      const VideoReading& options);
/// `name` is for messages.
CONVOY_EXPORT std::unique_ptr<FrameReader> read_ppm_stream(FILE* stream, std::string name);

class FrameWriter {
 public:
  FrameWriter() = default;
  virtual ~FrameWriter() = default;
  FrameWriter(const FrameWriter&) = delete;
  FrameWriter& operator=(const FrameWriter&) = delete;

  virtual void write(const Frame& frame) = 0;
  /// Only then does a file appear.
  virtual void finish() {}
};

/// Throws a UsageError unless `write_video` knows the suffix.
CONVOY_EXPORT void require_video_suffix(const Path& file);
CONVOY_EXPORT bool can_write_video(const Path& file);

enum class Compression : bool { lossy, lossless };
/// In the container that the suffix names, with the sound, the colours and the pixels' shape of
/// `source`. All frames have one size.
CONVOY_EXPORT std::unique_ptr<FrameWriter> write_video(const Path& file, const VideoFacts& source,
                                                       Compression compression);
/// Each frame is flushed.
CONVOY_EXPORT std::unique_ptr<FrameWriter> write_ppm_stream(FILE* stream);

}  // namespace convoy::detail
