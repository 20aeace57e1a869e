#include "report/sections.hpp"

#include <algorithm>

#include "report/chart.hpp"

namespace convoy::detail {
namespace {

/// In CSS pixels. Three views fit across the page.
constexpr int64_t kViewSide = 352;
constexpr int64_t kThumbnailSide = 160;

std::string base64_of(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < group.size(); ++i) {
      bits |= static_cast<uint8_t>(group[i]) << (16 - 8 * i);
    }
    for (size_t i = 0; i < 4; ++i) {
      text += i <= group.size() ? kDigits[(bits >> (18 - 6 * i)) & 63] : '=';
    }
  }
  return text;
}

int64_t longer_side(const Tensor& picture) { return std::max(picture.dim(2), picture.dim(3)); }

/// A whole factor, so that all pixels come out the same size.
int64_t enlargement(int64_t side, int64_t room) { return std::max<int64_t>(1, room / side); }

Html embedded_picture(const Tensor& picture, int64_t room, std::string_view description) {
  const int64_t factor = enlargement(longer_side(picture), room);
  return Html("<img{} width='{}' height='{}' alt='{}' src='data:image/png;base64,{}'>",
              factor > 1 ? Html(" class='enlarged'") : Html(), factor * picture.dim(3),
              factor * picture.dim(2), description, base64_of(encode_png({picture})));
}

Html mistake_cards(const std::vector<Mistake>& mistakes) {
  Html cards;
  for (const auto& [input, picture, truth, guess, looked_at] : mistakes) {
    const Html glowing =
        looked_at.defined()
            ? Html("<div class='frame'>{}</div>",
                   embedded_picture(looked_at, kThumbnailSide, "where the model looked"))
            : Html();
    cards.add(
        "<figure><div class='frame'>{0}</div>{4}<figcaption><dl><dt>True</dt><dd "
        "title='{1}'>{1}</dd>"
        "<dt>Model</dt><dd class='guess' title='{2}'>{2}</dd></dl>{3}</figcaption></figure>\n",
        picture.defined() ? embedded_picture(picture, kThumbnailSide, input) : Html(), truth, guess,
        clipped_path(input), glowing);
  }
  return Html("<div class='cards'>{}</div>", cards);
}

Html mistake_rows(const std::vector<Mistake>& mistakes) {
  Html rows;
  for (const Mistake& mistake : mistakes) {
    rows.add("<tr><th>{}</th><td>{}</td><td class='guess'>{}</td></tr>\n", mistake.input,
             mistake.truth, mistake.guess);
  }
  return Html(
      "<table class='list wrapping'><thead><tr><th>Sample</th><td>True</td><td>Model</td></tr>"
      "</thead>\n{}</table>",
      rows);
}

Html mistakes_section(std::string_view title, const std::vector<Mistake>& mistakes) {
  if (mistakes.empty()) return {};
  const bool has_pictures = std::ranges::any_of(
      mistakes, [](const Mistake& mistake) { return mistake.picture.defined(); });
  return section(title, "", has_pictures ? mistake_cards(mistakes) : mistake_rows(mistakes));
}

// A smaller view, such as the input of an upscaler, is enlarged to match the largest.
Html comparison_row(const Comparison& comparison) {
  int64_t largest = 1;
  for (const auto& view : comparison.views) largest = std::max(largest, longer_side(view.picture));
  const int64_t room = largest * enlargement(largest, kViewSide);

  Html views;
  for (const auto& [caption, picture] : comparison.views) {
    views.add("<figure>{}<figcaption>{}</figcaption></figure>\n",
              embedded_picture(picture, room, caption), caption);
  }
  return Html("<div class='comparison'><h3>{}</h3><div>{}</div></div>\n",
              clipped_path(comparison.input), views);
}

Html comparisons_section(const std::vector<Comparison>& comparisons) {
  Html rows;
  for (const Comparison& comparison : comparisons) rows += comparison_row(comparison);
  return section("Before and after", "", rows);
}

Html scatter_section(const std::vector<std::pair<double, double>>& pairs) {
  std::vector<Chart::Point> points;
  Extent values;
  for (const auto& [truth, guess] : pairs) {
    if (!is_drawable(truth) || !is_drawable(guess)) continue;
    points.push_back({truth, guess});
    values.include(truth);
    values.include(guess);
  }
  if (points.empty()) return {};

  const Axis axis = Axis::linear(values);
  const double low = axis.ticks().front().value;
  const double high = axis.ticks().back().value;
  Chart chart(axis, axis);
  chart.add_reference("no error", {low, low}, {high, high});
  chart.add_cloud(points);
  return section("Predicted against true", "",
                 Html("<div class='scatter'>{}</div>", chart.figure("Predicted", "True")));
}

Html precision_section(const std::vector<PrecisionChart>& charts) {
  if (charts.empty()) return {};
  const auto points_of = [](const std::vector<double>& precisions) {
    std::vector<Chart::Point> points;
    points.reserve(precisions.size());
    for (const double precision : precisions)
      points.push_back({points.size() / (precisions.size() - 1.0), precision});
    return points;
  };
  Html figures;
  for (const auto& [title, at_iou_50, at_iou_75] : charts) {
    Chart chart(Axis::linear({0, 1}), Axis::linear({0, 1}));
    chart.add_curve("IoU 0.5", Chart::Ink::primary, points_of(at_iou_50));
    chart.add_curve("IoU 0.75", Chart::Ink::secondary, points_of(at_iou_75));
    figures += chart.figure(title, "Recall");
  }
  return section("Precision against recall", "The weakest classes come first.",
                 Html("<div class='charts'>{}</div>", figures));
}

}  // namespace

Html example_sections(const Examples& examples) {
  Html sections = abreast(scatter_section(examples.points),
                          mistakes_section("Worst mistakes", examples.mistakes));
  sections += precision_section(examples.precision_charts);
  sections += mistakes_section("Worst misses", examples.misses);
  sections += mistakes_section("Worst false alarms", examples.false_alarms);
  if (!examples.snapshots.views.empty())
    sections += section("As the run went", "", comparison_row(examples.snapshots));
  sections += comparisons_section(examples.comparisons);
  return sections;
}

}  // namespace convoy::detail
