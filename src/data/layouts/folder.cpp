#include "data/layouts/folder.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "data/layouts/names.hpp"
#include "data/pictures/picture.hpp"
#include "data/video/video.hpp"

namespace convoy::detail {
namespace {

namespace fs = std::filesystem;

/// A directory entry knows its own type, so only links cost a system call.
Folder::Kind kind_of(const fs::directory_entry& entry) {
  using enum Folder::Kind;
  std::error_code error;
  if (entry.is_regular_file(error)) {
    return is_named_like_a_picture(entry.path()) ? picture : other_file;
  }
  if (!entry.is_symlink(error)) return entry.is_directory(error) ? folder : special;
  const Path target = fs::canonical(entry.path(), error);
  if (error) return broken_link;
  if (!entry.is_directory(error)) return special;
  return is_within(fs::canonical(entry.path().parent_path(), error), target) ? loop : folder;
}

/// A folder's pictures by their stems.
using PicturesByName = std::map<std::string, std::string>;

PicturesByName pictures_by_name(const Folder& folder) {
  PicturesByName pictures;
  for (const Folder::Entry& entry : folder.entries()) {
    if (entry.kind == Folder::Kind::picture && !often_converted_format_of(entry.name))
      pictures.emplace(Path(entry.name).stem(), entry.name);
  }
  return pictures;
}

class PictureWalk {
 public:
  explicit PictureWalk(const Folder& top) : top_(fs::canonical(top.path())) { visit(top, top_); }

  PictureListing take() {
    if (!converted_.empty()) {
      listing_.warnings.push_back(fmt::format(
          "left out {} in other formats, such as {}, for the pictures of the same stems",
          counted(std::ssize(converted_), "file"), converted_.front()));
    }
    return std::move(listing_);
  }

 private:
  /// `real` is the folder's path without links.
  void visit(const Folder& folder, const Path& real) {
    const std::string prefix = folder.path() / "";
    const bool may_have_twins = std::ranges::any_of(folder.entries(), [](const auto& entry) {
      return entry.kind == Folder::Kind::other_file || often_converted_format_of(entry.name);
    });
    const PicturesByName pictures = may_have_twins ? pictures_by_name(folder) : PicturesByName();
    for (const Folder::Entry& entry : folder.entries()) {
      std::string path = prefix + entry.name;
      switch (entry.kind) {
        using enum Folder::Kind;
        case picture: add_picture(std::move(path), pictures); break;
        case other_file: add_if_picture(path, pictures); break;
        case broken_link: report_broken_link(path); break;
        case loop: skip(path, "it leads back to a folder that holds it"); break;
        case special: skip(path, "it is not a regular file"); break;
        case folder: enter(path, entry, real); break;
      }
    }
  }

  void enter(const Path& path, const Folder::Entry& entry, const Path& real_parent) {
    const Path real = entry.is_link ? fs::canonical(path) : real_parent / entry.name;
    if (is_within(top_, real)) return skip(path, "it leads back to a folder that holds it");
    if ((entry.is_link && is_reached_without_links(real)) || !entered_.insert(real).second) {
      return skip(path, fmt::format("it is another way to {}", real.string()));
    }
    const size_t begin = listing_.files.size();
    try {
      visit(Folder(path), real);
    } catch (const Error&) {
      listing_.missing.push_back({path, "it is a folder that cannot be listed"});
    }
    if (real_parent == top_) listing_.subfolders.push_back({path, begin, listing_.files.size()});
  }

  /// Such a folder keeps its own name, and so its class, even if a link to it sorts first.
  [[nodiscard]] bool is_reached_without_links(const Path& real) const {
    return is_within(real, top_) &&
           std::ranges::none_of(real.lexically_relative(top_),
                                [](const Path& name) { return is_hidden(name.native()); });
  }

  /// An original and its converted copy would be one picture twice, and no checksum would tell.
  void add_picture(std::string path, const PicturesByName& beside) {
    const auto format = beside.empty() ? std::nullopt : often_converted_format_of(path);
    if (!format || !yields_to_twin(path, *format, beside))
      listing_.files.push_back(std::move(path));
  }

  void add_if_picture(const Path& path, const PicturesByName& beside) {
    const std::optional<std::string_view> format = undecoded_format_of(path);
    if (!format) {
      return holds_picture(path) ? listing_.files.push_back(path)
                                 : skip(path, "it is not a picture");
    }
    if (!yields_to_twin(path, *format, beside))
      listing_.missing.push_back({path, undecoded_reason(*format)});
  }

  /// Cameras save a JPEG beside each raw file, and converters one beside each original.
  bool yields_to_twin(const Path& path, std::string_view format, const PicturesByName& beside) {
    auto twin = beside.find(path.stem());
    if (twin == beside.end()) twin = beside.find(path.filename());
    if (twin == beside.end()) return false;
    skip(path, fmt::format("its format is {}, and {} is read in its place", format, twin->second));
    if (format != camera_raw) converted_.push_back(path);
    return true;
  }

  void report_broken_link(const std::string& path) {
    std::error_code ignored;
    const std::string reason =
        fmt::format("it is a broken link to {}", fs::read_symlink(path, ignored).string());
    // Without a suffix it may have been a folder, and so a whole class.
    if (is_named_like_a_picture(path) || !Path(path).has_extension()) {
      listing_.missing.push_back({path, reason});
    } else {
      skip(path, reason);
      listing_.warnings.push_back(fmt::format("{} is left out: {}", path, reason));
    }
  }

  void skip(const std::string& path, const std::string& reason) {
    listing_.skipped.push_back({path, reason});
  }

  Path top_;
  std::set<Path> entered_;
  /// Files in other formats that seem to have been converted, and only their names say so.
  std::vector<std::string> converted_;
  PictureListing listing_;
};

}  // namespace

Folder::Folder(Path path) : path_(std::move(path)) {
  std::error_code error;
  for (fs::directory_iterator entry(path_.empty() ? "." : path_, error), end;
       !error && entry != end; entry.increment(error)) {
    std::string name = entry->path().filename();
    if (is_hidden(name)) continue;
    std::error_code ignored;
    entries_.push_back({std::move(name), kind_of(*entry), entry->is_symlink(ignored)});
  }
  if (error) fail<FileError>("cannot read {}: {}", path_.string(), error.message());
  std::ranges::sort(entries_, precedes_naturally, &Entry::name);
}

bool Folder::has(Kind kind) const {
  return std::ranges::find(entries_, kind, &Entry::kind) != entries_.end();
}

std::vector<Path> Folder::subfolders() const {
  std::vector<Path> paths;
  for (const Entry& entry : entries_) {
    if (entry.kind == Kind::folder) paths.push_back(path_ / entry.name);
  }
  return paths;
}

std::vector<Path> Folder::other_files() const {
  std::vector<Path> paths;
  for (const Entry& entry : entries_) {
    if (entry.kind == Kind::other_file || entry.kind == Kind::broken_link) {
      paths.push_back(path_ / entry.name);
    }
  }
  return paths;
}

PictureListing list_pictures(const Folder& folder) { return PictureWalk(folder).take(); }

std::vector<Path> videos_in(const PictureListing& listing) {
  std::vector<Path> videos;
  for (const Skipped& skipped : listing.skipped) {
    if (is_named_like_a_video(skipped.file)) videos.emplace_back(skipped.file);
  }
  return videos;
}

bool is_within(const Path& path, const Path& folder) {
  const Path steps = path.lexically_normal().lexically_relative(folder.lexically_normal());
  return !steps.empty() && *steps.begin() != "..";
}

}  // namespace convoy::detail
