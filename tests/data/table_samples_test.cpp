#include "data/tables/table_samples.hpp"

#include "data/table_files.hpp"

namespace convoy::detail {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::IsEmpty;

class TableSamples : public WithTableFiles {
 protected:
  Samples read(std::string_view text, const ReadOptions& options = {}) {
    return read_table_samples(write("train.csv", text), options);
  }
  /// A list's pictures are found, not decoded, so they may be empty.
  void touch(std::initializer_list<const char*> names) {
    for (const char* name : names) write(name, "");
  }
  static std::vector<std::string> files_of(const PictureSet& pictures) {
    std::vector<std::string> files(pictures.count());
    for (int64_t i = 0; i < pictures.count(); ++i) files[i] = pictures.name(i);
    return files;
  }
};

TEST_F(TableSamples, AreKnownByTheirSuffix) {
  for (const char* name : {"a.csv", "b/A.TSV", "a.csv.gz"})
    EXPECT_TRUE(is_named_like_a_table(name));
  for (const char* name : {"csv", "a.gz", "a.csv.png"}) EXPECT_FALSE(is_named_like_a_table(name));
}

TEST_F(TableSamples, TheTargetIsLastUnlessNamed) {
  const std::string text = "x,y,kind\n1,0.5,None\n2,1.5,mild\n3,2.5,None\n";
  const Samples last = read(text);
  EXPECT_THAT(last.target_columns, testing::ElementsAre("kind"));
  EXPECT_THAT(last.labels.names, ElementsAre("None", "mild"));
  EXPECT_THAT(last.labels.indices, ElementsAre(0, 1, 0));
  EXPECT_THAT(read(text, {.columns = {.targets = {"Y"}}}).numbers.values,
              ElementsAre(0.5, 1.5, 2.5));
  EXPECT_THAT(read(text, {.columns = {.ignore = {"kind"}}}).target_columns,
              testing::ElementsAre("y"));
  EXPECT_THAT(read(text, {.targets = TargetKind::none}).target_columns, testing::IsEmpty());
  EXPECT_ERROR(read("x\n1\n2\n"), "needs a column of targets");
}

TEST_F(TableSamples, NumbersAreLabelsIfFewOrIfToldSo) {
  const std::string few = "x,y\n1,10\n2,2.0\n3,2\n";
  EXPECT_THAT(read(few).labels.names, ElementsAre("2", "10"));
  EXPECT_THAT(read(few, {.targets = TargetKind::numbers}).numbers.values, ElementsAre(10, 2, 2));
  const std::string halves = "x;y\n1;0,5\n2;1,5\n";
  EXPECT_THAT(read(halves, {.targets = TargetKind::labels}).labels.names,
              ElementsAre("0.5", "1.5"));
  EXPECT_THAT(read(halves, {.columns = {.categorical = {"y"}}}).labels.names,
              ElementsAre("0.5", "1.5"));
}

TEST_F(TableSamples, OddLabelsAreReported) {
  const auto warnings_for = [&](const auto& label_of) {
    return read(lines("x,y", 30, [&](int i) { return fmt::format("1,n{}", label_of(i)); }))
        .warnings;
  };
  EXPECT_THAT(warnings_for([](int i) { return i % 3; }), IsEmpty());
  EXPECT_THAT(warnings_for([](int i) { return i; }), just("30 different labels in 30 rows"));
  EXPECT_THAT(warnings_for([](int) { return 0; }), just("one label in 30 rows"));
  EXPECT_THAT(warnings_for([](int i) { return i == 5 ? 11 : i % 2; }),
              just("line 7, column 'y': no other row has the label 'n11'"));
}

TEST_F(TableSamples, ABadTargetStopsOrIsSkipped) {
  const std::string text = "x,y\n1,0.5\n2,\n3,oops\n4,1.5\n";
  EXPECT_ERROR(
      read(text),
      "line 3, column 'y': the target is missing; --skip-bad leaves out such rows, 2 of 4");
  const Samples kept = read(text, {.skip_bad = true});
  EXPECT_THAT(kept.numbers.values, ElementsAre(0.5, 1.5));
  EXPECT_EQ(kept.table.number(1, 0), 4);
  ASSERT_EQ(kept.skipped.size(), 2U);
  EXPECT_THAT(kept.skipped[1].file, EndsWith("train.csv:4"));
  EXPECT_THAT(kept.skipped[1].reason, testing::HasSubstr("'oops' is not a number"));
  EXPECT_ERROR(read("x,y\n1,a\n", {.targets = TargetKind::numbers, .skip_bad = true}),
               "no row of the table is usable");
}

TEST_F(TableSamples, AModelSaysWhichColumnIsTheTarget) {
  const TableFormat format{{{"kind", Column::Role::target}, {"x"}, {"y"}}};
  EXPECT_THAT(read("y,Kind,x\n1,a,2\n", {.format = &format}).labels.names, ElementsAre("a"));
  EXPECT_THAT(read("b,1,2\n", {.format = &format}).labels.names, ElementsAre("b"));
  EXPECT_ERROR(read("y,x\n1,2\n", {.format = &format}),
               "no column 'kind', which holds the targets");
  const ReadOptions predicting{.targets = TargetKind::none, .format = &format};
  EXPECT_THAT(read("y,x\n1,2\n", predicting).target_columns, testing::IsEmpty());
  EXPECT_EQ(read("y,x,kind\n1,2,\n", predicting).count(), 1);
  const TableFormat of_arrays{{{"1"}, {"2"}}};
  EXPECT_THAT(read("1,2,a\n", {.format = &of_arrays}).target_columns, testing::ElementsAre("3"));
}

TEST_F(TableSamples, ListsPicturesWithLabelsOrNumbers) {
  touch({"a b.png", "images/cats/c.JPG", "train/d.png"});
  const Samples labelled = read("label,file\ndog,a b.png\ncat,cats\\c.JPG\ndog,d\n");
  EXPECT_THAT(
      files_of(labelled.pictures),
      ElementsAre(EndsWith("/a b.png"), EndsWith("/images/cats/c.JPG"), EndsWith("/train/d.png")));
  EXPECT_THAT(labelled.labels.indices, ElementsAre(1, 0, 1));
  EXPECT_TRUE(labelled.table.empty());
  EXPECT_THAT(labelled.warnings, IsEmpty());
  EXPECT_THAT(read("d.png,0.5\n").numbers.values, ElementsAre(0.5));
  EXPECT_THAT(read("file,by,age\nd.png,me,0.5\n").warnings, just("leaves 'by' unused"));
  EXPECT_EQ(read("file,label\nd.png,\n", {.targets = TargetKind::none}).pictures.count(), 1);
  EXPECT_ERROR(read("d.png\n", {.targets = TargetKind::labels}), "no column of targets");
}

TEST_F(TableSamples, ListsPicturesByStemOrInPairs) {
  touch({"train/1.png", "train/2.jpg", "m.png"});
  EXPECT_THAT(files_of(read("id,label\n2,a\n1,b\n").pictures),
              ElementsAre(EndsWith("2.jpg"), EndsWith("1.png")));
  EXPECT_EQ(read("rooms,floor,kind\n2,1,a\n1,2,b\n").table.count(), 2);
  const Samples pairs = read("image,mask\n1.png,m.png\n");
  EXPECT_THAT(files_of(pairs.paired), ElementsAre(EndsWith("/m.png")));
  EXPECT_TRUE(pairs.are_masks);
}

TEST_F(TableSamples, AMissingPictureStopsOrIsSkipped) {
  touch({"a.png"});
  const std::string text = "file,label\nb.png,dog\na.png,cat\n";
  EXPECT_ERROR(read(text), "line 2, column 'file': there is no picture 'b.png' in ");
  const Samples kept = read(text, {.skip_bad = true});
  EXPECT_THAT(files_of(kept.pictures), ElementsAre(EndsWith("a.png")));
  EXPECT_THAT(kept.labels.names, ElementsAre("cat"));
  ASSERT_EQ(kept.skipped.size(), 1U);
  EXPECT_THAT(kept.skipped[0].reason, testing::HasSubstr("b.png"));
}

TEST_F(TableSamples, MeasurementsOfPicturesAreATable) {
  const std::string text = "file,area,kind\na.png,5,cat\n";
  const Samples without_pictures = read(text);
  EXPECT_EQ(without_pictures.table.count(), 1);
  EXPECT_THAT(without_pictures.warnings, just("so the other columns are the inputs"));
  touch({"a.png"});
  EXPECT_EQ(read(text, {.columns = {.id = "file"}}).table.count(), 1);
}

}  // namespace
}  // namespace convoy::detail
