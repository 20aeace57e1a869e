#include "convoy/train.hpp"

#include "boundary.hpp"

namespace convoy::detail::c {
namespace {

// The sizes of the first release. They stay as they are when a struct grows.
constexpr size_t first_train_size = offsetof(convoy_train_options, context) + sizeof(void*);
constexpr size_t first_result_size = offsetof(convoy_train_result, score_name) + sizeof(char*);

TrainOptions train_options_of(const convoy_train_options& given) {
  TrainOptions options{.settings = or_empty(given.settings),
                       .recipe = or_empty(given.recipe),
                       .report = or_empty(given.report),
                       .resume = given.resume != 0,
                       .overwrite = given.overwrite != 0,
                       .force = given.force != 0};
  if (given.device) options.device = Device::parse(given.device);
  if (given.checkpoint_every != 0) options.checkpoint_every = given.checkpoint_every;
  if (given.on_progress) {
    options.callback = [given](const Progress& now) {
      const convoy_progress progress{sizeof(progress), now.step, now.steps,  now.epoch,
                                     now.epochs,       now.loss, now.seconds};
      return given.on_progress(&progress, given.context) == 0;
    };
  }
  if (given.on_message) {
    options.say = [given](std::string_view topic, std::string_view line) {
      given.on_message(std::string(topic).c_str(), std::string(line).c_str(), given.context);
    };
  }
  return options;
}

void write_result(const TrainResult& done, convoy_train_result& given) {
  convoy_train_result result{given.size, done.progress.step, done.progress.seconds};
  if (done.finished) {
    result.samples = static_cast<int64_t>(done.scores.at("samples"));
    result.loss = done.scores.at("loss");
    result.score = done.scores.at(std::string(done.metric));
    result.score_name = done.metric.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
  }
  std::memcpy(&given, &result, std::min(given.size, sizeof(result)));
}

}  // namespace
}  // namespace convoy::detail::c

convoy_status convoy_train(const convoy_train_options* options, convoy_train_result* result) {
  using namespace convoy::detail::c;
  return guarded([&] {
    const auto given = read_sized(options, first_train_size, "convoy_train_options");
    if (result) require_size(*result, first_result_size, "convoy_train_result");
    const std::filesystem::path data = required(given.data, "the data");
    const convoy::TrainResult done =
        convoy::train(data, required(given.output, "the output"), train_options_of(given));
    if (result) write_result(done, *result);
    if (!done.finished) {
      convoy::detail::fail<Cancelled>("the run was cancelled after step {} of {}",
                                      done.progress.step, done.progress.steps);
    }
  });
}
