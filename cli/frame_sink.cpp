#include "frame_sink.hpp"

#include <unistd.h>

#include "base/errors.hpp"
#include "model/predict_files.hpp"

namespace convoy::detail::cli {

bool takes_frames(const std::optional<Path>& path) {
  return is_stream(path) ||
         (path && is_named_like_a_video(*path) && !std::filesystem::is_directory(*path));
}

FrameSink::FrameSink(const Path& path, const VideoFacts& source, Compression compression,
                     bool force) {
  if (is_stream(path)) {
    if (isatty(STDOUT_FILENO) != 0)
      fail<UsageError>("a stream of frames needs a pipe or a file, and not a terminal");
    writer_ = write_ppm_stream(stdout);
    return;
  }
  require_video_suffix(path);
  make_folder_for(path);
  claim_.emplace(path, Role::video, force);
  writer_ = write_video(path, source, compression);
}

void FrameSink::write(std::vector<Frame> frames) {
  if (writing_.valid()) writing_.get();
  writing_ = std::async(std::launch::async, [this, frames = std::move(frames)] {
    for (const Frame& frame : frames) writer_->write(frame);
  });
}

void FrameSink::finish() {
  if (writing_.valid()) writing_.get();
  writer_->finish();
}

}  // namespace convoy::detail::cli
