// What the reader and the writer of videos share.
#pragma once

#include "base/process.hpp"
#include "data/video/video.hpp"

namespace convoy::detail {

using Command = std::vector<std::string>;

inline void extend(Command& command, const Command& more) {
  command.insert(command.end(), more.begin(), more.end());
}

/// The place of the descriptor through which a program reads a video. It never sees the name, which
/// it might take for an option, a protocol or a pattern.
inline constexpr int video_descriptor = 3;
/// The words that open it. Only true containers pass, and no playlist that would open other files.
Command video_input();

/// An output that takes those streams, and keeps nothing. ffmpeg shifts times, and mends leaps in
/// them, by the streams that it reads. So the decoder and the encoder both read the video and the
/// sound.
inline Command unused_output(const std::string& streams) {
  return {"-map", streams, "-c", "copy", "-f", "null", "-"};
}

/// Throws a FileError, which says what to install, if the program is not there.
std::unique_ptr<Process> start_video_program(const Command& command,
                                             const std::vector<Process::Handed>& descriptors);
/// Its first complaint, without its addresses.
std::string complaint_of(const Process& program);

/// The matrix from YUV to RGB, as the filter `scale` calls it. Where a file does not say, this is
/// what players take for its size.
std::string_view matrix_of(std::string_view stated, Size2 size);
/// Without these, that filter darkens a picture by a level or two.
inline constexpr std::string_view exact_scaling = "flags=bicubic+accurate_rnd+full_chroma_int";

/// Nothing at the end of the stream. Throws with the cause alone.
std::optional<Tensor> read_ppm_frame(FILE* stream);

}  // namespace convoy::detail
