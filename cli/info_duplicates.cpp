// `convoy info DATA --duplicates`: the pictures that are nearly the same.
#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "commands.hpp"
#include "data/duplicates.hpp"
#include "data/layouts/source.hpp"
#include "data/reading.hpp"
#include "printing.hpp"
#include "train/inputs.hpp"

namespace convoy::detail::cli {
namespace {

struct Likenesses {
  std::vector<Likeness> all;
  std::vector<std::string> names;
  std::vector<uint8_t> parts;
  int64_t unreadable = 0;

  void add(const PictureSet& pictures, Part part) {
    constexpr int64_t at_once = 4096;
    const auto read = [&](int64_t i) { return Likeness(pictures.read(i)); };
    const auto skip = [&](const std::string&) { ++unreadable; };
    all.reserve(all.size() + pictures.count());
    for (int64_t first = 0; first < pictures.count(); first += at_once) {
      for (const auto& [i, likeness] :
           read_range(first, std::min(at_once, pictures.count() - first), read, skip)) {
        all.push_back(likeness);
        names.push_back(pictures.name(i));
        parts.push_back(static_cast<uint8_t>(part));
      }
    }
  }

  [[nodiscard]] std::string_view split_of(int64_t i) const {
    return to_string(static_cast<Part>(parts[i]));
  }
};

}  // namespace

void list_duplicates(const Path& path, const Choices& chosen, const CommonFlags& common) {
  const DataSource data(
      path, layout_choices(chosen, chosen.task ? &task_of(*chosen.task) : nullptr, nullptr));
  Likenesses pictures;
  for (const Part part : data.parts()) {
    const Samples samples = data.load(part, {.targets = TargetKind::none,
                                             .columns = chosen.columns(),
                                             .skip_bad = true,
                                             .text = chosen.text()});
    if (!samples.table.empty())
      fail<UsageError>("--duplicates compares pictures, and {} is a table", path.string());
    pictures.add(samples.pictures, part);
    for (const auto& [file, reason, is_unreadable] : samples.skipped) {
      if (is_unreadable) common.say("warning", fmt::format("left out {}: {}", file, reason));
    }
  }
  if (pictures.unreadable > 0)
    common.say("warning", fmt::format("left out {} that cannot be read",
                                      counted(pictures.unreadable, "picture")));

  std::vector<std::vector<int64_t>> groups = groups_of_copies(pictures.all, pictures.parts);
  const auto spans_parts = [&](const std::vector<int64_t>& group) {
    return pictures.parts[group.front()] != pictures.parts[group.back()];
  };
  const int64_t spanning =
      std::ranges::stable_partition(groups, spans_parts).begin() - groups.begin();
  Json listed = Json::array();
  std::string text =
      fmt::format("{} of nearly the same pictures among {}; {} in more than one part\n",
                  counted(std::ssize(groups), "group"), pictures.all.size(), spanning);
  for (const std::vector<int64_t>& group : groups) {
    Json files = Json::array();
    text += spans_parts(group) ? "\nin more than one part:\n" : "\n";
    for (const int64_t i : group) {
      files.push_back({{"file", pictures.names[i]}, {"split", pictures.split_of(i)}});
      text += fmt::format("  {:<6}{}\n", pictures.split_of(i), pictures.names[i]);
    }
    listed.push_back({{"across_parts", spans_parts(group)}, {"pictures", std::move(files)}});
  }
  fmt::print("{}", common.json ? json_line({{"samples", pictures.all.size()},
                                            {"across_parts", spanning},
                                            {"duplicates", std::move(listed)}})
                               : text);
}

}  // namespace convoy::detail::cli
