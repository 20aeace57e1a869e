#include <cmath>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/pictures/raster.hpp"
#include "data/video/ffmpeg.hpp"

namespace convoy::detail {
namespace {

using Probed = nlohmann::json;

/// As "30000/1001" or "4:3".
Fraction fraction_in(const Probed& fields, const char* key, Fraction otherwise) {
  const std::string text = fields.value(key, "");
  const size_t middle = text.find_first_of("/:");
  const Fraction given{number_in<int64_t>(text.substr(0, middle)).value_or(0),
                       number_in<int64_t>(text.substr(middle + 1)).value_or(0)};
  return given.numerator > 0 && given.denominator > 0 ? given : otherwise;
}

double amount_in(const Probed& fields, const char* key) {
  return number_in<double>(fields.value(key, "")).value_or(0);
}

std::string colour_word_in(const Probed& stream, const char* key) {
  const std::string word = stream.value(key, "");
  return word == "unknown" || word == "reserved" ? "" : word;
}

/// As in yuv420p10le, gray16be and rgb48le.
bool is_deep_format(std::string_view pixel_format) {
  const auto has_order = pixel_format.ends_with("le") || pixel_format.ends_with("be");
  return has_order && pixel_format.find("555") == std::string_view::npos &&
         pixel_format.find("565") == std::string_view::npos;
}

Probed run_ffprobe(const Path& file, FrameCount count) {
  const FileStream input = open_to_read(file);
  Command command{"ffprobe", "-of", "json", "-show_format", "-show_streams"};
  if (count == FrameCount::counted) command.emplace_back("-count_packets");
  extend(command, video_input());
  Pipe output;
  const auto program = start_video_program(
      command, {{fileno(input.get()), video_descriptor}, {fileno(output.into.get()), 1}});
  output.into.reset();
  Probed found = Probed::parse(output.from.get(), nullptr, false);
  output.from.reset();
  if (!program->wait() || !found.is_object())
    fail("cannot read {}: it is damaged, or no video ({})", file.string(), complaint_of(*program));
  return found;
}

}  // namespace

VideoFacts probe_video(const Path& file, FrameCount count) {
  const Probed found = run_ffprobe(file, count);
  const Probed format = found.value("format", Probed::object());
  VideoFacts facts{.file = file};
  Probed video;
  for (const Probed& stream : found.value("streams", Probed::array())) {
    const std::string kind = stream.value("codec_type", "");
    const bool is_cover = stream.value("/disposition/attached_pic"_json_pointer, 0) != 0;
    if (kind == "audio") facts.sounds.push_back(stream.value("codec_name", ""));
    if (kind == "video" && !is_cover && video.is_null()) video = stream;
  }
  if (video.is_null()) fail("cannot read {}: it has no video", file.string());
  facts.size = {video.value("height", 0L), video.value("width", 0L)};
  try {
    require_plausible_size(facts.size[0], facts.size[1], 3);
  } catch (const Error& error) {
    fail("cannot read {}: {}", file.string(), error.what());
  }
  facts.frame_rate =
      fraction_in(video, "avg_frame_rate", fraction_in(video, "r_frame_rate", facts.frame_rate));
  facts.time_base = fraction_in(video, "time_base", facts.time_base);
  facts.aspect = fraction_in(video, "sample_aspect_ratio", facts.aspect);
  for (const Probed& side : video.value("side_data_list", Probed::array())) {
    if (std::abs(side.value("rotation", 0)) % 180 == 90)
      std::swap(facts.aspect.numerator, facts.aspect.denominator);
  }
  facts.frames = std::llround(
      amount_in(video, count == FrameCount::counted ? "nb_read_packets" : "nb_frames"));
  if (facts.frames <= 0)
    facts.frames = std::llround(amount_in(format, "duration") * facts.frame_rate.value());
  facts.is_deep = is_deep_format(video.value("pix_fmt", ""));
  facts.is_grey = video.value("pix_fmt", "").starts_with("gray");
  if (format.value("format_name", "") == "avi")
    facts.promised_length = amount_in(video, "nb_frames") * facts.time_base.value();
  facts.matrix = colour_word_in(video, "color_space");
  facts.primaries = colour_word_in(video, "color_primaries");
  facts.transfer = colour_word_in(video, "color_transfer");
  return facts;
}

}  // namespace convoy::detail
