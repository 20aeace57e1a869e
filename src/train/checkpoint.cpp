#include "train/checkpoint.hpp"

#include "base/errors.hpp"
#include "graph/tensor_data.hpp"
#include "model/json_text.hpp"
#include "model/model_file.hpp"

namespace convoy::detail {
namespace {

/// A tensor, since the log of a long run would outgrow the header.
constexpr std::string_view log_name = "run/log";

Tensor tensor_of_text(const std::string& text) {
  return from_row_major_bytes(text.data(), {DType::u8, {std::ssize(text)}}, Device::cpu());
}

std::string text_of_tensor(const Tensor& tensor) {
  std::string text(type_of(tensor).bytes(), '\0');
  to_row_major_bytes(tensor, text.data());
  return text;
}

}  // namespace

void save_checkpoint(const Path& path, const Checkpoint& checkpoint) {
  TensorFile file = file_of(checkpoint.model);
  for (const auto& [name, tensor] : checkpoint.state.tensors)
    file.tensors.push_back({std::string(run_prefix) + name, tensor});
  if (!checkpoint.log.empty())
    file.tensors.push_back({std::string(log_name), tensor_of_text(checkpoint.log)});
  nlohmann::ordered_json run{{"step", checkpoint.state.step},
                             {"train_s", checkpoint.state.seconds},
                             {"validation_fingerprint", checkpoint.validation_fingerprint},
                             {"names_fingerprint", checkpoint.names_fingerprint},
                             {"first_loss", checkpoint.first_loss}};
  if (checkpoint.weights_checksum) run["weights_checksum"] = *checkpoint.weights_checksum;
  file.metadata["convoy.run"] = run.dump();
  write_safetensors(path, file);
}

Checkpoint load_checkpoint(const Readable& source) {
  Checkpoint checkpoint;
  interpret_safetensors(source, Device::cpu(), [&](const TensorFile& file) {
    checkpoint.model = model_of(file, Device::cpu());
    if (!file.metadata.contains("convoy.run")) fail("it is a model, and no checkpoint");
    const auto run = parse_json(file.metadata.at("convoy.run"));
    checkpoint.state = {run.at("step"), run.at("train_s")};
    if (checkpoint.state.step < 0 || checkpoint.state.seconds < 0) fail("its step is damaged");
    checkpoint.validation_fingerprint = run.at("validation_fingerprint");
    checkpoint.names_fingerprint = run.at("names_fingerprint");
    checkpoint.first_loss = run.at("first_loss");
    if (run.contains("weights_checksum"))
      checkpoint.weights_checksum = run.at("weights_checksum").get<int64_t>();
    for (const auto& [name, tensor] : file.tensors) {
      if (name == log_name) {
        checkpoint.log = text_of_tensor(tensor);
      } else if (name.starts_with(run_prefix)) {
        checkpoint.state.tensors.push_back({name.substr(run_prefix.size()), tensor});
      }
    }
  });
  return checkpoint;
}

}  // namespace convoy::detail
