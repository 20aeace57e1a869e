#include "answers.hpp"

#include <unistd.h>

#include <cmath>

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

Json json_of(const Origin& origin) {
  Json fields{{"input", origin.input}};
  if (origin.moment)
    fields.update(
        {{"frame", origin.moment->frame}, {"time", std::round(1e6 * origin.moment->time) / 1e6}});
  return fields;
}

std::string in_csv(const Origin& origin) {
  return csv_cell(origin.input) +
         (origin.moment ? fmt::format(",{},{:.6f}", origin.moment->frame, origin.moment->time)
                        : "");
}

std::string in_text(const Origin& origin) {
  return origin.input +
         (origin.moment ? fmt::format("\t{}\t{:.3f}", origin.moment->frame, origin.moment->time)
                        : "");
}

/// With the columns of a moment after its first.
std::string header_for(const Origin& origin, std::string header) {
  return origin.moment ? header.insert(header.find(','), ",frame,time") : header;
}

/// What begins NumPy's file of so many rows of float32.
std::string npy_header(int64_t rows, int64_t columns) {
  constexpr char length = 118;  // with the ten bytes before it, a multiple of 64
  const std::string fields =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", rows, columns);
  return fmt::format("{}\1{}{}{}{:<{}}\n", npy_magic, '\0', length, '\0', fields, length - 1);
}

}  // namespace

std::string AnswerFormat::line(const Origin& origin, ModelTask::Row answer, const Path* drawing) {
  if (style_ == Style::json) {
    Json fields = json_of(origin);
    model_->task->add_fields(fields, *model_, answer, top_);
    if (drawing) fields["drawing"] = drawing->string();
    return json_line(fields);
  }
  const bool is_csv = style_ == Style::csv;
  const bool has_header = is_csv && !std::exchange(has_begun_, true);
  std::string header = "input";
  std::string text = is_csv ? in_csv(origin) : in_text(origin);
  for (const AnswerCell& cell : model_->task->cells(*model_, answer, top_)) {
    if (has_header) header += "," + csv_cell(cell.column);
    if (is_csv) text += "," + in_csv(cell);
    if (!is_csv && !cell.is_detail) text += "\t" + in_text(cell);
  }
  return (has_header ? header_for(origin, header) + "\n" : "") + text + "\n";
}

std::string AnswerFormat::lines(const Origin& origin, const Detections& found,
                                const Path* drawing) {
  const auto [height, width] = found.size;
  const std::vector<std::string>& names = model_->names;
  if (style_ == Style::json) {
    Json fields = json_of(origin);
    fields.update({{"width", width}, {"height", height}, {"boxes", Json::array()}});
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
    const std::string input = in_text(origin);
    for (const auto& [box, score, label] : found.boxes) {
      text += fmt::format("{}\t{}\t{:.1f}%\t{:.1f}\t{:.1f}\t{:.1f}\t{:.1f}\n", input, names[label],
                          100 * score, box.left, box.top, box.right, box.bottom);
    }
    return text.empty() ? input + "\t(no boxes)\n" : text;
  }
  if (!std::exchange(has_begun_, true)) text = header_for(origin, std::string(boxes_header));
  const std::string picture = fmt::format("{},{},{}", in_csv(origin), width, height);
  for (const auto& [box, score, label] : found.boxes) {
    text += fmt::format("{},{},{:.2f},{:.2f},{:.2f},{:.2f},{:.6f}\n", picture,
                        csv_cell(names[label]), box.left, box.top, box.right, box.bottom, score);
  }
  return found.boxes.empty() ? text + picture + ",,,,,,\n" : text;
}

AnswerSink::AnswerSink(const std::optional<Path>& path, bool force, Role role)
    : path_(path.value_or("")), role_(role) {
  if (!path || *path == "-") return;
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

void AnswerSink::overwrite_start(std::string_view text) {
  if (!file_) fail<FileError>("cannot write {}: an array needs a regular file", path_.string());
  file_->write_at(0, text);
}

void AnswerSink::flush() {
  if (!stream_) return void(std::fflush(stdout));
  if (std::fflush(stream_.get()) != 0) fail<FileError>("cannot write {}", path_.string());
}

void AnswerSink::finish() {
  if (stream_) flush();
  if (!file_) return;
  file_->commit();
  stamp_file(path_, to_string(role_), {file_->checksum(file_->size())});
}

RowSink::RowSink(const AnswerFormat& format, const std::optional<Path>& path, bool force,
                 bool prints_json)
    : format_(format),
      sink_(path, force),
      is_array_(has_suffix(path.value_or(""), ".npy")),
      prints_json_(prints_json) {
  if (is_array_) sink_.overwrite_start(npy_header(0, 0));
}

void RowSink::write(const Origin& origin, ModelTask::Row answer, const Path* drawing) {
  if (!is_array_) return sink_.write(format_.line(origin, answer, drawing));
  const std::vector<float> values(answer.begin(), answer.end());
  sink_.write({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  columns_ = std::ssize(values);
  Json fields = json_of(origin);
  fields["row"] = rows_++;
  fmt::print("{}", prints_json_ ? json_line(fields) : in_text(origin) + "\n");
}

void RowSink::finish() {
  if (is_array_) sink_.overwrite_start(npy_header(rows_, columns_));
  sink_.finish();
}

}  // namespace convoy::detail::cli
