#include "train/inputs.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "data/layouts/folder_doubts.hpp"
#include "data/tables/column_names.hpp"
#include "data/tables/table_samples.hpp"
#include "model/model_file.hpp"
#include "model/open_model.hpp"
#include "model/pretrained.hpp"
#include "zoo/networks.hpp"

namespace convoy::detail {
namespace {

/// A model that began as a backbone has no recipe that would build its network for the weights.
std::optional<Path> file_to_go_on_from(const Request& asked) {
  const std::optional<Path> weights = asked.weights_file();
  if (weights && is_named_like_onnx(*weights))
    asked.given.rethrow({"weights", "an ONNX file holds a whole network; give it to --model"});
  const bool brings_network = weights && !asked.has_network() && has_keys_of_a_backbone(*weights) &&
                              !holds_backbone_weights(*weights);
  return brings_network ? weights : asked.model_file();
}

std::optional<Model> open_starting_model(const Request& asked, Warnings& warnings) {
  const std::optional<Path> file = file_to_go_on_from(asked);
  if (!file) return {};
  Choices of_input = asked.chosen;
  of_input.classes.reset();
  of_input.seed.reset();
  // A task for whole pictures may be the new one, and not the file's.
  if (of_input.task && !task_of(*of_input.task).paints()) of_input.task.reset();
  Model model = open_model(*file, of_input, Device::cpu(), warnings, Purpose::training);
  if (model.network->is_quantized())
    fail<UsageError>("{} is quantized, and cannot train; train its original, and quantize that",
                     file->string());
  return model;
}

/// A setting that only one task takes, such as `scale`, names that task.
const ModelTask* task_named_by_settings(const Request& asked) {
  for (const Setting& setting : all_settings()) {
    if (setting.use != Setting::Use::by_task || !asked.given.values.contains(setting.key)) continue;
    const auto takes_it = [&](const ModelTask* task) { return task->takes(setting.key); };
    if (std::ranges::count_if(model_tasks(), takes_it) == 1)
      return *std::ranges::find_if(model_tasks(), takes_it);
  }
  return nullptr;
}

const ModelTask* stated_task(const Request& asked, const Model* earlier) {
  const ModelTask* named = asked.chosen.task ? &task_of(*asked.chosen.task) : nullptr;
  // The task of a model from elsewhere is only a guess, so the data or the user settles it.
  if (!earlier || earlier->recipe.empty()) return named ? named : task_named_by_settings(asked);
  const ModelTask* before = earlier->task;
  if (!named || named == before) return before;
  // A new head turns one task for whole pictures into another.
  if (!earlier->table && before->form() == AnswerForm::row && named->form() == AnswerForm::row &&
      before->takes_steps() && named->takes_steps())
    return named;
  asked.given.rethrow(
      {"task", fmt::format("the model to go on from has the task {}", before->name())});
}

/// The task that the targets suggest. Throws a UsageError if there are none, or they are in doubt.
const Task& task_for(const Samples& samples, std::string_view origin) {
  if (const auto doubt = doubt_about_folders(samples, origin)) {
    fail<UsageError>(
        "{}; {}", *doubt,
        samples.labels.empty()
            ? "for the pictures alone, give --task upscale, denoise, colorize or autoencode"
            : if_folders_are_classes);
  }
  if (const Task* task = task_suiting({samples})) return *task;
  if (samples.pictures.empty()) fail("{} has nothing to predict: it has no targets", origin);
  for (const Skipped& skipped : samples.skipped) {
    if (!is_named_like_a_table(skipped.file)) continue;
    fail<UsageError>(
        "{} holds pictures without labels, and {} does not list them; give that file as DATA to "
        "learn why, or give --task upscale, denoise, colorize or autoencode",
        origin, skipped.file);
  }
  fail<UsageError>(
      "{} holds pictures without labels or targets; give --task upscale, denoise, colorize or "
      "autoencode, or "
      "sort them into a folder for each of two or more classes",
      origin);
}

/// Whether a run has the data that a setting needs, and what that is called.
std::pair<bool, std::string_view> has_use_for(Setting::Use use, const Task& task,
                                              const Samples& samples) {
  const bool has_table = !samples.table.empty();
  switch (use) {
    case Setting::Use::pictures: return {!has_table, "pictures"};
    case Setting::Use::frames:
      return {!has_table && !task.is_dense(), "pictures that are not cut into patches"};
    case Setting::Use::patches: return {task.is_dense(), "tasks that train on patches"};
    case Setting::Use::columns: return {has_table || !samples.target_columns.empty(), "tables"};
    case Setting::Use::by_task: return {false, ""};
    case Setting::Use::any: break;
  }
  return {true, ""};
}

/// Throws for a setting that is switched on, and that this kind of job would not use.
void require_used(const Request& asked, const Task& task, const Samples& samples) {
  if (!asked.critic.empty() && asked.chosen.realistic != true)
    asked.critic.front().attributes.rethrow({"", "'critic.layers' is only for --realistic"});
  const Attributes values = asked.chosen.write();
  for (const Setting& setting : all_settings()) {
    const auto given = values.find(setting.key);
    if (given == values.end() || given->second == setting.fallback.value_or(false)) continue;
    const auto [is_used, data] = has_use_for(setting.use, task, samples);
    if (is_used || task.takes(setting.key)) continue;
    const std::string tasks = tasks_that_take(setting.key);
    asked.given.rethrow(
        {setting.key, fmt::format("'{}' is only for {}{}{}", setting.key, data,
                                  data.empty() || tasks.empty() ? "" : ", and for ", tasks)});
  }
}

void require_groups(const Samples& samples, const std::string& group) {
  const auto lone = std::ranges::find(samples.groups, no_group);
  if (lone == samples.groups.end()) return;
  const int64_t index = lone - samples.groups.begin();
  if (!samples.table.empty())
    fail("{}: the row has no group", samples.table.place(index, find_column(samples.table, group)));
  fail<UsageError>(
      "--group '{}' finds no group for {}: it must be a filled column of the table, or a regular "
      "expression that each path matches",
      group, samples.pictures.name(index));
}

/// Reads the parts of data for one task alike.
struct PartLoader {
  const Task* task = nullptr;
  Demand demand;
  ReadOptions options;
  std::optional<TableFormat> format;
  Communicator ranks;

  [[nodiscard]] Samples read(const DataSource& source, Part part) const {
    ReadOptions with_format = options;
    if (format) with_format.format = &*format;
    return source.load(part, with_format);
  }

  [[nodiscard]] SurveyedSamples take(const Samples& samples, const DataSource& source,
                                     Part part) const {
    const std::string origin = source.path().string();
    SurveyedSamples taken = survey(task->take(samples, demand, origin), options.skip_bad, ranks);
    if (taken.count() == 0) fail("no {} picture of {} can be read", to_string(part), origin);
    return taken;
  }

  [[nodiscard]] SurveyedSamples load(const DataSource& source, Part part) const {
    return take(read(source, part), source, part);
  }
};

std::optional<PixelLevels> levels_in(const std::vector<PictureFacts>& facts) {
  if (facts.empty()) return std::nullopt;
  const PictureSummary pictures(facts);
  return PixelLevels{pictures.depth, pictures.float_white, pictures.channels};
}

class DataLoader {
 public:
  DataLoader(DataSource source, const Request& asked, const Start& start, const Communicator& ranks)
      : asked_(&asked),
        earlier_(start.model ? &*start.model : nullptr),
        split_{asked.chosen.val_fraction, asked.chosen.split_seed.value_or(0), start.hold_out,
               start.is_resumed},
        source_(std::move(source)),
        parts_{.ranks = ranks} {
    data_.path = source_.path();
    data_.files = source_.files();
    if (earlier_) {
      parts_.options = earlier_->read_options();
      parts_.format = data_.table = earlier_->table;
    }
    parts_.options.columns = chosen().columns();
    parts_.options.skip_bad = chosen().skip_bad.value_or(false);
    parts_.options.classes = chosen().classes.value_or(std::vector<std::string>());
    parts_.options.mask_values.clear();
    if (!start.is_resumed) parts_.options.takes_last_column = false;
    parts_.options.text = chosen().text();
  }

  TaskData load() && {
    data_.train = load_training_part();
    const bool measures_table = !data_.table && !data_.train.table.empty();
    if (measures_table) find_roles();
    begin_record(data_, split_);
    const bool has_other_part = !chosen().val_fraction && load_validation_part(measures_table);
    if (!has_other_part) hold_out_validation(data_, split_);
    if (measures_table) data_.table->measure(data_.train.table, data_.warnings);
    if (data_.split == "val" && source_.has(Part::test) && !is_test_spent_) {
      parts_.format = data_.table;
      data_.read_test = [parts = parts_, source = source_] {
        return parts.load(source, Part::test);
      };
    }
    return {parts_.task, std::move(data_)};
  }

 private:
  [[nodiscard]] const Choices& chosen() const { return asked_->chosen; }

  void set_task(const Task& task) {
    parts_.task = &task;
    parts_.demand = task.demand(chosen(), earlier_);
    parts_.options.targets = parts_.demand.targets;
  }

  void note(const SurveyedSamples& samples) {
    std::ranges::copy(warnings_of(samples), std::back_inserter(data_.warnings));
    data_.unreadable += samples.unreadable();
  }

  [[nodiscard]] bool has_earlier_classes_in_another_order(const Samples& samples) const {
    const std::vector<std::string>& names = samples.mask_classes;
    return earlier_ && !names.empty() && !chosen().classes && names != earlier_->names &&
           std::ranges::is_permutation(names, earlier_->names) && names[0] == earlier_->names[0];
  }

  /// Outlines in another part are drawn with the values that these masks have.
  void follow_masks(const SurveyedSamples& train) try {
    const auto [format, names] = train.mask_format(chosen().columns().ignore);
    parts_.options.classes = names;
    parts_.options.mask_values = format.values;
  } catch (const Error&) {
    parts_.options.mask_values.clear();  // the task reports it, if it matters
  }

  SurveyedSamples load_training_part() {
    const ModelTask* stated = stated_task(*asked_, earlier_);
    if (stated) set_task(whole(*stated));
    Samples samples = parts_.read(source_, Part::train);
    if (has_earlier_classes_in_another_order(samples)) {
      parts_.options.classes = earlier_->names;
      samples = parts_.read(source_, Part::train);
    }
    if (samples.doubt && !(stated && stated->paints()) && !split_.is_resumed)
      fail<UsageError>("{}", *samples.doubt);
    // Folders' names that stand in for another kind of target may hide a table that has it.
    if (stated && !stated->paints() && parts_.demand.targets != TargetKind::labels &&
        !samples.labels.empty() && !split_.is_resumed) {
      if (const auto doubt = doubt_about_folders(samples, data_.path))
        fail<UsageError>("{}", *doubt);
    }
    data_.layout = source_.layout(Part::train);
    if (!stated) set_task(task_for(samples, data_.path.string()));
    if (earlier_ &&
        (parts_.task->is_dense() != earlier_->task->is_dense() ||
         parts_.task->paints() != earlier_->task->paints() ||
         parts_.task->traits().needs_backbone != earlier_->task->traits().needs_backbone)) {
      fail("{} suits the task {}, and the model to go on from has the task {}", data_.path.string(),
           parts_.task->name(), earlier_->task->name());
    }
    SurveyedSamples all = parts_.take(samples, source_, Part::train);
    note(all);
    if (!stated) set_task(*task_suiting(all));  // the pictures' sizes may tell more
    parts_.options.input_levels = levels_in(all.facts);
    parts_.options.target_levels = levels_in(all.paired_facts);
    parts_.options.follow(all);
    if (all.are_masks && all.mask_classes.empty()) follow_masks(all);
    if (const auto& classes = chosen().classes) parts_.options.classes = *classes;
    if (const auto& group = chosen().group) require_groups(all, *group);
    constexpr size_t many_classes = 10;
    if (!stated && !all.target_columns.empty() && all.labels.names.size() > many_classes &&
        are_all_places(all.labels.names)) {
      data_.warnings.push_back(
          fmt::format("the whole numbers of '{}' are taken for classes; if they are amounts, give "
                      "--task regress",
                      all.target_columns.front()));
    }
    require_used(*asked_, *parts_.task, all);
    parts_.task->check_request(*asked_);
    return all;
  }

  void find_roles() {
    ColumnChoices choices = chosen().columns();
    choices.targets = data_.train.target_columns;
    data_.table = TableFormat::with_roles(data_.train.table, choices, data_.warnings);
  }

  /// Says whether there was one to score on.
  bool load_validation_part(bool measures_table) {
    const std::optional<std::string>& val = chosen().val;
    LayoutChoices layout = layout_choices(chosen(), parts_.task, earlier_);
    layout.may_not_fit = true;
    layout.is_for_format_1 = parts_.options.takes_last_column;
    const DataSource other = val ? DataSource(*val, layout) : source_;
    if (!val && !other.validation_part()) return false;
    const Part part = other.validation_part().value_or(Part::train);
    parts_.format = data_.table;
    // Its categories help to find the other table's header, and its means that table's marks.
    if (Warnings told_later; measures_table) parts_.format->measure(data_.train.table, told_later);
    is_test_spent_ = part == Part::test;
    try {
      data_.given_validation = parts_.load(other, part);
    } catch (const MissingTargets&) {
      if (val) throw;
      data_.warnings.push_back(
          fmt::format("the {} part has no targets, so it is not used", to_string(part)));
      return false;
    }
    note(data_.given_validation);
    std::ranges::copy(other.files(), std::back_inserter(data_.files));
    data_.split = part == Part::test ? "test" : "val";
    data_.validation = without_copies(data_.given_validation, data_);
    const bool has_groups = !data_.train.groups.empty();
    if (has_groups && data_.validation.count() < data_.given_validation.count())
      data_.warnings.push_back(
          fmt::format("{} samples of a group that training has count as copies", data_.split));
    if (data_.validation.count() > 0) return true;
    // A run of format 1 has trained on all of its samples already.
    if (!data_.hold_out.contents) {
      data_.validation = data_.given_validation;
      return true;
    }
    data_.warnings.push_back(fmt::format(
        "every {} sample is a copy of a training sample, so that part is not used", data_.split));
    return false;
  }

  const Request* asked_;
  const Model* earlier_;
  SplitOptions split_;
  DataSource source_;
  PartLoader parts_;
  /// Whether `test` has been read in place of `val`.
  bool is_test_spent_ = false;
  TrainingData data_;
};

}  // namespace

Start open_start(const Request& asked, Warnings& warnings) {
  check_weights(asked);
  Start start{open_starting_model(asked, warnings)};
  if (start.model) start.hold_out = start.model->hold_out;
  const std::optional<Path> weights = asked.weights_file();
  const Architecture* named = backbone_called(asked.chosen.model.value_or(""));
  if (weights && (named || !asked.has_network()) && holds_backbone_weights(*weights))
    start.backbone = load_backbone(*weights, named, Head::optional, Device::cpu(), warnings);
  if (weights && !start.hold_out &&
      std::ranges::count(safetensors_keys(*weights), "convoy.hold_out") > 0)
    start.hold_out = load_model(*weights, Device::cpu()).hold_out;
  return start;
}

LayoutChoices layout_choices(const Choices& chosen, const ModelTask* task, const Model* model) {
  using enum LayoutChoices::Wish;
  LayoutChoices choices{chosen.text(), any,   chosen.inputs, chosen.targets,
                        chosen.label,  false, chosen.scale,  chosen.columns()};
  if (task)
    choices.wish = !task->paints() ? rows : task->form() == AnswerForm::mask ? masks : pictures;
  if (task && task->finds_boxes()) choices.wish = boxes;
  if (task && task->traits().finds_defects) choices.wish = defects;
  if (model && model->picture.scale > 1) choices.scale = model->picture.scale;
  if (!model || !model->table) return choices;
  // A column that the model has learnt from does not divide the data.
  for (const Column& column : model->table->columns) {
    if (column.role != Column::Role::ignored) choices.columns.categorical.push_back(column.name);
  }
  return choices;
}

DataSource open_data(const Path& path, const Request& asked, const Start& start) {
  const Model* earlier = start.model ? &*start.model : nullptr;
  LayoutChoices layout = layout_choices(asked.chosen, stated_task(asked, earlier), earlier);
  layout.is_for_format_1 = start.is_resumed && earlier && earlier->is_of_a_format_1_run();
  layout.classes = asked.chosen.classes.value_or(std::vector<std::string>());
  return DataSource(path, layout);
}

TaskData load_training_data(const DataSource& source, const Request& asked, const Start& start,
                            const Communicator& ranks) {
  return DataLoader(source, asked, start, ranks).load();
}

}  // namespace convoy::detail
