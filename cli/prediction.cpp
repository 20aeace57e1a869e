#include "prediction.hpp"

#include <set>

#include "base/errors.hpp"

namespace convoy::detail::cli {

/// A GPU loses more by the overlaps and copies of small tiles than it gains in memory.
int64_t Prediction::tile_side() const {
  return flags.tile.value_or(Tiler::usual_side * (device == Device::cpu() ? 1 : 2));
}

void Prediction::for_each_batch(const PainterChain::Visit& visit) const {
  const PainterChain chain(earlier, device, tile_side());
  int64_t first = 0;
  for (const Samples& samples : join_inputs(inputs)) {
    chain.run(samples, first, skip, visit);
    first += samples.count();
  }
}

void Prediction::protect_inputs(const std::vector<Path>& outputs) const {
  const ReplacedFiles replaced(outputs);
  replaced.require_kept(model.files);
  for (const Model& other : earlier) replaced.require_kept(other.files);
  for (const auto& [path, samples] : inputs) {
    replaced.require_kept(path);
    replaced.require_kept(samples.pictures);
  }
}

void Prediction::protect_pictures(const std::vector<Path>& places) const {
  protect_inputs(places);
  if (flags.force) return;
  for_each_in_parallel(std::ssize(places),
                       [&](int64_t i) { require_replaceable(places[i], Role::picture); });
}

std::vector<Path> Prediction::place_drawings() const {
  if (!flags.draw) return {};
  std::vector<Path> drawings = place_in_folder(inputs, *flags.draw, ".png");
  protect_pictures(drawings);
  // One that lay among its inputs would be learnt from by the next run.
  auto drawing = drawings.begin();
  for (const auto& [path, samples] : inputs) {
    for (int64_t i = 0; i < samples.count(); ++i, ++drawing) {
      const Path beside = drawing->parent_path() / Path(samples.pictures.name(i)).filename();
      if (std::error_code absent;
          std::filesystem::equivalent(beside, samples.pictures.name(i), absent))
        fail<UsageError>("{} would lie among the inputs; give --draw a folder of its own",
                         drawing->string());
    }
  }
  return drawings;
}

AnswerFormat Prediction::format_of_answers() const {
  using Style = AnswerFormat::Style;
  const Path output = flags.output.value_or("");
  const Style plain = flags.output || model.table ? Style::csv : Style::text;
  const bool is_json = common.json || has_suffix(output, ".json") || has_suffix(output, ".jsonl");
  return {model, is_json ? Style::json : plain, flags.top};
}

std::string Prediction::line_for_file(const std::string& input, const Path& output,
                                      const Path* drawing) const {
  Json fields{{"input", input}, {"output", output.string()}};
  std::string line = fmt::format("{}\t{}", input, output.string());
  if (drawing) {
    fields["drawing"] = drawing->string();
    line += "\t" + drawing->string();
  }
  return common.json ? json_line(fields) : line + "\n";
}

void require_apart(const PaintedFiles& files) {
  if (files.drawings.empty()) return;
  const auto resolved = [](const Path& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  };
  std::set<Path> results;
  for (const Path& path : files.results) results.insert(resolved(path));
  for (const Path& path : files.drawings) {
    if (results.contains(resolved(path))) {
      fail<UsageError>("{} would be both a result and a drawing; give --draw another folder",
                       path.string());
    }
  }
}

}  // namespace convoy::detail::cli
