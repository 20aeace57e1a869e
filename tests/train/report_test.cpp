#include "report/report.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "report/axis.hpp"
#include "report/html.hpp"

namespace convoy::test {
namespace {

using namespace detail;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

using Texts = std::vector<std::string>;

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr double kEndless = std::numeric_limits<double>::infinity();

/// What stands between each `open` and the next `close`.
Texts all_between(std::string_view page, std::string_view open, std::string_view close) {
  Texts found;
  for (size_t at = page.find(open); at != std::string_view::npos; at = page.find(open, at)) {
    at += open.size();
    found.emplace_back(page.substr(at, page.find(close, at) - at));
  }
  return found;
}

/// The words of some markup, with one space for each run of tags.
std::string words_of(std::string_view markup) {
  std::string words;
  for (const std::string& text : all_between(fmt::format(">{}", markup), ">", "<")) {
    if (text.empty() || text == "\n") continue;
    words += words.empty() ? text : " " + text;
  }
  return words;
}

Texts headings_of(std::string_view page) { return all_between(page, "<h2>", "</h2>"); }

std::string headline_words(const Report& report) {
  return words_of(all_between(render_report(report), "<dl class='headline'>", "</dl>").at(0));
}

/// The words of each table row in the section that has this heading.
Texts rows_under(std::string_view page, std::string_view heading) {
  const std::string body = all_between(page, fmt::format("<h2>{}<", heading), "</section>").at(0);
  Texts rows = all_between(body, "<tr>", "</tr>");
  for (std::string& row : rows) row = words_of(row);
  return rows;
}

std::string training_loss_path(std::string_view page) {
  return all_between(page, "<path class='secondary' d='", "'").at(0);
}

Texts labels_of(const Axis& axis) {
  Texts labels;
  for (const Axis::Tick& tick : axis.ticks()) labels.push_back(tick.label);
  return labels;
}

std::string from_base64(std::string_view text) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  uint32_t bits = 0;
  int pending = 0;
  for (const char digit : text.substr(0, text.find('='))) {
    bits = bits << 6 | kDigits.find(digit);
    pending += 6;
    if (pending < 8) continue;
    pending -= 8;
    bytes += static_cast<char>(bits >> pending);
  }
  return bytes;
}

Tensor striped_picture(int64_t height, int64_t width) {
  std::vector<uint8_t> values(3 * height * width);
  for (size_t i = 0; i < values.size(); ++i) values[i] = i * 37;
  return Tensor::from_values({1, 3, height, width}, values);
}

/// A row of `counts` is a true class.
Confusion confusion_from(Texts classes, const std::vector<std::vector<int>>& counts) {
  Confusion confusion(std::move(classes));
  for (int64_t truth = 0; truth < confusion.size(); ++truth) {
    for (int64_t guess = 0; guess < confusion.size(); ++guess) {
      for (int i = 0; i < counts[truth][guess]; ++i) confusion.add(truth, guess);
    }
  }
  return confusion;
}

Confusion cats_and_dogs() { return confusion_from({"cat", "dog"}, {{5, 1}, {2, 2}}); }

/// One sample of each class, all of them right.
Confusion flawless_confusion(int64_t count) {
  Texts classes;
  for (int64_t label = 0; label < count; ++label) classes.push_back(fmt::format("c{}", label));
  Confusion confusion(classes);
  for (int64_t label = 0; label < count; ++label) confusion.add(label, label);
  return confusion;
}

Report report_scoring(Evaluation scores) {
  scores.split = "validation";
  scores.samples = 10;
  scores.loss = 0.25;
  return {.title = "pets", .evaluation = std::move(scores)};
}

std::string page_with_losses(const std::vector<double>& losses) {
  Report report = report_scoring(error_metrics(0, 0, 0));
  for (int64_t epoch = 1; epoch <= std::ssize(losses); ++epoch) {
    report.epochs.push_back({.epoch = epoch, .step = 10 * epoch, .loss = losses[epoch - 1]});
  }
  return render_report(report);
}

/// Reports that between them have every section, with `name` wherever a string can go.
std::vector<Report> reports_naming(const std::string& name) {
  const Tensor picture = striped_picture(4, 4);
  const Confusion few = confusion_from({name, "other"}, {{1, 1}, {1, 1}});
  Confusion many(Texts(30, name));
  many.add(0, 1);
  std::vector reports = {report_scoring(accuracy_metrics(few)), report_scoring(iou_metrics(many)),
                         report_scoring(psnr_metrics(30, 28, name))};
  for (Report& report : reports) {
    report.title = report.recipe = report.evaluation.split = name;
    report.facts = {{name, name}};
    report.epochs = {{1, 10, 1, 0.5, 0.6, 0.7}, {2, 20, 2, 0.4, 0.5, 0.8}};
  }
  reports[0].examples = {.mistakes = {{name, picture, name, name}}};
  reports[1].examples = {.mistakes = {{name, {}, name, name}}, .points = {{1, 2}}};
  reports[2].examples = {.comparisons = {{name, {{name, picture}}}}};
  return reports;
}

TEST(ReportMarkup, EscapesStringsButNotPieces) {
  const Html piece("<b>{}</b>", "<i>&\"'{}");
  EXPECT_EQ(Html("<p>{}{:.1f}</p>", piece, 0.75).markup(),
            "<p><b>&lt;i&gt;&amp;&quot;&#39;{}</b>0.8</p>");
}

TEST(ReportMarkup, KeepsUtf8AndReplacesWhatIsNot) {
  EXPECT_EQ(escape_html("crème 猫 🐈\t\n"), "crème 猫 🐈\t\n");
  EXPECT_EQ(escape_html("cr\xE8me"), "cr�me") << "Latin-1";
  EXPECT_EQ(escape_html("\xE7\x8C"), "��") << "cut short";
  EXPECT_EQ(escape_html("\xE7<b"), "�&lt;b") << "a lead byte must not swallow what follows";
  EXPECT_EQ(escape_html("\xC0\xBC"), "��") << "an overlong <";
  EXPECT_EQ(escape_html("\xED\xA0\x80"), "���") << "a surrogate";
  EXPECT_EQ(escape_html(std::string_view("\0\x1B", 2)), "��") << "control characters";
}

TEST(ReportNumbers, AreShortAndGrouped) {
  EXPECT_EQ(abbreviated(9'999), "9999");
  EXPECT_EQ(abbreviated(10'000), "10k");
  EXPECT_EQ(abbreviated(999'500), "1.0M");
  EXPECT_EQ(abbreviated(9'950'000), "10M");
  EXPECT_EQ(rounded_figure(0.123456), "0.12346");
  EXPECT_EQ(rounded_figure(154'321.9), "154,322");
  EXPECT_EQ(count_of(1, "epoch"), "1 epoch");
  EXPECT_EQ(count_of(1'200, "step"), "1,200 steps");
}

TEST(ReportAxis, TicksAtRoundNumbers) {
  EXPECT_THAT(labels_of(Axis::linear({-0.1, 0.3})),
              ElementsAre("-0.1", "0.0", "0.1", "0.2", "0.3"));
  EXPECT_THAT(labels_of(Axis::linear({81, 97}, "%")),
              ElementsAre("80%", "85%", "90%", "95%", "100%"));
  EXPECT_THAT(labels_of(Axis::linear({0, 1.4e6})), ElementsAre("0", "0.5M", "1M", "1.5M"));
  EXPECT_THAT(labels_of(Axis::logarithmic({0.001, 2})), ElementsAre("0.001", "0.01", "0.1", "1"));
  EXPECT_THAT(labels_of(Axis::counting({1, 3})), ElementsAre("1", "2", "3"));
  EXPECT_THAT(labels_of(Axis::counting({1, 1})), ElementsAre("1"));
}

TEST(ReportAxis, HoldsAnyExtentUnderDistinctLabels) {
  for (const Extent values : std::vector<Extent>{
           {0, 0}, {5, 5}, {-3, -3}, {1, 1 + 1e-12}, {1, 1.00001}, {1e-9, 3e-9}, {-1e99, 1e99}}) {
    SCOPED_TRACE(fmt::format("{} to {}", values.low, values.high));
    const Axis axis = Axis::linear(values);
    EXPECT_GE(axis.place(values.low), -1e-6);
    EXPECT_LE(axis.place(values.high), 1 + 1e-6);
    const Texts labels = labels_of(axis);
    EXPECT_THAT(labels, SizeIs(AllOf(testing::Ge(2), testing::Le(8))));
    EXPECT_EQ(std::ranges::adjacent_find(labels), labels.end());
  }
}

TEST(ReportPage, KeepsEveryNameAsText) {
  const std::vector<Report> plain = reports_naming("plain name");
  const std::vector<Report> marked_up = reports_naming("'\"><script>alert(1)</script>");
  for (size_t i = 0; i < plain.size(); ++i) {
    const std::string expected = render_report(plain[i]);
    const std::string page = render_report(marked_up[i]);
    EXPECT_THAT(page, HasSubstr("&#39;&quot;&gt;&lt;script&gt;alert(1)&lt;/script&gt;"));
    for (const char syntax : {'<', '>', '\'', '"'}) {
      EXPECT_EQ(std::ranges::count(page, syntax), std::ranges::count(expected, syntax)) << syntax;
    }
  }
}

TEST(ReportPage, LoadsNothingAndRunsNothing) {
  for (const Report& report : reports_naming("name")) {
    const std::string page = render_report(report);
    EXPECT_THAT(page, HasSubstr("default-src 'none'"));
    EXPECT_THAT(all_between(page, " src=", ">"), Each(StartsWith("'data:image/png;base64,")));
    for (const char* reference : {"<script", "<link", "href", "url(", "@import", "://"}) {
      EXPECT_THAT(page, Not(HasSubstr(reference)));
    }
  }
}

TEST(ReportPage, HasOnlyTheSectionsThatItCanFill) {
  EXPECT_THAT(headings_of(render_report({})), IsEmpty());
  EXPECT_THAT(
      headings_of(render_report(reports_naming("name").front())),
      ElementsAre("Run", "Training", "Confusion matrix", "Classes", "Worst mistakes", "Recipe"));
}

TEST(ReportPage, GroupsFactsByTopic) {
  const std::string page =
      render_report({.facts = {{"data", "90 pictures"}, {"data", "2 classes"}, {"model", "tiny"}}});
  EXPECT_THAT(words_of(page), HasSubstr("Run data 90 pictures 2 classes model tiny"));
}

TEST(ReportHeadline, ShowsEachMetricBesideItsBaseline) {
  EXPECT_EQ(headline_words(report_scoring(accuracy_metrics(cats_and_dogs()))),
            "Accuracy 70.00% Baseline: always the largest class 60.00% "
            "Balanced accuracy 66.67% Loss 0.25");
  EXPECT_EQ(headline_words(report_scoring(iou_metrics(cats_and_dogs()))),
            "Mean IoU 0.5125 Baseline: always the largest class 0.3000 "
            "Pixel accuracy 70.00% Loss 0.25");
  EXPECT_EQ(headline_words(report_scoring(error_metrics(1.5, 1.25, 4))),
            "RMSE 1.5 Baseline: always the mean 4 Mean absolute error 1.25 Loss 0.25");
  EXPECT_EQ(headline_words(report_scoring(psnr_metrics(31.5, 30, "bicubic"))),
            "PSNR 31.50 dB Baseline: bicubic 30.00 dB Gain +1.50 dB Loss 0.25");
}

TEST(ReportHeadline, SpellsOutWhatIsNotFinite) {
  EXPECT_THAT(headline_words(report_scoring(psnr_metrics(kNotANumber, kEndless, "a copy"))),
              StartsWith("PSNR NaN Baseline: a copy ∞ dB"));
}

TEST(ReportClasses, PutsTrueClassesInRows) {
  const std::string page = render_report(report_scoring(accuracy_metrics(cats_and_dogs())));
  EXPECT_THAT(rows_under(page, "Confusion matrix"), ElementsAre("cat 5 1", "dog 2 2"));
  EXPECT_THAT(rows_under(page, "Classes"), ElementsAre("Class Samples Precision Recall",
                                                       "cat 6 71.4% 83.3%", "dog 4 66.7% 50.0%"));
}

TEST(ReportClasses, GivesNoScoreToAClassThatNeverOccurs) {
  const Confusion confusion = confusion_from({"sky", "sea"}, {{3, 0}, {0, 0}});
  EXPECT_THAT(rows_under(render_report(report_scoring(iou_metrics(confusion))), "Classes"),
              ElementsAre("Class Pixels Precision Recall IoU", "sky 3 100.0% 100.0% 1.0000",
                          "sea 0 – – –"));
}

TEST(ReportClasses, ListsTheWorstOfManyFirst) {
  Confusion confusion = flawless_confusion(200);
  confusion.add(7, 8);
  for (int i = 0; i < 3; ++i) confusion.add(150, 2);
  const std::string page = render_report(report_scoring(accuracy_metrics(confusion)));

  EXPECT_THAT(
      rows_under(page, "Most confused pairs"),
      ElementsAre("True class Taken for Samples Of the class", "c150 c2 3 75.0%", "c7 c8 1 50.0%"));
  EXPECT_THAT(rows_under(page, "Confusion matrix"),
              ElementsAre("c150 1 3 0 0", "c2 0 1 0 0", "c7 0 0 1 1", "c8 0 0 0 1"));
  const Texts classes = rows_under(page, "Classes with the lowest recall");
  EXPECT_EQ(classes.at(1), "c150 4 100.0% 25.0%");
  EXPECT_EQ(classes.at(2), "c7 2 100.0% 50.0%");
  EXPECT_THAT(classes, Contains("c199 1 100.0% 100.0%"));
}

TEST(ReportClasses, ShowsNoPairsIfNoneOfManyIsConfused) {
  EXPECT_THAT(headings_of(render_report(report_scoring(accuracy_metrics(flawless_confusion(200))))),
              ElementsAre("Classes with the lowest recall"));
}

TEST(ReportCurves, RunFromCornerToCorner) {
  const std::string page = page_with_losses({4, 2, 1});
  EXPECT_EQ(training_loss_path(page), "M0.00 0.00L50.00 66.67L100.00 100.00");
  EXPECT_THAT(page, HasSubstr("3 epochs, 30 steps"));
}

TEST(ReportCurves, ShowOneEpochAsADot) {
  EXPECT_THAT(all_between(page_with_losses({0.7}), "<circle cx='", "'"), ElementsAre("50.00%"));
}

TEST(ReportCurves, BreakWhereTheLossIsNotFinite) {
  const std::string page = page_with_losses({4, kNotANumber, 2, 1, kEndless});
  EXPECT_EQ(training_loss_path(page), "M0.00 0.00M50.00 66.67L75.00 100.00");
  EXPECT_THAT(page, HasSubstr("not finite in 2 epochs"));
}

TEST(ReportCurves, GiveWayToAWarningIfNoLossIsFinite) {
  EXPECT_THAT(page_with_losses({kNotANumber}),
              AllOf(HasSubstr("not finite in 1 epoch."), Not(HasSubstr("<svg"))));
}

TEST(ReportCurves, UseALogScaleOnlyForWidePositiveLosses) {
  EXPECT_THAT(page_with_losses({2, 0.001}), HasSubstr("log scale"));
  EXPECT_THAT(page_with_losses({2, 1}), Not(HasSubstr("log scale")));
  EXPECT_THAT(page_with_losses({2, 0}), Not(HasSubstr("log scale")));
}

TEST(ReportCurves, ThinOutALongRunButKeepItsSpike) {
  std::vector<double> losses(20'001, 1);
  losses[5'000] = 4;
  const std::string page = page_with_losses(losses);
  EXPECT_THAT(training_loss_path(page), HasSubstr("L25.00 0.00L"));
  EXPECT_LT(page.size(), 30'000);
}

TEST(ReportExamples, EmbedEachPictureAsItsPng) {
  Report report;
  Texts files;
  // Enough sizes to meet each amount of base64 padding.
  for (int64_t width = 1; width <= 12; ++width) {
    const Tensor picture = striped_picture(2, width);
    report.examples.mistakes.push_back({"a.png", picture, "cat", "dog"});
    files.push_back(encode_png({picture}));
  }
  const Texts embedded = all_between(render_report(report), "base64,", "'");
  ASSERT_THAT(embedded, SizeIs(files.size()));
  for (size_t i = 0; i < files.size(); ++i) {
    EXPECT_EQ(embedded[i].size() % 4, 0);
    EXPECT_EQ(from_base64(embedded[i]), files[i]);
  }
}

TEST(ReportExamples, ShowTheViewsOfASampleAtOneSize) {
  const Comparison upscaled = {
      "a.png", {{"input", striped_picture(10, 20)}, {"result", striped_picture(30, 60)}}};
  const std::string page = render_report({.examples = {.comparisons = {upscaled}}});
  EXPECT_THAT(all_between(page, " width=", " alt"),
              ElementsAre("'300' height='150'", "'300' height='150'"));
}

TEST(ReportExamples, ListMistakesWithoutPicturesInATable) {
  const std::string page = render_report({.examples = {.mistakes = {{"line 7", {}, "3", "9.5"}}}});
  EXPECT_THAT(rows_under(page, "Worst mistakes"), ElementsAre("Sample True Model", "line 7 3 9.5"));
}

TEST(ReportExamples, PlotFinitePredictionsAgainstTheTruth) {
  const std::string page =
      render_report({.examples = {.points = {{0, 1}, {4, 4}, {2, kNotANumber}}}});
  EXPECT_THAT(all_between(page, "<circle ", " r="),
              ElementsAre("cx='0.00%' cy='75.00%'", "cx='100.00%' cy='0.00%'"));
}

}  // namespace
}  // namespace convoy::test
