#include "train/run_files.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "model/model.hpp"
#include "model/model_file.hpp"
#include "model/outputs.hpp"

namespace convoy::detail {
namespace {

namespace fs = std::filesystem;

Path free_name_beside(const Path& path) {
  for (int number = 2;; ++number) {
    Path other = path.parent_path() /
                 fmt::format("{}-{}{}", path.stem().string(), number, path.extension().string());
    if (!fs::exists(fs::symlink_status(other))) return other;
  }
}

/// Makes each of the paths portable wherever the text has it, and cuts any other that is absolute,
/// as a list of pictures may have them, down to its name.
void make_portable(std::string& text, const std::vector<Path>& paths) {
  const auto begins_a_word = [&](size_t at) {
    return at == 0 || text[at - 1] == ' ' || text[at - 1] == '\'';
  };
  for (const Path& path : paths) {
    const std::string portable = portable_path(path);
    for (size_t at = 0; (at = text.find(path.native(), at)) != std::string::npos; ++at) {
      if (begins_a_word(at)) text.replace(at, path.native().size(), portable);
    }
  }
  for (size_t at = 0; (at = text.find('/', at)) != std::string::npos; ++at) {
    if (begins_a_word(at)) text.erase(at, text.rfind('/', text.find(' ', at)) + 1 - at);
  }
}

}  // namespace

void RunFiles::write_model(const Model& model) {
  if (!leads()) return;
  const Path& path = job_->output;
  if (!job_->force && !is_replaceable(path, Role::model)) {
    const Path other = free_name_beside(path);
    save_model(other, fit_to_hand_on(model));
    fail("{} has been written by someone else during the run, so the model is {}", path.string(),
         other.string());
  }
  if (!std::exchange(has_written_, true) && fs::exists(path)) replaced_ = read_file(path);
  save_model(path, fit_to_hand_on(model));
}

void RunFiles::take_model_back() const {
  if (replaced_) return write_file(job_->output, *replaced_);
  if (has_written_) fs::remove(fs::canonical(job_->output));
}

void RunFiles::write_report(Report report, const Settings& settings) const {
  std::vector<Path> paths{job_->data, job_->checkpoint()};
  paths.insert(paths.end(), {settings.val, settings.model, settings.weights});
  // The pictures of a list lie beside it.
  for (const Path& path : std::vector(paths)) paths.push_back(path.parent_path());
  for (Path& path : paths) path = path.has_filename() ? path : path.parent_path();
  std::erase_if(
      paths, [](const Path& path) { return !path.has_filename() || portable_path(path) == path; });
  std::ranges::sort(paths, std::greater{}, [](const Path& path) { return path.native().size(); });

  const auto make_name_portable = [&](std::string& name) {
    const auto begins = [&](const Path& path) { return name.starts_with(path.native()); };
    if (name.starts_with('/') && std::ranges::none_of(paths, begins)) name = Path(name).filename();
    make_portable(name, paths);
  };
  for (auto& [topic, line] : report.facts) make_portable(line, paths);
  for (Mistake& mistake : report.examples.mistakes) make_name_portable(mistake.input);
  for (Comparison& comparison : report.examples.comparisons) make_name_portable(comparison.input);
  if (!job_->force) require_replaceable(*job_->report, Role::report, "the model is written");
  write_file(*job_->report, render_report(report));
}

void RunFiles::drop_checkpoint() const {
  const Path path = job_->checkpoint();
  if (!leads() || !(job_->force || is_replaceable(path, Role::checkpoint))) return;
  std::error_code error;
  fs::remove(path, error);
  if (error) fail<FileError>("cannot remove {}: {}", path.string(), error.message());
}

}  // namespace convoy::detail
