#include "train/checkpoint.hpp"

#include "graph/errors.hpp"
#include "model/json_text.hpp"
#include "model/model_file.hpp"

namespace convoy::detail {

void save_checkpoint(const Path& path, const Checkpoint& checkpoint) {
  TensorFile file = file_of(checkpoint.model);
  for (const auto& [name, tensor] : checkpoint.state.tensors)
    file.tensors.push_back({std::string(run_prefix) + name, tensor});
  file.metadata["convoy.run"] = nlohmann::ordered_json{
      {"step", checkpoint.state.step},
      {"train_s", checkpoint.state.seconds},
      {"validation_fingerprint", checkpoint.validation_fingerprint},
      {"labels_fingerprint", checkpoint.labels_fingerprint},
      {"first_loss", checkpoint.first_loss},
      {"log", checkpoint.log}}.dump();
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
    checkpoint.labels_fingerprint = run.at("labels_fingerprint");
    checkpoint.first_loss = run.at("first_loss");
    checkpoint.log = run.at("log");
    for (const auto& [name, tensor] : file.tensors) {
      if (name.starts_with(run_prefix))
        checkpoint.state.tensors.push_back({name.substr(run_prefix.size()), tensor});
    }
  });
  return checkpoint;
}

}  // namespace convoy::detail
