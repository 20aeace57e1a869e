#include "data/layouts/finders.hpp"

#include <algorithm>
#include <memory>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/pictures/picture.hpp"

namespace convoy::detail {
namespace {

bool is_sorted_into_classes(const PictureListing& listing) {
  size_t in_classes = 0;
  for (const auto& [path, begin, end] : listing.subfolders) {
    if (end - begin == listing.files.size() && is_named_for_pictures(path)) return false;
    in_classes += end - begin;
  }
  const size_t loose = listing.files.size() - in_classes;
  return loose < in_classes && (loose == 0 || listing.subfolders.size() > 1);
}

Samples read_class_folders(const Path& folder, PictureListing listing, const ReadOptions& options) {
  // Beside the classes, a picture is no sample in any format, so it is not missed.
  std::erase_if(listing.missing, [&](const Skipped& file) {
    const bool is_loose =
        folder / Path(file.file).filename() == file.file && undecoded_format_of(file.file);
    if (is_loose) listing.skipped.push_back({file.file, "it lies in no class folder"});
    return is_loose;
  });
  Samples samples;
  report_listing(samples, listing, options);
  std::vector<std::string> files;
  Labels labels;
  size_t next = 0;
  const auto skip_loose_pictures = [&](size_t until) {
    for (; next < until; ++next) {
      samples.skipped.push_back({listing.files[next], "it lies in no class folder"});
    }
  };
  // The listing's order is also the one that labels have.
  for (const auto& [path, begin, end] : listing.subfolders) {
    skip_loose_pictures(begin);
    if (begin == end) {
      samples.warnings.push_back(
          fmt::format("{} holds no pictures, so it is no class", path.string()));
      continue;
    }
    for (; next < end; ++next) files.push_back(listing.files[next]);
    labels.indices.resize(files.size(), std::ssize(labels.names));
    labels.names.push_back(path.filename());
  }
  skip_loose_pictures(listing.files.size());
  samples.pictures = PictureSet(std::move(files));
  set_targets(samples, std::move(labels), options.targets, folder);
  return samples;
}

}  // namespace

bool is_named_for_pictures(const Path& folder) {
  const NameWords name{lower_case(folder.filename().string())};
  return has_any(name, {"images", "image", "imgs", "img", "input", "inputs", "jpegimages"});
}

PartReaders find_picture_folders(const Folder& folder) {
  const auto listing = std::make_shared<const PictureListing>(list_pictures(folder));
  if (listing->files.empty() && listing->missing.empty()) return {};
  const bool has_classes = is_sorted_into_classes(*listing);
  return {{.layout = std::string(has_classes ? class_folders_layout : plain_pictures_layout),
           .sources = {folder.path()},
           .read = [listing, has_classes, path = folder.path()](const ReadOptions& options) {
             return has_classes && options.targets != TargetKind::none
                        ? read_class_folders(path, *listing, options)
                        : read_plain_pictures(*listing, options);
           }}};
}

void report_listing(Samples& samples, const PictureListing& listing, const ReadOptions& options) {
  for (const Skipped& missing : listing.missing) skip_or_refuse(samples, missing, options);
  std::ranges::copy(listing.skipped, std::back_inserter(samples.skipped));
  std::ranges::copy(listing.warnings, std::back_inserter(samples.warnings));
}

Samples read_plain_pictures(const PictureListing& listing, const ReadOptions& options) {
  Samples samples{.pictures = PictureSet(listing.files)};
  report_listing(samples, listing, options);
  return samples;
}

}  // namespace convoy::detail
