#include "answers.hpp"

#include <unistd.h>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "data/tables/text_file.hpp"
#include "printing.hpp"

namespace convoy::detail::cli {
namespace {

std::string in_csv(const AnswerCell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell.value)) return csv_cell(*text);
  if (const auto* number = std::get_if<double>(&cell.value)) return fmt::format("{:.10g}", *number);
  return fmt::format("{:.6f}", std::get<AnswerCell::Probability>(cell.value).value);
}

std::string in_text(const AnswerCell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell.value)) return *text;
  if (const auto* number = std::get_if<double>(&cell.value)) return fmt::format("{:.7g}", *number);
  return fmt::format("{:.1f}%", 100 * std::get<AnswerCell::Probability>(cell.value).value);
}

}  // namespace

std::string AnswerFormat::line(const std::string& input, ModelTask::Row answer,
                               const Path* drawing) {
  if (style_ == Style::json) {
    Json fields{{"input", input}};
    model_->task->add_fields(fields, *model_, answer, top_);
    if (drawing) fields["drawing"] = drawing->string();
    return json_line(fields);
  }
  const bool is_csv = style_ == Style::csv;
  const bool has_header = is_csv && !std::exchange(has_begun_, true);
  std::string header = "input";
  std::string text = is_csv ? csv_cell(input) : input;
  for (const AnswerCell& cell : model_->task->cells(*model_, answer, top_)) {
    if (has_header) header += "," + csv_cell(cell.column);
    if (is_csv) text += "," + in_csv(cell);
    if (!is_csv && !cell.is_detail) text += "\t" + in_text(cell);
  }
  return (has_header ? header + "\n" : "") + text + "\n";
}

std::string AnswerFormat::lines(const std::string& input, const Detections& found,
                                const Path* drawing) {
  const auto [height, width] = found.size;
  const std::vector<std::string>& names = model_->names;
  if (style_ == Style::json) {
    Json fields{{"input", input}, {"width", width}, {"height", height}, {"boxes", Json::array()}};
    for (const auto& [box, score, label] : found.boxes) {
      fields["boxes"].push_back({{"label", names[label]},
                                 {"score", score},
                                 {"box", {box.left, box.top, box.right, box.bottom}}});
    }
    if (drawing) fields["drawing"] = drawing->string();
    return json_line(fields);
  }
  std::string text;
  if (style_ == Style::text) {
    for (const auto& [box, score, label] : found.boxes) {
      text += fmt::format("{}\t{}\t{:.1f}%\t{:.1f}\t{:.1f}\t{:.1f}\t{:.1f}\n", input, names[label],
                          100 * score, box.left, box.top, box.right, box.bottom);
    }
    return text.empty() ? input + "\t(no boxes)\n" : text;
  }
  if (!std::exchange(has_begun_, true)) text = boxes_header;
  const std::string picture = fmt::format("{},{},{}", csv_cell(input), width, height);
  for (const auto& [box, score, label] : found.boxes) {
    text += fmt::format("{},{},{:.2f},{:.2f},{:.2f},{:.2f},{:.6f}\n", picture,
                        csv_cell(names[label]), box.left, box.top, box.right, box.bottom, score);
  }
  return found.boxes.empty() ? text + picture + ",,,,,,\n" : text;
}

std::string npy_header(int64_t rows, int64_t columns) {
  constexpr char length = 118;  // with the ten bytes before it, a multiple of 64
  const std::string fields =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", rows, columns);
  return fmt::format("{}\1{}{}{}{:<{}}\n", npy_magic, '\0', length, '\0', fields, length - 1);
}

AnswerSink::AnswerSink(const std::optional<Path>& path, bool force, Role role)
    : path_(path.value_or("")), role_(role) {
  if (!path) return;
  if (const std::optional<int> descriptor = descriptor_named_by(path_)) {
    stream_.reset(fdopen(dup(*descriptor), "w"));
    if (!stream_) fail<FileError>("cannot write {}: it is not open for writing", path_.string());
    return;
  }
  claim_.emplace(path_, role, force);
  file_.emplace(path_);
}

void AnswerSink::write(std::string_view text) {
  file_ ? file_->append(text) : fmt::print(stream_ ? stream_.get() : stdout, "{}", text);
}

void AnswerSink::finish() {
  if (stream_ && std::fflush(stream_.get()) != 0)
    fail<FileError>("cannot write {}", path_.string());
  if (!file_) return;
  file_->commit();
  stamp_file(path_, to_string(role_), {file_->checksum(file_->size())});
}

}  // namespace convoy::detail::cli
