// `convoy info DATA`: what training would find, with every picture decoded.
#include <algorithm>

#include <map>
#include <set>
#include "base/errors.hpp"
#include "commands.hpp"
#include "data/layouts/folder_doubts.hpp"
#include "data/layouts/source.hpp"
#include "data/survey.hpp"
#include "data/targets/mask_census.hpp"
#include "printing.hpp"
#include "tasks/task.hpp"
#include "train/inputs.hpp"

namespace convoy::detail::cli {

namespace {

/// One part's description, built for programs and for people at once.
struct Description {
  Json json;
  std::string text;

  void add_line(std::string_view topic, std::string_view line) {
    text += fmt::format("  {:<11} {}\n", topic, line);
  }
};

void add_pictures(const std::vector<PictureFacts>& facts, const std::string& key,
                  Description& part) {
  if (facts.empty()) return;
  const PictureSummary pictures(facts);
  part.json[key] = {{"channels", pictures.channels},
                    {"depth", to_string(pictures.depth)},
                    {"smallest", pictures.smallest},
                    {"median", pictures.median},
                    {"largest", pictures.largest}};
  const std::string usual = fmt::format(", with a median of {}", fmt::join(pictures.median, "x"));
  part.add_line(key, pictures.description() + (pictures.smallest == pictures.largest ? "" : usual));
}

void add_columns(const Samples& samples, ColumnChoices columns, Description& part,
                 Warnings& warnings) {
  if (samples.table.empty()) return;
  columns.targets = samples.target_columns;
  TableFormat format = TableFormat::with_roles(samples.table, columns, warnings);
  format.measure(samples.table, warnings);
  (void)format.encode(samples.table, warnings);
  for (const Column& column : format.columns) {
    const std::string_view role = name_of(column.role);
    part.json["columns"].push_back({{"name", column.name}, {"role", role}});
    part.add_line(role,
                  column.role == Column::Role::category
                      ? fmt::format("{}, with {} values", column.name, column.categories.size())
                      : column.name);
  }
}

void add_classes(const std::vector<std::string>& names, const std::vector<int64_t>& counts,
                 const std::function<std::string(int64_t)>& in_words, Description& part) {
  for (size_t i = 0; i < names.size(); ++i) {
    part.json["classes"].push_back({{"name", names[i]}, {"count", counts[i]}});
    part.add_line("class", fmt::format("{}: {}", names[i], in_words(counts[i])));
  }
}

void add_boxes(const Boxes& boxes, Description& part) {
  if (boxes.empty()) return;
  const auto in_words = [](int64_t count) {
    return fmt::format("{} box{}", count, count == 1 ? "" : "es");
  };
  using enum LabelledBox::Kind;
  std::map<LabelledBox::Kind, int64_t> kinds;
  for (const std::vector<LabelledBox>& set : boxes.sets) {
    for (const LabelledBox& box : set) ++kinds[box.kind];
  }
  const int64_t backgrounds = std::ranges::count_if(boxes.sets, &std::vector<LabelledBox>::empty);
  part.json["boxes"] = {{"count", kinds[plain]},
                        {"difficult", kinds[difficult]},
                        {"crowd", kinds[crowd]},
                        {"pictures_without", backgrounds}};
  std::string line = std::to_string(kinds[plain]);
  if (kinds[difficult] > 0) line += fmt::format(", and {} difficult", kinds[difficult]);
  if (kinds[crowd] > 0) line += ", and " + counted(kinds[crowd], "crowd");
  part.add_line("boxes", line);
  part.add_line("background", counted(backgrounds, "picture") + " without boxes");
  add_classes(boxes.names, boxes.counts(), in_words, part);
}

void add_targets(const SurveyedSamples& samples, const ColumnChoices& columns, Description& part,
                 Warnings& warnings) {
  const auto in_samples = [](int64_t count) { return counted(count, "sample"); };
  add_classes(samples.labels.names, samples.labels.counts(), in_samples, part);
  add_classes(samples.tags.names, samples.tags.counts(), in_samples, part);
  add_boxes(samples.boxes, part);
  if (!samples.numbers.empty()) {
    const auto [least, most] = std::ranges::minmax(samples.numbers.values);
    part.json["numbers"] = {{"names", samples.numbers.names}, {"least", least}, {"most", most}};
    part.add_line("numbers", fmt::format("{}, from {:.6g} to {:.6g}",
                                         fmt::join(samples.numbers.names, ", "), least, most));
  }
  if (!samples.are_masks || samples.count() == 0) return;
  const auto [masks, names] = samples.mask_format(columns.ignore);
  if (samples.mask_classes.empty())
    check_mask_classes(masks, samples.paired, columns.ignore, warnings);
  add_classes(
      names, samples.masks.tally(masks).pixels,
      [](int64_t count) { return counted(count, "pixel"); }, part);
}

void add_groups(const Samples& samples, Description& part, Warnings& warnings) {
  if (samples.groups.empty()) return;
  std::set<uint64_t> groups(samples.groups.begin(), samples.groups.end());
  if (groups.erase(no_group) > 0)
    warnings.push_back(
        fmt::format("--group finds no group for {}",
                    counted(std::ranges::count(samples.groups, no_group), "sample")));
  part.json["groups"] = groups.size();
  part.add_line("groups", std::to_string(groups.size()));
}

/// For people, the files of one reason and suffix are summed up.
void add_skipped(const std::vector<Skipped>& files, Description& part) {
  constexpr int64_t few = 3, most_lines = 20;
  const auto kind_of = [](const Skipped& file) {
    return std::pair(file.reason, Path(file.file).extension());
  };
  std::map<std::pair<std::string, Path>, int64_t> counts;
  for (const Skipped& file : files) ++counts[kind_of(file)];
  std::map<std::string, int64_t> lines, untold;
  part.json["unreadable"] = part.json["skipped"] = Json::array();
  for (const Skipped& skipped : files) {
    const auto& [file, reason, is_unreadable] = skipped;
    const std::string topic = is_unreadable ? "unreadable" : "skipped";
    part.json[topic].push_back({{"file", file}, {"reason", reason}});
    int64_t& count = counts[kind_of(skipped)];
    if (count == 0) continue;
    const int64_t alike = count > few ? std::exchange(count, 0) : 1;
    if (++lines[topic] > most_lines) {
      untold[topic] += alike;
    } else if (alike > 1) {
      part.add_line(topic, fmt::format("{} and {} more like it: {}", file, alike - 1, reason));
    } else {
      part.add_line(topic, reason.find(file) == std::string::npos
                               ? fmt::format("{}: {}", file, reason)
                               : reason);
    }
  }
  for (const auto& [topic, count] : untold)
    part.add_line(topic, fmt::format("{} more, which --json lists", count));
}

Samples load_with_any_targets(const DataSource& data, Part which, ReadOptions options) {
  try {
    return data.load(which, options);
  } catch (const MissingTargets&) {
    if (which == Part::train) throw;
    options.targets = TargetKind::none;
    options.columns.targets.clear();
    return data.load(which, options);
  }
}

/// The training part, which comes first, sets `task` to the one that `train` would pick, unless it
/// is set; and says in the options how to read the others.
Description describe_part(const DataSource& data, Part which, ReadOptions& options,
                          const Task*& task) {
  const ColumnChoices& columns = options.columns;
  const SurveyedSamples samples = survey(load_with_any_targets(data, which, options), true);
  Description part{
      {{"split", to_string(which)}, {"layout", data.layout(which)}, {"samples", samples.count()}},
      fmt::format("{}: {} ({})\n", to_string(which), counted(samples.count(), "sample"),
                  data.layout(which))};
  add_pictures(samples.facts, "pictures", part);
  add_pictures(samples.paired_facts, samples.are_masks ? "masks" : "targets", part);
  Warnings warnings = samples.warnings;
  if (samples.doubt) warnings.push_back(*samples.doubt);
  const std::optional<std::string> doubt =
      task ? std::nullopt : doubt_about_folders(samples, data.path());
  if (which == Part::train && !task && !doubt && !samples.doubt) task = task_suiting(samples);
  if (which == Part::train && task) {
    options.follow(samples);
    options.targets = task->demand({}, nullptr).targets;
  }
  part.json["task"] = task ? Json(task->name()) : Json();
  if (task && which == Part::train) part.add_line("task", task->name());
  if (doubt) {
    warnings.push_back(
        samples.labels.empty() ? *doubt : fmt::format("{}; {}", *doubt, if_folders_are_classes));
  }
  try {
    add_columns(samples, columns, part, warnings);
    add_targets(samples, columns, part, warnings);
  } catch (const Error& error) {
    // What would stop a run is one more thing to report here.
    warnings.emplace_back(error.what());
  }

  add_groups(samples, part, warnings);
  add_skipped(samples.skipped, part);
  part.json["warnings"] = warnings;
  for (const std::string& warning : warnings) part.add_line("warning", warning);
  return part;
}

}  // namespace

void describe_data(const Path& path, const Choices& chosen, const CommonFlags& common) {
  const Task* task = chosen.task ? &whole(task_of(*chosen.task)) : nullptr;
  LayoutChoices layout = layout_choices(chosen, task, nullptr);
  layout.classes = chosen.classes.value_or(std::vector<std::string>());
  const DataSource data(path, layout);
  ReadOptions options{.targets = task ? task->demand(chosen, nullptr).targets : TargetKind::any,
                      .columns = chosen.columns(),
                      .skip_bad = true,
                      .text = chosen.text()};
  for (const Part part : data.parts()) {
    const Description description = describe_part(data, part, options, task);
    fmt::print("{}", common.json ? json_line(description.json) : description.text);
  }
}

}  // namespace convoy::detail::cli
