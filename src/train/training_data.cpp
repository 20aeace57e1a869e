#include "train/training_data.hpp"

#include <algorithm>
#include <set>

#include "graph/errors.hpp"
#include "train/class_matching.hpp"
#include "train/data_warnings.hpp"
#include "train/task_data.hpp"

namespace convoy::detail {
namespace {

/// Whether there are two class folders whose files have the same stems.
bool look_like_pairs(const Samples& samples) {
  const PictureSet& pictures = samples.pictures;
  if (samples.labels.names.size() != 2 || pictures.empty() || pictures.is_array()) return false;
  std::array<std::set<Path>, 2> stems;
  for (int64_t i = 0; i < pictures.count(); ++i)
    stems.at(samples.labels.indices[i]).insert(Path(pictures.name(i)).stem());
  return stems[0] == stems[1];
}

class DataLoader {
 public:
  DataLoader(DataSource source, const Recipe& asked, const std::optional<Model>& earlier,
             Communicator ranks)
      : asked_(&asked),
        earlier_(earlier ? &*earlier : nullptr),
        ranks_(std::move(ranks)),
        source_(std::move(source)) {
    data_.path = source_.path();
    data_.files = source_.files();
    if (earlier) data_.table = earlier->table;
  }

  TrainingData load() && {
    const SurveyedSamples all = load_training_part();
    data_.hold_out = {.fingerprint = all.fingerprint()};
    data_.train = all;
    if (settings().val_fraction || !load_validation_part()) split(all);
    if (data_.task == Task::upscale) data_.scale = find_scale();
    require_pairs_fit();
    data_.hold_out.marks = marks_of(data_.train, data_.table);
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

  [[nodiscard]] Samples read(const DataSource& source, Part part, TargetKind targets,
                             const std::optional<TableFormat>& format) const {
    return source.load(
        part, {targets, settings().columns(), format ? &*format : nullptr, settings().skip_bad});
  }

  SurveyedSamples take(const Samples& samples, const DataSource& source, Part part) {
    const std::string origin = source.path().string();
    SurveyedSamples taken =
        survey(demand_of(data_.task).take(samples, origin), settings().skip_bad, ranks_);
    if (taken.count() == 0) fail("no {} picture of {} can be read", to_string(part), origin);
    std::ranges::copy(warnings_of(taken), std::back_inserter(data_.warnings));
    data_.unreadable += taken.unreadable();
    return taken;
  }

  SurveyedSamples load_training_part() {
    const std::optional<Task> stated = stated_task();
    const Samples samples =
        read(source_, Part::train, stated ? demand_of(*stated).targets() : TargetKind::detect,
             data_.table);
    data_.layout = source_.layout(Part::train);
    data_.task = stated ? *stated : task_for(samples, data_.path.string());
    if (earlier_ && answers_by_pixel(data_.task) != answers_by_pixel(earlier_->task)) {
      fail("{} suits the task {}, and the model to go on from has the task {}", data_.path.string(),
           to_string(data_.task), to_string(earlier_->task));
    }
    SurveyedSamples all = take(samples, source_, Part::train);
    if (!stated && data_.task == Task::translate &&
        all.paired_facts[0].size[0] >= 2 * all.facts[0].size[0]) {
      data_.task = Task::upscale;
    }
    if (!stated && look_like_pairs(all)) {
      data_.warnings.push_back(fmt::format(
          "the folders {} hold pictures of the same names; if those are pairs, and not classes, "
          "name the folders input/ and target/, or images/ and masks/",
          list_some(all.labels.names)));
    }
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

  /// Nothing unless the training samples are a table.
  std::optional<TableFormat> table_format(Warnings& warnings) const {
    if (data_.table || data_.train.table.empty()) return data_.table;
    ColumnChoices choices = settings().columns();
    choices.target = data_.train.target_column;
    return TableFormat::measure(data_.train.table, choices, warnings);
  }

  /// Says whether there was one to score on.
  bool load_validation_part() {
    const std::optional<std::string>& val = settings().val;
    const DataSource other = val ? DataSource(*val) : source_;
    if (!val && !other.validation_part()) return false;
    const Part part = other.validation_part().value_or(Part::train);
    Warnings of_format;
    const std::optional<TableFormat> format = table_format(of_format);
    try {
      data_.validation =
          take(read(other, part, demand_of(data_.task).targets(), format), other, part);
    } catch (const MissingTargets&) {
      if (val) throw;
      data_.warnings.push_back(
          fmt::format("the {} part has no targets, so it is not used", to_string(part)));
      return false;
    }
    data_.table = format;
    std::ranges::copy(of_format, std::back_inserter(data_.warnings));
    std::ranges::copy(other.files(), std::back_inserter(data_.files));
    if (!val) data_.split = to_string(part);
    return true;
  }

  /// Holds samples out: by default, those that the model to go on from has never seen.
  void split(const SurveyedSamples& all) {
    HoldOutRecord& record = data_.hold_out;
    record.fraction = settings().val_fraction.value_or(0.1);
    record.seed = settings().split_seed;
    if (earlier_ && earlier_->hold_out) {
      const HoldOutRecord& before = *earlier_->hold_out;
      const bool is_same_data = before.fingerprint == record.fingerprint;
      if (is_same_data && before.fraction > 0 && !settings().val_fraction && record.seed == 0)
        record = before;
      if (!record.splits_like(before) && before.has_seen(all, earlier_->table)) {
        data_.warnings.emplace_back(
            "the starting model has trained on samples that this run holds out");
      }
    }
    HeldOut held = hold_out(all, record.fraction, record.seed);
    data_.train = std::move(held.train);
    data_.validation = std::move(held.validation);
    data_.table = table_format(data_.warnings);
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
  const Model* earlier_;
  Communicator ranks_;
  DataSource source_;
  TrainingData data_;
};

}  // namespace

TrainingData load_training_data(const DataSource& source, const Recipe& asked,
                                const std::optional<Model>& earlier, const Communicator& ranks) {
  return DataLoader(source, asked, earlier, ranks).load();
}

}  // namespace convoy::detail
