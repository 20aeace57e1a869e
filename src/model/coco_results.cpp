#include "model/coco_results.hpp"

#include <set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/annotations/formats.hpp"
#include "data/annotations/json_entries.hpp"
#include "data/layouts/inventory.hpp"
#include "data/layouts/part_reader.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/text_file.hpp"

namespace convoy::detail {
namespace {

namespace fs = std::filesystem;

/// What a file of annotations says, but for its objects. Ids are in JSON, since some are text.
struct CocoListing {
  struct Image {
    std::string id, name;
    std::optional<std::string> file = {};
  };
  std::vector<Image> images;
  std::vector<std::string> category_names, category_ids;
};

/// The same for each spelling of a path. Links to files stay, since two may share a target.
Path spelled_once(const Path& file) {
  const Path whole = fs::absolute(file).lexically_normal();
  std::error_code ignored;
  return fs::weakly_canonical(whole.parent_path(), ignored) / whole.filename();
}

bool is_named_for_annotations(const Path& folder) {
  const std::string name = lower_case(folder.filename().string());
  return name.starts_with("annotation") || name.starts_with("label");
}

CocoListing read_coco_listing(const Path& file, const TextChoices& choices) {
  CocoListing listing;
  const std::string text = read_text_file(file, choices.encoding);
  try {
    for_each_json_entry(text, [&](const std::string& list, const nlohmann::json& entry) {
      if (list == "images") {
        const bool has_name = entry.contains("file_name") || !entry.contains("coco_url");
        listing.images.push_back(
            {member_of(entry, "id").dump(), text_at(entry, has_name ? "file_name" : "coco_url")});
      } else if (list == "categories") {
        listing.category_names.push_back(name_at(entry, "name"));
        listing.category_ids.push_back(member_of(entry, "id").dump());
      }
    });
  } catch (const Error& error) {
    fail("cannot use {}: {}", file.string(), error.what());
  }
  Path root = file.parent_path();
  if (is_named_for_annotations(spelled_once(file).parent_path()))
    root = (root / "..").lexically_normal();
  const Inventory inventory(root.empty() ? "." : root, {});
  const PictureIndex index(inventory, inventory.inputs());
  for (CocoListing::Image& image : listing.images) {
    if (const auto place = index.find(image.name, file.native()))
      image.file = inventory.picture(*place);
  }
  return listing;
}

/// Looks in each folder once, and for annotations of objects before those of other things.
class CocoSearch {
 public:
  void look_near(const Path& picture) {
    constexpr int folders_above = 2;
    Path folder = picture.parent_path();
    for (int up = 0; up <= folders_above; ++up, folder = folder.parent_path())
      look_in(folder, true);
  }

  std::vector<Path> files;

 private:
  void look_in(const Path& folder, bool looks_below) {
    if (!seen_.emplace(folder, looks_below).second) return;
    std::vector<Path> own, below;
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      if (has_suffix(entry.path(), ".json")) own.push_back(entry.path());
      if (looks_below && is_named_for_annotations(entry.path())) below.push_back(entry.path());
    }
    constexpr size_t most_files = 256;
    if (own.size() > most_files) own.clear();  // each is about one picture
    std::ranges::sort(own, {}, [](const Path& file) {
      return std::pair(file.filename().native().find("instances") == std::string::npos, file);
    });
    std::ranges::copy_if(own, std::back_inserter(files), holds_coco);
    std::ranges::sort(below);
    for (const Path& path : below) look_in(path, false);
  }

  std::set<std::pair<Path, bool>> seen_;
};

std::vector<Path> coco_files_for(const std::vector<Input>& inputs,
                                 const std::vector<Path>& pictures) {
  CocoSearch search;
  for (const Input& input : inputs) {
    if (holds_coco(input.path)) search.files.push_back(input.path);
  }
  if (search.files.size() == inputs.size()) return search.files;
  for (const Path& picture : pictures) search.look_near(picture);
  return search.files;
}

/// The numbers that name the files, as in COCO itself; unless each has its own, their places
/// from 1.
std::vector<std::string> made_up_image_ids(const std::vector<Path>& pictures) {
  std::vector<std::string> named, placed;
  std::set<int64_t> numbers;
  for (const Path& picture : pictures) {
    placed.push_back(std::to_string(placed.size() + 1));
    if (const auto number = number_in<int64_t>(picture.stem().native());
        number && numbers.insert(*number).second)
      named.push_back(std::to_string(*number));
  }
  return named.size() == pictures.size() ? named : placed;
}

/// A class that the annotations lack gets an id that none of theirs has.
std::vector<std::string> category_ids_for(const Model& model, const CocoListing& listing) {
  const std::vector<int64_t> places = match_classes(listing.category_names, model.names);
  std::vector<std::string> ids(model.names.size());
  for (size_t k = 0; k < places.size(); ++k) {
    if (places[k] >= 0) ids[places[k]] = listing.category_ids[k];
  }
  const bool has_own_ids = !model.class_ids.empty();
  std::set<std::string> taken(listing.category_ids.begin(), listing.category_ids.end());
  for (size_t k = 0; k < ids.size(); ++k) {
    for (int64_t id = has_own_ids ? model.class_ids[k] : static_cast<int64_t>(k) + 1;
         ids[k].empty(); ++id) {
      if (taken.insert(std::to_string(id)).second) ids[k] = std::to_string(id);
    }
  }
  return ids;
}

}  // namespace

bool holds_coco(const Path& path) {
  return has_suffix(path, ".json") && begins_like_coco(first_bytes(path, 1 << 20));
}

Samples read_pictures_of_coco(const Path& file, const ReadOptions& options) {
  Samples samples;
  std::vector<std::string> pictures;
  for (const CocoListing::Image& image : read_coco_listing(file, options.text).images) {
    if (image.file) {
      pictures.push_back(Path(*image.file).lexically_normal());
    } else {
      skip_or_refuse(
          samples, {file.string(), fmt::format("no one picture is called {}", excerpt(image.name))},
          options);
    }
  }
  if (pictures.empty()) fail("{} lists no picture that is there", file.string());
  samples.pictures = PictureSet(std::move(pictures));
  return samples;
}

CocoResults::CocoResults(const Model& model, const std::vector<Input>& inputs, Warnings& warnings) {
  std::vector<Path> pictures;
  std::multimap<Path, size_t> unlisted;
  for (const Input& input : inputs) {
    for (int64_t i = 0; i < input.samples.count(); ++i) {
      pictures.push_back(spelled_once(input.samples.pictures.name(i)));
      unlisted.emplace(pictures.back(), pictures.size() - 1);
    }
  }
  image_ids_.resize(pictures.size());
  std::map<std::string, size_t> owners;
  for (const Path& file : coco_files_for(inputs, pictures)) {
    if (unlisted.empty()) break;
    const CocoListing listing = read_coco_listing(file, model.text);
    const size_t before = unlisted.size();
    for (const CocoListing::Image& image : listing.images) {
      const auto found = image.file ? unlisted.find(spelled_once(*image.file)) : unlisted.end();
      if (found == unlisted.end()) continue;
      if (const auto [owner, is_new] = owners.emplace(image.id, found->second); !is_new) {
        fail<UsageError>(
            "{} and {} both have the id {} in COCO's annotations; predict one part at a time",
            pictures[owner->second].string(), found->first.string(), image.id);
      }
      image_ids_[found->second] = image.id;
      unlisted.erase(found);
    }
    if (unlisted.size() == before) continue;
    const std::vector<std::string> ids = category_ids_for(model, listing);
    if (!annotations_.empty() && ids != category_ids_) {
      fail<UsageError>("{} and {} number their categories differently; predict one part at a time",
                       annotations_.front().string(), file.string());
    }
    category_ids_ = ids;
    annotations_.push_back(file);
  }
  if (annotations_.empty()) {
    image_ids_ = made_up_image_ids(pictures);
    category_ids_ = category_ids_for(model, {});
  } else if (!unlisted.empty()) {
    warnings.push_back(fmt::format("the results leave out {} without an id in {}, such as {}",
                                   counted(std::ssize(unlisted), "picture"),
                                   annotations_.front().string(),
                                   unlisted.begin()->first.string()));
  }
}

std::string CocoResults::entries(size_t place, const std::string& name, const Detections& found) {
  if (image_ids_[place].empty()) return {};
  const std::string file =
      nlohmann::json(name).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  std::string text;
  for (const auto& [box, score, label] : found.boxes) {
    text += std::exchange(has_begun_, true) ? ",\n" : "[\n";
    text += fmt::format(
        R"({{"image_id":{},"category_id":{},"bbox":[{:.3f},{:.3f},{:.3f},{:.3f}],"score":{},"input":{}}})",
        image_ids_[place], category_ids_[label], box.left, box.top, box.width(), box.height(),
        score, file);
  }
  return text;
}

}  // namespace convoy::detail
