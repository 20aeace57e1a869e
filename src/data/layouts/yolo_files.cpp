#include "data/layouts/yolo_files.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "data/layouts/annotation_files.hpp"
#include "data/layouts/roles.hpp"

namespace convoy::detail {
namespace {

Path with_forward_slashes(std::string path) {
  std::ranges::replace(path, '\\', '/');
  return path;
}

/// Finds the pictures that the paths in a YAML file stand for.
class YoloPaths {
 public:
  YoloPaths(const Inventory& inventory, const YoloFiles& yolo, const Findings& found)
      : inventory_(inventory), root_(with_forward_slashes(yolo.root)) {
    if (is_within(yolo.source, inventory.root()))
      home_ = folder_of(inventory.relative(yolo.source));
    for (const Member& member : found.members) {
      pictures_.push_back(member.picture);
      for (std::string_view folder =
               folder_of(inventory.relative(inventory.picture(member.picture)));
           !folder.empty(); folder = folder_of(folder))
        folders_[folder].push_back(member.picture);
    }
  }

  /// A list adds itself and its faults to the findings.
  PicturePlaces pictures_in(const std::string& entry, Findings& found) const {
    const Path path = root_ / with_forward_slashes(composed(entry));
    if (!has_suffix(path, ".txt")) {
      std::vector<std::string_view> folders;
      folders.reserve(folders_.size());
      for (const auto& [folder, pictures] : folders_) folders.push_back(folder);
      const std::optional<size_t> place = find_by_end(path, folders);
      return place ? folders_.at(folders[*place]) : PicturePlaces();
    }
    const std::vector<std::string> files = inventory_.files({".txt"});
    std::vector<std::string_view> names(files.size());
    std::ranges::transform(files, names.begin(),
                           std::bind_front(&Inventory::relative, &inventory_));
    const std::optional<size_t> place = find_by_end(path, names);
    const std::optional<PartLists::List> list =
        place ? read_part_list(files[*place], {inventory_, pictures_}, inventory_.choices().text)
              : std::nullopt;
    if (!list) return {};
    found.used.push_back(list->file);
    std::ranges::copy(list->faults, std::back_inserter(found.faults));
    return list->pictures;
  }

 private:
  /// The one with the longest end of the path: beside the YAML file, or else the only one.
  [[nodiscard]] std::optional<size_t> find_by_end(const Path& path,
                                                  const std::vector<std::string_view>& all) const {
    std::vector<std::string> steps;
    for (const Path& step : path.lexically_normal().relative_path()) {
      if (!step.empty() && step != "." && step != "..") steps.push_back(step);
    }
    for (auto first = steps.begin(); first != steps.end(); ++first) {
      const std::string end = fmt::to_string(fmt::join(first, steps.end(), "/"));
      const auto beside = std::ranges::find(all, (home_ / end).native());
      if (beside != all.end()) return beside - all.begin();
      const auto has_end = [&, below = "/" + end](std::string_view one) {
        return one == end || one.ends_with(below);
      };
      // Where `valid/images` is missing, no other `images` is meant.
      const bool is_telling =
          first + 1 != steps.end() || !has_kind(tokens_of(end), WordKind::input);
      if (is_telling && std::ranges::count_if(all, has_end) == 1)
        return std::ranges::find_if(all, has_end) - all.begin();
      if (first + 2 == steps.end() && part_among_tokens(tokens_of(*first))) break;
    }
    return std::nullopt;
  }

  const Inventory& inventory_;
  /// Where the paths start, and the YAML file's folder within the data.
  Path root_, home_;
  PicturePlaces pictures_;
  /// The pictures at any depth of each.
  std::map<std::string_view, PicturePlaces> folders_;
};

std::vector<std::string> find_lists_of_names(const Inventory& inventory) {
  return inventory.files({".names", "classes.txt", ".labels"});
}

ClassNames read_list_of_names(const std::string& file, const TextChoices& text) {
  ClassNames classes;
  for (const std::string& name : read_names(file, text.encoding))
    classes.emplace(classes.size(), name);
  return classes;
}

}  // namespace

YoloFiles describe_yolo(const Inventory& inventory) {
  const LayoutChoices& choices = inventory.choices();
  for (const std::string& file :
       choices.yaml ? std::vector{*choices.yaml} : inventory.files({".yaml", ".yml"})) {
    if (start_of_text_file(file, 1 << 20).find("names") == std::string::npos) continue;
    YoloFiles yolo{parse_file(file, choices.text, parse_yolo_description), file};
    if (!yolo.classes.empty()) return yolo;
  }
  YoloFiles yolo;
  if (const std::vector<std::string> lists = find_lists_of_names(inventory); !lists.empty()) {
    yolo.source = lists.front();
    yolo.classes = read_list_of_names(yolo.source, choices.text);
  }
  return yolo;
}

YoloNames::YoloNames(const Inventory& inventory, const YoloFiles& yolo) {
  const auto add = [&](const std::string& source, const ClassNames& names) {
    BoxClasses& classes = lists_.emplace_back(List{source, {.are_declared = true}}).classes;
    for (const auto& [number, name] : names) {
      classes.names.push_back(name);
      classes.ids.push_back(number);
    }
  };
  if (yolo.source.empty()) return;
  add(yolo.source, yolo.classes);
  const std::vector<std::string> files = find_lists_of_names(inventory);
  for (size_t i = 1; i < files.size() && files.front() == yolo.source; ++i)
    add(files[i], read_list_of_names(files[i], inventory.choices().text));
}

const BoxClasses* YoloNames::relabel(BoxedPictures& labels, std::string_view file) const {
  if (lists_.empty()) return nullptr;
  const auto own = std::ranges::find(lists_, folder_of(file),
                                     [](const List& list) { return folder_of(list.source); });
  const auto& [source, classes] = own == lists_.end() ? lists_.front() : *own;
  for (DrawnBox& box : labels.pictures.front().boxes) {
    const int64_t number = number_in<int64_t>(labels.classes.names[box.label]).value_or(-1);
    const auto id = std::ranges::lower_bound(classes.ids, number);
    if (id == classes.ids.end() || *id != number)
      fail("{}: {} has no name for its class {}", box.entry, source, number);
    box.label = static_cast<int32_t>(id - classes.ids.begin());
  }
  return &classes;
}

std::vector<std::string> YoloNames::sources() const {
  std::vector<std::string> files(lists_.size());
  std::ranges::transform(lists_, files.begin(), &List::source);
  return files;
}

void follow_yolo_parts(const Inventory& inventory, const YoloFiles& yolo, Findings& found) {
  if (!yolo.parts.contains(Part::train)) return;
  const YoloPaths paths(inventory, yolo, found);
  std::map<Part, std::set<int64_t>> parts;
  Findings of_lists;
  for (const auto& [part, entries] : yolo.parts) {
    for (const std::string& entry : entries) {
      for (const int64_t picture : paths.pictures_in(entry, of_lists)) parts[part].insert(picture);
    }
  }
  if (!parts.contains(Part::train)) return;
  // The format demands a `val`, so people without one name the training pictures again.
  std::erase_if(parts, [train = parts[Part::train]](const auto& part) {
    return part.first != Part::train && std::ranges::includes(part.second, train);
  });
  std::vector<Member> members;
  for (Member member : found.members) {
    const auto names_it = [&](Part part) {
      return parts.contains(part) && parts[part].contains(member.picture);
    };
    constexpr std::array order{Part::val, Part::test, Part::train};
    if (const auto* part = std::ranges::find_if(order, names_it); part != order.end()) {
      member.part = *part;
    } else if (parts.contains(member.part.value_or(Part::train))) {
      found.reasons.emplace(inventory.picture(member.picture),
                            fmt::format("it is in none of the parts of {}", yolo.source));
      continue;
    }
    members.push_back(member);
  }
  found.members = std::move(members);
  found.ignores_lists = true;
  std::ranges::move(of_lists.used, std::back_inserter(found.used));
  std::ranges::move(of_lists.faults, std::back_inserter(found.faults));
}

Path root_described_by(const Path& yaml, const TextChoices& text) {
  const YoloDescription description = parse_file(yaml, text, parse_yolo_description);
  if (description.classes.empty())
    fail("{} describes no data set of YOLO's: it has no 'names'", yaml.string());
  const Path home = yaml.has_parent_path() ? yaml.parent_path() : ".";
  const Path real_home = canonical(home);
  std::optional<Path> root;
  for (const auto& [part, entries] : description.parts) {
    for (const std::string& entry : entries) {
      const Path path =
          (real_home / with_forward_slashes(description.root) / with_forward_slashes(entry))
              .lexically_normal();
      if (std::error_code absent; !exists(path, absent)) continue;
      // The labels lie beside the folder called `images`.
      Path holder = is_directory(path) ? path : path.parent_path();
      for (Path above = holder; above.has_relative_path(); above = above.parent_path()) {
        if (above.filename() != "images") continue;
        holder = above.parent_path();
        break;
      }
      if (!root) root = holder;
      while (!is_within(holder, *root)) root = root->parent_path();
    }
  }
  return !root || is_within(*root, real_home) ? home : *root;
}

}  // namespace convoy::detail
