#include "report/report.hpp"

#include "base/checksum.hpp"
#include "report/html.hpp"
#include "report/sections.hpp"
#include "report/style.hpp"

namespace convoy::detail {
namespace {

Html facts_section(const Report& report) {
  if (report.facts.empty()) return {};
  Html lines;
  const std::string* last_topic = nullptr;
  for (const auto& [topic, line] : report.facts) {
    if (last_topic == nullptr || *last_topic != topic) lines.add("<dt>{}</dt>", topic);
    lines.add("<dd>{}</dd>\n", line);
    last_topic = &topic;
  }
  return section("Run", "", Html("<dl class='facts'>{}</dl>", lines));
}

Html recipe_section(const Report& report) {
  if (report.recipe.empty()) return {};
  return section("Recipe", "", Html("<pre>{}</pre>", report.recipe));
}

/// The figures at the top: the main metric, beside what it takes no model to score.
Html headline_tiles(const Evaluation& evaluation) {
  const auto shown = [](const Metric& metric) { return in_unit(metric.value, metric.unit); };
  Html tiles(
      "<div class='lead'><dt>{}</dt><dd>{}</dd></div>\n"
      "<div><dt>Baseline: {}</dt><dd>{}</dd></div>\n",
      evaluation.metric.label, shown(evaluation.metric), evaluation.baseline.label,
      shown(evaluation.baseline));
  std::vector<Metric> others = evaluation.others;
  others.push_back({"loss", "Loss", evaluation.loss});
  for (const Metric& metric : others)
    tiles.add("<div><dt>{}</dt><dd>{}</dd></div>\n", metric.label, shown(metric));
  return Html("<dl class='headline'>{}</dl>\n", tiles);
}

Html page_content(const Report& report) {
  Html content = headline_tiles(report.evaluation);
  content += facts_section(report);
  content += curves_section(report.epochs, report.evaluation);
  content += class_sections(report.evaluation);
  content += example_sections(report.examples);
  content += recipe_section(report);
  return content;
}

}  // namespace

std::string render_report(const Report& report) {
  const Html page(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="convoy.crc32" content="00000000">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<header><h1>{0}</h1><p>Trained by Convoy, and scored on {2} ({3})</p></header>
<main>
{4}</main>
</body>
</html>
)",
                  report.title, Html(kReportStyle), count_of(report.evaluation.samples, "sample"),
                  report.evaluation.split, page_content(report));
  std::string markup = page.markup();
  fill_seal(markup, report_seal);
  return markup;
}

}  // namespace convoy::detail
