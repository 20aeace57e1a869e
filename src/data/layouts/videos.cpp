// Videos, whose frames are the samples. Their folders give parts, classes and pairs as those of
// pictures do.
#include <algorithm>
#include <map>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/roles.hpp"
#include "data/pictures/framing.hpp"
#include "data/reading.hpp"
#include "data/video/video.hpp"

namespace convoy::detail {
namespace {

/// For the frames of one part, which stay in memory.
constexpr int64_t most_frame_bytes = int64_t{1} << 30;
/// The shorter side of frames that only have labels to teach.
constexpr int64_t labelled_side = 320;

struct Clip {
  /// The input, and its target if it has one.
  std::vector<Path> files;
  std::string label = {};
};

Size2 size_to_keep(Size2 size, bool is_labelled) {
  const int64_t shorter = std::ranges::min(size);
  if (!is_labelled || shorter <= labelled_side) return size;
  return {size[0] * labelled_side / shorter, size[1] * labelled_side / shorter};
}

/// Decodes the videos of one part, and keeps as many frames, evenly spaced, as there is room for.
class ClipReader {
 public:
  ClipReader(const std::vector<Clip>& clips, const ReadOptions& options)
      : clips_(&clips), options_(&options), is_labelled_(!clips.front().label.empty()) {}

  Samples read() && {
    const OnUnreadable skip = [&](const std::string& reason) {
      samples_.warnings.push_back(reason + "; it is left out");
    };
    const OnUnreadable& on_failure = options_->skip_bad ? skip : OnUnreadable();
    const auto probed =
        read_range(0, std::ssize(*clips_), std::bind_front(&ClipReader::probe, this), on_failure);
    int64_t bytes = 0;
    for (const auto& [index, videos] : probed) {
      for (const VideoFacts& video : videos) {
        const auto [height, width] = size_to_keep(video.size, is_labelled_);
        bytes += video.frames * height * width * (video.is_deep ? 6 : 3);
      }
    }
    stride_ = std::max<int64_t>(ceil_div(bytes, most_frame_bytes), 1);
    if (stride_ > 1)
      samples_.warnings.push_back(
          fmt::format("of the videos' frames, one in {} is taken", stride_));
    const auto decode_one = [&](int64_t i) { return decode(probed[i].value); };
    const bool has_whole_videos = has_enough_videos();
    for (const auto& [i, columns] : read_range(0, std::ssize(probed), decode_one, on_failure))
      add((*clips_)[probed[i].index], columns, has_whole_videos);
    return finish();
  }

 private:
  /// The frames of an input, and of any target.
  using Columns = std::vector<Tensors>;

  [[nodiscard]] std::vector<VideoFacts> probe(int64_t index) const {
    std::vector<VideoFacts> videos;
    for (const Path& file : (*clips_)[index].files)
      videos.push_back(probe_video(file, FrameCount::counted));
    if (videos.front().frames != videos.back().frames) {
      fail("{} has {}, and its target {} has {}", videos.front().file.string(),
           counted(videos.front().frames, "frame"), videos.back().file.string(),
           videos.back().frames);
    }
    return videos;
  }

  [[nodiscard]] Columns decode(const std::vector<VideoFacts>& videos) const {
    Columns columns;
    for (const VideoFacts& video : videos) {
      Tensors& frames = columns.emplace_back();
      const auto reader = read_video(video, {stride_});
      while (const std::optional<Frame> frame = reader->next())
        frames.push_back(fit_to_frame(
            frame->pixels, size_to_keep(size_of(frame->pixels), is_labelled_), Fit::stretch));
    }
    if (columns.front().size() != columns.back().size())
      fail("{} and its target have different numbers of frames", videos.front().file.string());
    return columns;
  }

  /// Whether whole ones can be held out, and leave most to train on.
  [[nodiscard]] bool has_enough_videos() const {
    std::map<std::string, int> counts;
    for (const Clip& clip : *clips_) ++counts[clip.label];
    return std::ranges::all_of(
        counts, [&](const auto& entry) { return entry.second >= (is_labelled_ ? 2 : 4); });
  }

  void add(const Clip& clip, const Columns& columns, bool is_one_group) {
    constexpr int64_t stretches = 10;
    // By its contents, so that it is known again under any name.
    const uint64_t video = mix_digests(std::filesystem::file_size(clip.files[0]),
                                       digest_of(first_bytes(clip.files[0], 1 << 20)));
    const int64_t count = std::ssize(columns.front());
    for (int64_t i = 0; i < count; ++i) {
      for (size_t k = 0; k < columns.size(); ++k) {
        names_.at(k).push_back(fmt::format("{}[{}]", clip.files[k].string(), i * stride_));
        frames_.at(k).push_back({columns[k][i]});
      }
      labels_.push_back(clip.label);
      samples_.groups.push_back(mix_digests(video, is_one_group ? 0 : 1 + i * stretches / count));
    }
  }

  Samples finish() {
    samples_.pictures = PictureSet(std::move(names_[0]), std::move(frames_[0]));
    if (!frames_[1].empty())
      samples_.paired = PictureSet(std::move(names_[1]), std::move(frames_[1]));
    if (is_labelled_)
      set_targets(samples_, Labels::from_texts(labels_), options_->targets,
                  clips_->front().files[0]);
    if (options_->columns.group) samples_.groups.clear();
    samples_.is_as_told = true;
    return std::move(samples_);
  }

  const std::vector<Clip>* clips_;
  const ReadOptions* options_;
  bool is_labelled_;
  int64_t stride_ = 1;
  std::array<std::vector<std::string>, 2> names_;
  std::array<std::vector<Picture>, 2> frames_;
  std::vector<std::string> labels_;
  Samples samples_;
};

PartReader reader_of_clips(std::optional<Part> part, std::vector<Clip> clips) {
  PartReader reader{.part = part, .layout = "videos"};
  for (const Clip& clip : clips) std::ranges::copy(clip.files, std::back_inserter(reader.sources));
  reader.read = [clips = std::move(clips)](const ReadOptions& options) {
    return ClipReader(clips, options).read();
  };
  return reader;
}

/// The videos of one part, by the first folder that names no part, and then by the rest of their
/// paths.
using Shelves = std::map<std::string, std::multimap<Path, Path>>;

std::vector<Clip> pairs_in(const Shelves& shelves) {
  if (shelves.size() != 2) return {};
  const auto *inputs = &*shelves.begin(), *targets = &*shelves.rbegin();
  if (names_a_target(tokens_of(inputs->first))) std::swap(inputs, targets);
  if (!has_kind(tokens_of(inputs->first), WordKind::input) ||
      !names_a_target(tokens_of(targets->first)))
    return {};
  std::vector<Clip> clips;
  for (const auto& [name, file] : inputs->second) {
    if (targets->second.count(name) != 1)
      fail("{} needs one video of its name in {}/", file.string(), targets->first);
    clips.push_back({{file, targets->second.find(name)->second}});
  }
  return clips;
}

}  // namespace

PartReaders find_video(const Path& file) { return {reader_of_clips(std::nullopt, {{{file}}})}; }

PartReaders find_videos(const Inventory& inventory) {
  std::map<std::optional<Part>, Shelves> parts;
  for (const Path& file : videos_in(inventory.listing())) {
    Path above, rest;
    for (const Path& name : Path(inventory.relative(file.native()))) {
      above /= name;
      if (!inventory.is_part_folder(above.native())) rest /= name;
    }
    const std::string shelf = rest.has_parent_path() ? rest.begin()->string() : "";
    parts[inventory.part_of(file.native())][shelf].emplace(
        rest.lexically_relative(shelf).replace_extension(), file);
  }
  if (parts.contains(std::nullopt) && parts.contains(Part::train))
    fail("{} lies in no part's folder",
         parts[std::nullopt].begin()->second.begin()->second.string());

  const bool may_have_labels = inventory.choices().wish != LayoutChoices::Wish::pictures;
  const bool has_classes = may_have_labels && !parts.empty() && parts.begin()->second.size() > 1;
  PartReaders readers;
  for (const auto& [part, shelves] : parts) {
    std::vector<Clip> clips = pairs_in(shelves);
    for (const auto& [shelf, videos] : clips.empty() ? shelves : Shelves()) {
      for (const auto& [name, file] : videos)
        clips.push_back({{file}, has_classes && !shelves.contains("") ? shelf : ""});
    }
    readers.push_back(reader_of_clips(part, std::move(clips)));
  }
  return readers;
}

}  // namespace convoy::detail
