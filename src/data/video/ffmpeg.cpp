#include "data/video/ffmpeg.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace convoy::detail {

bool is_named_like_a_video(const Path& path) {
  constexpr std::array suffixes{".mp4",  ".m4v", ".mov", ".mkv",  ".webm", ".avi",  ".mpg",
                                ".mpeg", ".ts",  ".mts", ".m2ts", ".wmv",  ".flv",  ".ogv",
                                ".3gp",  ".mxf", ".vob", ".y4m",  ".nut",  ".h264", ".h265"};
  return std::ranges::any_of(suffixes,
                             [&](const char* suffix) { return has_suffix(path, suffix); });
}

Command video_input() {
  return {"-protocol_whitelist",
          "file",
          "-format_whitelist",
          "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,flv,ogg,mxf,yuv4mpegpipe,nut,h264,hevc",
          "-i",
          fmt::format("file:/dev/fd/{}", video_descriptor)};
}

std::unique_ptr<Process> start_video_program(const Command& command,
                                             const std::vector<Process::Handed>& descriptors) try {
  Command all{command.front(), "-v", "error"};
  all.insert(all.end(), command.begin() + 1, command.end());
  return std::make_unique<Process>(all, descriptors);
} catch (const FileError& error) {
  fail<FileError>("{}; videos need ffmpeg 5.1 or later, so install that", error.what());
}

std::string complaint_of(const Process& program) {
  std::string line = program.complaint();
  if (line.starts_with('[')) line.erase(0, line.rfind("] ") + 2);
  if (line.starts_with("file:/dev/fd/")) line.erase(0, line.find(' ') + 1);
  return line.empty() ? "it stopped without a reason" : line;
}

std::string_view matrix_of(std::string_view stated, Size2 size) {
  if (stated.empty() || stated == "gbr")
    return size[0] > 576 || size[1] >= 1280 ? "bt709" : "bt601";
  if (stated.starts_with("bt2020")) return "bt2020";
  return stated == "bt709" || stated == "smpte240m" ? "bt709" : "bt601";
}

}  // namespace convoy::detail
