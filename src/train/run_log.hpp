#pragma once

#include <fstream>
#include <functional>
#include <optional>

#include "base/files.hpp"
#include "convoy/fit.hpp"
#include "report/report.hpp"

namespace convoy::detail {

/// Records each epoch, and writes it at once as a line of JSON, so that a run can be watched.
class RunLog {
 public:
  /// `validate` scores the network as it is at that moment. Ranks that only help with that give no
  /// path. `earlier` is the `text` of the run that this one goes on with.
  RunLog(const std::optional<Path>& path, std::function<Evaluation()> validate,
         const std::string& earlier);

  /// Takes every report of progress.
  void add(const Progress& progress);
  /// The last epoch is recorded here, since the finished model may be an average.
  void finish(const Progress& progress, const Evaluation& evaluation);

  [[nodiscard]] const std::vector<EpochRecord>& epochs() const { return epochs_; }
  [[nodiscard]] const std::string& text() const { return text_; }
  /// A failure to write does not stop the run, since that would cost the model.
  [[nodiscard]] bool is_written() const { return file_.good(); }

 private:
  void record(const Progress& progress, const std::optional<Evaluation>& evaluation);
  void add_line(const std::string& line);

  void write(const std::string& text);

  std::optional<Path> path_;
  std::ofstream file_;
  /// Of what the file holds.
  uint32_t checksum_ = 0;
  std::string text_;
  std::function<Evaluation()> validate_;
  std::vector<EpochRecord> epochs_;
};

}  // namespace convoy::detail
