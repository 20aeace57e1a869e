#include "answer_sink.hpp"

#include <unistd.h>

#include "base/checksum.hpp"
#include "base/errors.hpp"

namespace convoy::detail::cli {

AnswerSink::AnswerSink(const std::optional<Path>& path, bool force) : path_(path.value_or("")) {
  if (!path) return;
  if (const std::optional<int> descriptor = descriptor_named_by(path_)) {
    stream_.reset(fdopen(dup(*descriptor), "w"));
    if (!stream_) fail<FileError>("cannot write {}: it is not open for writing", path_.string());
    return;
  }
  claim_.emplace(path_, Role::answers, force);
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
  stamp_file(path_, to_string(Role::answers), {file_->checksum(file_->size())});
}

}  // namespace convoy::detail::cli
