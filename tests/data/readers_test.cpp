// How folders and files are found and told apart. No picture is decoded, so most files are empty.
#include <sys/stat.h>
#include <zlib.h>

#include <fstream>

#include "data/layouts/source.hpp"
#include "support/testing.hpp"

namespace convoy::detail {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view grey_pixel_file = "P5\n1 1\n255\nx";

auto is_skipped(const std::string& file, const std::string& reason) {
  return AllOf(Field(&Skipped::file, EndsWith(file)), Field(&Skipped::reason, HasSubstr(reason)));
}

std::vector<std::string> label_of_each(const Samples& samples) {
  std::vector<std::string> labels;
  labels.reserve(samples.labels.indices.size());
  for (const int64_t index : samples.labels.indices) labels.push_back(samples.labels.names[index]);
  return labels;
}

class DataLayout : public testing::Test {
 protected:
  void put(std::string_view name, std::string_view contents) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name, std::ios::binary) << contents;
  }
  /// Empty files, and folders for the names that end in a slash.
  void make(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) put(name, "");
  }
  void link(std::string_view name, std::string_view target) const {
    std::filesystem::create_symlink(root_ / target, root_ / name);
  }

  [[nodiscard]] DataSource source(std::string_view name = "") const {
    return DataSource(root_ / name);
  }
  [[nodiscard]] Samples train(const ReadOptions& options = {}) const {
    return source().load(Part::train, options);
  }
  [[nodiscard]] std::vector<std::string> names(const PictureSet& pictures) const {
    std::vector<std::string> found(pictures.count());
    for (int64_t index = 0; index < pictures.count(); ++index) {
      found[index] = Path(pictures.name(index)).lexically_relative(root_);
    }
    return found;
  }

  test::ScratchFolder scratch_;
  Path root_ = scratch_ / "data";
};

TEST_F(DataLayout, ClassFoldersAreInNaturalOrderAndOwnWhatIsNestedInThem) {
  make({"dog/10.jpg", "dog/2.jpg", "größe 1/a b.png", "cat/young/IMG_1.JPG", "cat/z.webp"});
  EXPECT_EQ(source().layout(Part::train), "class folders");
  EXPECT_THAT(source().files(), IsEmpty());
  EXPECT_THAT(names(train().pictures), ElementsAre("cat/young/IMG_1.JPG", "cat/z.webp", "dog/2.jpg",
                                                   "dog/10.jpg", "größe 1/a b.png"));
  EXPECT_THAT(label_of_each(train()), ElementsAre("cat", "cat", "dog", "dog", "größe 1"));
}

TEST_F(DataLayout, LitterIsNeitherClassNorSample) {
  make({"a/1.jpg", "b/1.jpg", ".DS_Store", "a/._1.jpg", "__MACOSX/a/1.jpg", "b/Thumbs.db",
        ".ipynb_checkpoints/1.jpg", "b/.cache/2.jpg"});
  EXPECT_THAT(label_of_each(train()), ElementsAre("a", "b"));
  EXPECT_THAT(train().skipped, IsEmpty());
  EXPECT_THAT(train().warnings, IsEmpty());
}

TEST_F(DataLayout, WhatIsNoSampleIsListed) {
  make({"a/1.jpg", "a/notes.txt", "b/1.jpg", "empty/", "cover.png"});
  put("b/scan", grey_pixel_file);
  ASSERT_EQ(mkfifo((root_ / "b/pipe.png").c_str(), 0600), 0);
  const Samples samples = train();
  EXPECT_THAT(names(samples.pictures), ElementsAre("a/1.jpg", "b/1.jpg", "b/scan"));
  EXPECT_THAT(samples.skipped, ElementsAre(is_skipped("notes.txt", "not a picture"),
                                           is_skipped("pipe.png", "not a regular file"),
                                           is_skipped("cover.png", "no class folder")));
  EXPECT_THAT(samples.warnings, ElementsAre(HasSubstr("empty holds no pictures")));
}

TEST_F(DataLayout, APictureInAnotherFormatIsMissedUnlessOneStandsInForIt) {
  make({"a/1.jpg", "a/1.CR2", "b/1.heic", "b/1.heic.png"});
  put("b/2.avif", grey_pixel_file);
  put("b/clip.mp4", "....ftypmp42");
  EXPECT_THAT(names(train().pictures), ElementsAre("a/1.jpg", "b/1.heic.png", "b/2.avif"));
  EXPECT_THAT(train().warnings, ElementsAre(HasSubstr("1 file in other formats")));
  put("b/3.nef", "II*" + std::string(9, '\0'));
  put("b/scan", std::string(128, ' ') + "DICM");
  EXPECT_ERROR(train(), "3.nef: its format is camera raw");
  EXPECT_ERROR(read_inputs(root_ / "b/scan").pictures.read(0), "its format is DICOM");
  EXPECT_EQ(read_inputs(root_, {.skip_bad = true}).unreadable(), 2);
}

TEST_F(DataLayout, ALogoDoesNotHideATable) {
  make({"logo.svg"});
  put("iris.csv", "size,kind\n1.5,a\n2.5,b\n");
  EXPECT_EQ(train().table.count(), 2);
}

TEST_F(DataLayout, ClassNamesMayBeNumbers) {
  make({"2.5/a.jpg", "30/a.jpg"});
  EXPECT_THAT(train({.targets = TargetKind::numbers}).numbers.values, ElementsAre(2.5, 30));
  EXPECT_TRUE(train({.targets = TargetKind::none}).labels.empty());
  make({"old/a.jpg"});
  EXPECT_ERROR(train({.targets = TargetKind::numbers}), "the label 'old'");
}

TEST_F(DataLayout, PlainPicturesHaveNoTargets) {
  make({"b.jpg", "a.png", "more/c.jpg"});
  const Samples samples = train({.targets = TargetKind::labels});
  EXPECT_THAT(names(samples.pictures), ElementsAre("a.png", "b.jpg", "more/c.jpg"));
  EXPECT_TRUE(samples.labels.empty());
}

TEST_F(DataLayout, PartsAreFoundByName) {
  make({"one/Training/a.jpg", "one/VALID/a.jpg", "one/test/a.jpg", "one/README"});
  const DataSource one = source("one");
  EXPECT_THAT(one.parts(), ElementsAre(Part::train, Part::val, Part::test));
  EXPECT_EQ(one.validation_part(), Part::val);
  EXPECT_THAT(one.load(Part::train, {}).skipped, ElementsAre(is_skipped("README", "no part")));

  make(
      {"two/seg_train/seg_train/a/1.jpg", "two/seg_train/seg_train/b/1.jpg", "two/seg_test/1.jpg"});
  EXPECT_EQ(source("two").validation_part(), Part::test);
  EXPECT_THAT(label_of_each(source("two").load(Part::train, {})), ElementsAre("a", "b"));
  EXPECT_ERROR(source("two").load(Part::val, {}), "two has no val part");

  link("two/val", "gone");
  EXPECT_ERROR(source("two").load(Part::train, {}), "val: it is a broken link");

  make({"one/val/a.jpg"});
  EXPECT_ERROR(source("one"), "look like the val part");
}

TEST_F(DataLayout, AClassMayBeNamedLikeAPart) {
  make({"bus/1.jpg", "test_tube/1.jpg", "train/1.jpg"});
  EXPECT_THAT(label_of_each(train()), ElementsAre("bus", "test_tube", "train"));
}

TEST_F(DataLayout, OneFolderIsAWrapperUnlessItIsAKnownClass) {
  make({"pets/train/cat/1.jpg", "pets/train/dog/1.jpg", "pets/val/dog/1.jpg", "__MACOSX/pets/"});
  EXPECT_THAT(label_of_each(train()), ElementsAre("cat", "dog"));
  EXPECT_THAT(label_of_each(source().load(Part::val, {})), ElementsAre("dog"));

  const DataSource alone = source("pets/val");
  EXPECT_TRUE(alone.load(Part::train, {}).labels.empty());
  EXPECT_THAT(label_of_each(alone.load(Part::train, {.targets = TargetKind::labels})),
              ElementsAre("dog"));
}

TEST_F(DataLayout, LinksAreFollowedOnceAndLoopsEnd) {
  make({"train/b/1.jpg", "val/b/9.jpg", "../store/2.jpg"});
  link("train/c", "../store");
  link("train/b/3.jpg", "../store/2.jpg");
  link("train/a", "train/b");
  link("train/b/up", "");
  link("../store/back", "train");
  const Samples samples = train();
  EXPECT_THAT(names(samples.pictures),
              ElementsAre("train/b/1.jpg", "train/b/3.jpg", "train/c/2.jpg"));
  EXPECT_THAT(samples.skipped,
              ElementsAre(is_skipped("train/a", "another way"), is_skipped("up", "leads back"),
                          is_skipped("back", "leads back")));
}

TEST_F(DataLayout, BrokenLinksAreReported) {
  make({"a/1.jpg", "b/1.jpg"});
  link("notes.txt", "gone");
  EXPECT_THAT(train().warnings, ElementsAre(HasSubstr("txt is left out: it is a broken link")));
  link("c", "gone");
  EXPECT_ERROR(train(), "c: it is a broken link");
  link("a/2.jpg", "gone.jpg");
  EXPECT_ERROR(train(), "2.jpg: it is a broken link");
  EXPECT_THAT(train({.skip_bad = true}).skipped,
              ElementsAre(is_skipped("2.jpg", "gone.jpg"), is_skipped("c", "broken link"),
                          is_skipped("notes.txt", "broken link")));
}

TEST_F(DataLayout, PicturesPairByStem) {
  make({"train/images/a.1.jpg", "train/images/x/a.2.jpg", "train/masks/a.1.png",
        "train/masks/x/a.2.png", "val/Images/b.png", "val/Labels/b.tif"});
  EXPECT_THAT(names(train().paired), ElementsAre("train/masks/a.1.png", "train/masks/x/a.2.png"));
  EXPECT_TRUE(train().are_masks);
  const Samples val = source().load(Part::val, {});
  EXPECT_THAT(names(val.paired), ElementsAre("val/Labels/b.tif"));
  make({"more/Input/b.png", "more/Target/b.tif"});
  EXPECT_FALSE(source("more").load(Part::train, {}).are_masks);
}

TEST_F(DataLayout, PairedFoldersMayHoldTheParts) {
  make({"images/train/a.jpg", "masks/training/a.png", "images/test/b.jpg"});
  EXPECT_THAT(names(train().paired), ElementsAre("masks/training/a.png"));
  EXPECT_TRUE(source().load(Part::test, {}).paired.empty());
  make({"images/val/c.jpg"});
  EXPECT_TRUE(source().load(Part::val, {}).paired.empty());
  make({"more/images/train/a.jpg", "more/images/val/b.jpg", "more/masks/val/b.png"});
  EXPECT_ERROR(source("more"), "no training picture");
}

TEST_F(DataLayout, APictureWithoutOnePartnerIsNamed) {
  make({"images/a.jpg", "masks/z.png"});
  EXPECT_ERROR(train(), "z.png do not pair");

  make({"masks/a.png", "images/b.jpg", "images/b.png", "masks/b.png"});
  EXPECT_ERROR(train(), "b.png go with");
  EXPECT_EQ(train({.targets = TargetKind::none}).count(), 3);
  const Samples samples = train({.skip_bad = true});
  EXPECT_THAT(names(samples.pictures), ElementsAre("images/a.jpg"));
  EXPECT_THAT(samples.skipped,
              ElementsAre(is_skipped("images/b.jpg", "both"), is_skipped("images/b.png", "both"),
                          is_skipped("z.png", "no picture")));
}

TEST_F(DataLayout, ARunOfFormat1FindsItsDataAsItWas) {
  make({"a/train/x/1.png", "a/train/y/1.png", "a/dev/x/2.png", "b/x/1.png", "b/y/2.png", "c/1.png",
        "c/2.png"});
  put("b/test.txt", "y/2.png\n");
  put("c/all.csv", "file,label,is_test,age\n1.png,x,0,3.5\n2.png,y,1,4.5\n");
  for (const char* name : {"a", "b", "c"}) {
    EXPECT_EQ(source(name).parts().size(), 2) << name;
    EXPECT_THAT(DataSource(root_ / name, LayoutChoices{.is_for_format_1 = true}).parts(),
                ElementsAre(Part::train))
        << name;
  }
  const DataSource list(root_ / "c", LayoutChoices{.is_for_format_1 = true});
  EXPECT_THAT(list.load(Part::train, {}).target_columns, ElementsAre("label"));
  EXPECT_THAT(list.load(Part::train, {.takes_last_column = true}).target_columns,
              ElementsAre("age"));
}

TEST_F(DataLayout, TablesNameTheirParts) {
  put("iris_train.csv", "size,kind\n1.5,a\n2.5,b\n");
  put("TEST.tsv", "size\tkind\n3.5\ta\n");
  put("notes.csv", "note,by\nwet,me\n");
  make({"figures/plot.png"});
  EXPECT_THAT(source().files(), ElementsAre(root_ / "iris_train.csv", root_ / "TEST.tsv"));
  EXPECT_EQ(train().table.count(), 2);
  EXPECT_THAT(source("TEST.tsv").parts(), ElementsAre(Part::test));
  EXPECT_THAT(source("notes.csv").parts(), ElementsAre(Part::train));
}

TEST_F(DataLayout, ATableBesidePicturesIsTheDataIfItListsThem) {
  make({"images/1.jpg", "images/2.jpg"});
  put("weather.csv", "day,rain\nMon,0.5\nTue,0.7\n");
  EXPECT_THAT(train().skipped, ElementsAre(is_skipped("weather.csv", "no part")));
  put("labels.csv", "file,kind\nimages/2.jpg,dog\nimages/1.jpg,cat\n");
  EXPECT_THAT(label_of_each(train()), ElementsAre("dog", "cat"));
  EXPECT_THAT(source().files(), ElementsAre(root_ / "labels.csv"));
}

TEST_F(DataLayout, OneTableMayLabelSeveralPartFolders) {
  make({"train/1.jpg", "train/2.jpg", "val/3.jpg"});
  put("labels.csv", "file,kind\ntrain/1.jpg,cat\nval/3.jpg,cat\ntrain/2.jpg,dog\n");
  EXPECT_THAT(label_of_each(train()), ElementsAre("cat", "dog"));
  EXPECT_THAT(names(source().load(Part::val, {}).pictures), ElementsAre("val/3.jpg"));
}

TEST_F(DataLayout, IdxFilesArePairedByName) {
  using namespace std::string_literals;
  const std::string pictures = "\0\0\x08\3\0\0\0\2\0\0\0\1\0\0\0\2abcd"s;
  put("t10k-labels-idx1-ubyte", "\0\0\x08\1\0\0\0\2\7\3"s);
  EXPECT_ERROR(source(), "has no pictures");
  const Path packed = root_ / "t10k-images.idx3-ubyte.gz";
  // In two members, as bgzip and `cat` make them, and padded as on a tape.
  for (const std::string& member : {pictures.substr(0, 18), pictures.substr(18)}) {
    gzFile file = gzopen(packed.c_str(), "ab");
    gzwrite(file, member.data(), member.size());
    gzclose(file);
  }
  std::filesystem::resize_file(packed, 512);

  for (const DataSource& either : {source(), DataSource(packed)}) {
    const Samples samples = either.load(Part::test, {});
    EXPECT_THAT(label_of_each(samples), ElementsAre("7", "3"));
    EXPECT_THAT(samples.pictures.read(1).pixels.to_values<uint8_t>(), ElementsAre('c', 'd'));
  }
  EXPECT_EQ(read_inputs(packed).count(), 2);
}

std::string cifar_record(const std::string& labels) {
  return labels + std::string(1024, 'r') + std::string(1024, 'g') + std::string(1023, 'b') + "!";
}

TEST_F(DataLayout, Cifar10) {
  put("data_batch_1.bin", cifar_record({1}) + cifar_record({2}));
  put("data_batch_2.bin", cifar_record({0}));
  put("test_batch.bin", cifar_record({9}));
  EXPECT_THAT(label_of_each(train()), ElementsAre("1", "2", "0"));
  const std::vector<uint8_t> planes = train().pictures.read(2).pixels.to_values<uint8_t>();
  EXPECT_EQ(std::string(planes.begin(), planes.end()), cifar_record(""));

  put("batches.meta.txt", "ship\r\nsports car\r\nbird\r\n\r\n");
  EXPECT_THAT(label_of_each(train()), ElementsAre("sports car", "bird", "ship"));
  EXPECT_ERROR(source().load(Part::test, {}), "the label 9, but there are 3 classes");
  put("data_batch_2.bin", "short");
  EXPECT_ERROR(train(), "data_batch_2.bin: it is truncated");
}

TEST_F(DataLayout, Cifar100HasFineAndCoarseLabels) {
  put("train.bin", cifar_record({0, 1}));
  put("fine_label_names.txt", "apple\nshark\n");
  put("coarse_label_names.txt", "fish\n");
  EXPECT_THAT(label_of_each(train()), ElementsAre("shark"));
  EXPECT_THAT(label_of_each(train({.columns = {.targets = {"coarse"}}})), ElementsAre("fish"));
}

TEST_F(DataLayout, WhatHoldsNoDataIsRefused) {
  EXPECT_ERROR(source(), "No such file");
  make({"train/", "notes.txt"});
  EXPECT_ERROR(source(), "holds no data");
  EXPECT_ERROR(source("notes.txt"), "names no masks, outlines, boxes, tables or lists");
  make({"data_batch_1"});
  EXPECT_ERROR(source(), "get the binary version");
}

TEST_F(DataLayout, InputsForPrediction) {
  make({"z.png", "train/cat/a.jpg", "a.png", "empty/"});
  put("scan", grey_pixel_file);
  put("notes.txt", "some words");
  put("rows.csv", "width,height\n1.5,2\n3.5,4\n");
  const Samples all = read_inputs(root_);
  EXPECT_THAT(names(all.pictures), ElementsAre("a.png", "scan", "train/cat/a.jpg", "z.png"));
  EXPECT_TRUE(all.labels.empty());
  EXPECT_THAT(names(read_inputs(root_ / "scan").pictures), ElementsAre("scan"));
  EXPECT_EQ(read_inputs(root_ / "rows.csv").table.count(), 2);
  EXPECT_ERROR(read_inputs(root_ / "empty"), "holds no pictures");
  EXPECT_ERROR(read_inputs(root_ / "notes.txt"), "not a picture");
}

}  // namespace
}  // namespace convoy::detail
