#include "train/training_data.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "train/class_matching.hpp"
#include "train/data_warnings.hpp"
#include "train/partition.hpp"
#include "train/task_data.hpp"

namespace convoy::detail {
namespace {

/// Reads the parts of data for one task alike.
struct PartLoader {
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
    SurveyedSamples taken = survey(demand.take(samples, origin), options.skip_bad, ranks);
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
  return PixelLevels{pictures.depth, pictures.float_white};
}

class DataLoader {
 public:
  DataLoader(DataSource source, const Recipe& asked, const Past& past, const Communicator& ranks)
      : asked_(&asked),
        past_(&past),
        earlier_(past.model ? &*past.model : nullptr),
        source_(std::move(source)),
        parts_{.ranks = ranks} {
    data_.path = source_.path();
    data_.files = source_.files();
    if (earlier_) {
      parts_.options = earlier_->read_options();
      parts_.format = data_.table = earlier_->table;
    }
    parts_.options.columns = settings().columns();
    parts_.options.skip_bad = settings().skip_bad;
    parts_.options.text = settings().text;
  }

  TrainingData load() && {
    data_.train = load_training_part();
    const bool measures_table = !data_.table && !data_.train.table.empty();
    if (measures_table) find_roles();
    begin_record(data_, *past_, settings());
    const bool has_other_part = !settings().val_fraction && load_validation_part(measures_table);
    if (!has_other_part) hold_out_validation(data_, *past_, settings());
    if (measures_table) data_.table->measure(data_.train.table, data_.warnings);
    if (data_.split == "val" && source_.has(Part::test) && !is_test_spent_) {
      parts_.format = data_.table;
      data_.read_test = [parts = parts_, source = source_] {
        return parts.load(source, Part::test);
      };
    }
    if (data_.task == Task::upscale) data_.scale = find_scale();
    require_pairs_fit();
    return std::move(data_);
  }

 private:
  [[nodiscard]] const Settings& settings() const { return asked_->settings; }

  [[nodiscard]] std::optional<Task> stated_task() const {
    // The task of a model from elsewhere is only a guess, so the data or the user settles it.
    if (earlier_ && !earlier_->recipe.empty()) {
      const Task before = earlier_->task;
      const Task task = settings().task.value_or(before);
      // A new head turns a classifier of pictures into a regression, and back.
      const bool may_change = !earlier_->table && !answers_by_pixel(before);
      if (task == before || (may_change && !answers_by_pixel(task))) return task;
      asked_->given.rethrow(
          {"task", fmt::format("the model to go on from has the task {}", to_string(before))});
    }
    if (settings().task) return settings().task;
    if (settings().scale) return Task::upscale;
    return settings().noise ? std::optional(Task::denoise) : std::nullopt;
  }

  [[nodiscard]] Demand demand_of(Task task) const {
    const bool has_noise = settings().noise || (earlier_ && !earlier_->picture.noise.empty());
    return {task, task == Task::denoise && has_noise};
  }

  void note(const SurveyedSamples& samples) {
    std::ranges::copy(warnings_of(samples), std::back_inserter(data_.warnings));
    data_.unreadable += samples.unreadable();
  }

  SurveyedSamples load_training_part() {
    const std::optional<Task> stated = stated_task();
    parts_.options.targets = stated ? demand_of(*stated).targets() : TargetKind::detect;
    const Samples samples = parts_.read(source_, Part::train);
    const bool learns_the_column = !stated || !answers_by_pixel(*stated);
    if (samples.doubt && learns_the_column && !past_->is_resumed)
      fail<UsageError>("{}", *samples.doubt);
    data_.layout = source_.layout(Part::train);
    data_.task = stated ? *stated : task_for(samples, data_.path.string());
    if (earlier_ && answers_by_pixel(data_.task) != answers_by_pixel(earlier_->task)) {
      fail("{} suits the task {}, and the model to go on from has the task {}", data_.path.string(),
           to_string(data_.task), to_string(earlier_->task));
    }
    parts_.demand = demand_of(data_.task);
    SurveyedSamples all = parts_.take(samples, source_, Part::train);
    note(all);
    if (!stated && data_.task == Task::translate &&
        all.paired_facts[0].size[0] >= 2 * all.facts[0].size[0]) {
      data_.task = Task::upscale;
    }
    parts_.demand = demand_of(data_.task);
    parts_.options.targets = parts_.demand.targets();
    parts_.options.input_levels = levels_in(all.facts);
    parts_.options.target_levels = levels_in(all.paired_facts);
    constexpr size_t many_classes = 10;
    if (!stated && all.target_column && all.labels.names.size() > many_classes &&
        are_all_places(all.labels.names)) {
      data_.warnings.push_back(
          fmt::format("the whole numbers of '{}' are taken for classes; if they are amounts, give "
                      "--task regress",
                      *all.target_column));
    }
    try {
      settings().require_relevant(data_.task, !all.table.empty(),
                                  !all.table.empty() || all.target_column);
    } catch (const AttributeError& error) {
      asked_->given.rethrow(error);
    }
    return all;
  }

  void find_roles() {
    ColumnChoices choices = settings().columns();
    choices.target = data_.train.target_column;
    data_.table = TableFormat::with_roles(data_.train.table, choices, data_.warnings);
  }

  /// Says whether there was one to score on.
  bool load_validation_part(bool measures_table) {
    const std::optional<std::string>& val = settings().val;
    const DataSource other = val ? DataSource(*val, settings().text) : source_;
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

  [[nodiscard]] int64_t find_scale() const {
    if (earlier_) {
      const int64_t scale = earlier_->picture.scale;
      if (settings().scale.value_or(scale) == scale) return scale;
      asked_->given.rethrow(
          {"scale", fmt::format("the model to go on from has the scale {}", scale)});
    }
    const SurveyedSamples& train = data_.train;
    const int64_t of_pairs =
        train.paired.empty() ? 2 : train.paired_facts[0].size[0] / train.facts[0].size[0];
    return settings().scale.value_or(std::max<int64_t>(of_pairs, 2));
  }

  void require_pairs_fit() const {
    for (const SurveyedSamples* samples : {&data_.train, &data_.validation}) {
      for (int64_t i = 0; i < samples->paired.count(); ++i) {
        require_paired_size(*samples, i, samples->facts[i].size, samples->paired_facts[i].size,
                            data_.scale);
      }
    }
  }

  const Recipe* asked_;
  const Past* past_;
  const Model* earlier_;
  DataSource source_;
  PartLoader parts_;
  /// Whether `test` has been read in place of `val`.
  bool is_test_spent_ = false;
  TrainingData data_;
};

}  // namespace

TrainingData load_training_data(const DataSource& source, const Recipe& asked, const Past& past,
                                const Communicator& ranks) {
  return DataLoader(source, asked, past, ranks).load();
}

}  // namespace convoy::detail
