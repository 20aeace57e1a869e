#pragma once

#include <future>

#include "data/video/video.hpp"
#include "model/outputs.hpp"

namespace convoy::detail::cli {

/// Whether it is `-`, for standard input or output.
inline bool is_stream(const std::optional<Path>& path) { return path == "-"; }
/// Whether it is that, or a video.
bool takes_frames(const std::optional<Path>& path);

/// Where frames go: to standard output as PPM, or to a video that appears whole or not at all. They
/// are written while the caller makes the next.
class FrameSink {
 public:
  FrameSink(const Path& path, const VideoFacts& source, Compression compression, bool force);

  /// Waits for the frames before these.
  void write(std::vector<Frame> frames);
  void finish();

 private:
  std::optional<OutputClaim> claim_;
  std::unique_ptr<FrameWriter> writer_;
  /// Last, so that it ends first.
  std::future<void> writing_;
};

}  // namespace convoy::detail::cli
