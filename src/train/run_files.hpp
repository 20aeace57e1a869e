// The model and the report that a run leaves. Only its first rank writes them.
#pragma once

#include "model/model.hpp"
#include "report/report.hpp"
#include "train/job.hpp"

namespace convoy::detail {

class RunFiles {
 public:
  /// The job must outlast it.
  explicit RunFiles(const TrainingJob& job) : job_(&job) {}

  /// Throws, with the model under another name, if a file of the user's has come to its place.
  void write_model(const Model& model);
  /// Puts back what was there before the first `write_model`.
  void take_model_back() const;

  /// Without the folders that the run's files lie in.
  void write_report(Report report, const Settings& settings) const;
  void drop_checkpoint() const;

 private:
  [[nodiscard]] bool leads() const { return job_->ranks.rank() == 0; }

  const TrainingJob* job_;
  bool has_written_ = false;
  std::optional<std::string> replaced_;
};

}  // namespace convoy::detail
