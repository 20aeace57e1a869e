#include <zlib.h>

#include <random>

#include "data/table_files.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/decimal_marks.hpp"
#include "data/tables/table_format.hpp"
#include "data/tables/text_file.hpp"

namespace convoy::detail {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using TableReading = WithTableFiles;

TEST_F(TableReading, EveryDialectGivesTheCleanTable) {
  const Table clean = table_of("size,town,price\n1.5,Köln,1200.5\n-2,Ulm,30\n");
  EXPECT_THAT(clean.warnings(), IsEmpty());
  EXPECT_EQ(clean.number(0, 2), 1200.5);
  EXPECT_EQ(clean.text(0, 1), "Köln");
  for (const char* dialect : {
           "\xef\xbb\xbfsize,town,price\r\n1.5,Köln,1200.5\r\n-2,Ulm,30",
           "size,town,price\r1.5,Köln,1200.5\r-2,Ulm,30\r",
           "size;town;price\n1,5;Köln;1.200,5\n-2;Ulm;30\n",
           "sep=|\nsize|town|price\n1,5|Köln|1\u00a0200,5 €\n\u22122|Ulm|30 €\n",
           "size\ttown\tprice\n15e-1\tKöln\t1200.50\n-2.0\tUlm\t+30\n",
           "\"size\", \"town\" ,price \n\"1.5\", Köln,\"1,200.5\"\n-2,\"Ulm\",30\n",
           "\n,,,,\n,size,town,price,\n,1.5,Köln,1200.5,\n \n,-2,Ulm,30,\n,,,,\n",
           "size,town,price\n1.5,Köln,1200.5,\nsize,town,price\n-2,Ulm,30,\n",
           "Houses, in May\n\nsize,town,price\n1.5,Köln,1200.5\n-2,Ulm,30\n",
           "Houses,,\nYear:,2024,\n# a, b, c\nsize,town,price\n1.5,Köln,1200.5\n-2,Ulm,30\n",
           "# size,town,price\n1.5,Köln,1200.5\n-2,Ulm,30\n",
           "size,town,price\n1.5,Köln,1200.5\n-2,Ulm,30\nTotal,,1230.5\n",
       }) {
    SCOPED_TRACE(dialect);
    const Table table = table_of(dialect);
    EXPECT_EQ(table.names(), clean.names());
    EXPECT_EQ(table.fingerprint(), clean.fingerprint());
  }
  EXPECT_NE(table_of("size,town,price\n1.5,Köln,1200.5\n2,Ulm,30\n").fingerprint(),
            clean.fingerprint());
}

TEST_F(TableReading, DecodesUtf16) {
  EXPECT_EQ(table_of("\xff\xfex\0\n\0\xac\x20"sv).text(0, 0), "€");
  EXPECT_EQ(table_of("\xfe\xff\0x\0\n\x20\xac"sv).text(0, 0), "€");
  EXPECT_ERROR(table_of("\xff\xfex\0\n"sv), "line 1: it is not text in UTF-16LE");
}

TEST_F(TableReading, GuessesNoEncoding) {
  const Path russian = write("t.csv", "a,b\r\nx,1\r\n\xe4\xe0,1\r\n");
  EXPECT_ERROR(read_table(russian), "t.csv, line 3: it is not text in UTF-8");
  EXPECT_ERROR(read_table(russian), "--encoding");
  EXPECT_EQ(read_table(russian, {}, "windows-1251").text(1, 0), "да");
  EXPECT_ERROR(read_table(russian, {}, "UTF-8//IGNORE"), "is no known encoding");
  // Its converter holds a letter back, in case an accent follows.
  EXPECT_EQ(read_table(write("t.csv", "n,b\n1,\xe0"), {}, "windows-1255").text(0, 1), "א");
  EXPECT_EQ(read_table(write("t.csv", "\ufeffa,b\nö,1\n"), {}, "windows-1251").text(0, 0), "ö");
}

TEST_F(TableReading, UnzipsAndNoticesTruncation) {
  const Path path = write("t.csv.gz", "");
  gzFile file = gzopen(path.c_str(), "wb");
  gzputs(file, "1 2\n 3   4 \n");
  gzclose(file);
  EXPECT_EQ(read_table(path).fingerprint(), table_of("1,2\n3,4").fingerprint());
  resize_file(path, file_size(path) - 4);
  EXPECT_ERROR(read_table(path), "t.csv.gz: its gzip data is truncated");
}

TEST_F(TableReading, ReportsWhatItAssumes) {
  EXPECT_THAT(table_of("Title\n\na,b\n1,2\n").warnings(), just("above line 3 is left out"));
  EXPECT_THAT(table_of("a,b\nx,1\ny,2\nSum,3\n").warnings(), just("line 4: this row is left out"));
  EXPECT_THAT(table_of("1,2,\n3,4,\n").warnings(), just("column 2 counts as the last"));
  EXPECT_THAT(table_of("a,2020\n1,2\n3,4\n").warnings(), just("taken for the header"));
  EXPECT_THAT(table_of("x,p\ny,p\nx,q\n").warnings(), just("taken for data"));
}

TEST_F(TableReading, TellsAHeaderFromData) {
  EXPECT_THAT(table_of("1,5;cat\n2,5;dog\n").names(), ElementsAre("1", "2"));
  EXPECT_EQ(table_of("1,,,\nNA,2,3,a\n4,5,6,b\n").count(), 3);
  EXPECT_EQ(table_of("a.png,cat\nb.png,dog\n").count(), 2);
  EXPECT_THAT(table_of("colour,kind\nred,a\nblue,b\n").names(), ElementsAre("colour", "kind"));
  EXPECT_THAT(table_of(",x\n0,5\n1,6\n").names(), ElementsAre("1", "x"));
  EXPECT_THAT(table_of("x,x,,y\n1,2,3,4\n").names(), ElementsAre("x", "x (2)", "3", "y"));
  EXPECT_THAT(table_of("0,1,2\n.5,.6,1\n").names(), ElementsAre("0", "1", "2"));
  const auto spectrum = [](int i) { return fmt::format("0.{},0.5,{}", i, i % 2 ? "oak" : "ash"); };
  EXPECT_THAT(table_of(lines("400,410,wood", 30, spectrum)).names(),
              ElementsAre("400", "410", "wood"));
}

TEST_F(TableReading, SkipsTheCountsOfScikitLearn) {
  const Table iris = table_of("2,3,setosa,virginica\n5.1,3.5,1.4,0\n4.9,3.0,1.4,1\n");
  EXPECT_FALSE(iris.has_header());
  EXPECT_EQ(iris.count(), 2);
  EXPECT_THAT(iris.warnings(), IsEmpty());
  EXPECT_EQ(table_of("2,4,no,yes\n1,2,3,4,0\n5,6,7,8,1\n").count(), 2);
  EXPECT_THAT(table_of("2,2,\na,b,c\n1,2,3\n4,5,6\n").names(), ElementsAre("a", "b", "c"));
}

TEST_F(TableReading, SettlesOrReportsAnAmbiguousNumber) {
  const auto remarks_on = [&](std::string_view text) {
    Warnings warnings;
    check_decimal_mark(table_of(text), 0, warnings);
    return warnings;
  };
  EXPECT_THAT(remarks_on("a,b\n7,1\n\"1,234\",2\n\"2,345\",2\n"),
              just("line 3, column 'a': '1,234' is read as 1234"));
  EXPECT_THAT(remarks_on("a;b\n1.234;0,5\n"), just("read as 1234"));
  EXPECT_ERROR(remarks_on("a\tb\n1,234\t1\n"), "'1,234' may be 1234 or 1.234");
  EXPECT_THAT(remarks_on("a;b\n1.234;1\n"), just("read as 1.234"));
  EXPECT_ERROR(remarks_on("a;b\n980;1\n1.020;1\n"), "give --decimal");
  EXPECT_ERROR(remarks_on("a;b\n980;1\n1,020;1\n"), "give --decimal");
  EXPECT_EQ(table_of("1,5\n2,25\n", {.width = 2, .has_lone_decimal_comma = true}).number(1, 0),
            2.25);
  for (const auto& [text, value] : {std::pair{"a;b\n1,234;1\n0,5;2", 1.234},
                                    {"a;b\n1,234;0,5", 1.234},
                                    {"a;b\n1,234;1", 1.234},
                                    {"a,b\n1.234,1", 1.234},
                                    {"a\tb\n1,234\t1\n2,345.5\t1", 1234}}) {
    const Table table = table_of(text);
    EXPECT_EQ(table.number(0, 0), value) << text;
    EXPECT_THAT(remarks_on(text), IsEmpty()) << text;
  }
}

TEST_F(TableReading, NamesTheCauseOfARefusal) {
  EXPECT_ERROR(table_of(" \n,,\n"), "t.csv is empty");
  EXPECT_ERROR(table_of("a,b\n"), "has a header, but no rows");
  EXPECT_ERROR(table_of("a,b,c\n1,2,3\n\n4,5"),
               "line 4: the row has 2 cells, but the header on line 1 has 3");
  EXPECT_ERROR(table_of("a,b\n1,2\n1,234,5\n"), "needs quotes");
  EXPECT_ERROR(table_of("a,b\n1,2,3\n4,5,6\n"), "line 2: the row has 3 cells");
  EXPECT_ERROR(table_of("1,2,3\n4,5\n6,7,8\n"),
               "line 2: the row has 2 cells, but the others have 3");
  EXPECT_ERROR(table_of("4,5\n1,2,3\n6,7,8\n"),
               "line 1: the row has 2 cells, but the others have 3");
  EXPECT_ERROR(table_of("a,b\n1,\"x\n2,\"y\"\n"), "line 2: a quote opens a cell");
  EXPECT_ERROR(table_of("PK\3\4"), "is a workbook");
  EXPECT_ERROR(table_of("a\0,\0b\0"sv), "line 1: it has a zero byte");
}

TEST_F(TableReading, SelectedRowsKeepTheirLines) {
  const Table table =
      table_of("a,b\n\"two\r\nlines\",1\n\n\"Big\" Joe,2\nz,3\n").select({2, 1, 0}).select({1, 2});
  EXPECT_EQ(table.text(0, 0), "\"Big\" Joe");
  EXPECT_EQ(table.text(1, 0), "two\nlines");
  EXPECT_THAT(table.place(0), testing::EndsWith("t.csv:5"));
  EXPECT_TRUE(Table().select({}).empty());
}

std::string random_text(std::mt19937& random, std::string_view letters, size_t longest) {
  std::string text(random() % (longest + 1), ' ');
  for (char& letter : text) letter = letters[random() % letters.size()];
  return text;
}

TEST_F(TableReading, ReadsBackWhatCsvCellWrites) {
  std::mt19937 random(1);
  std::vector<std::string> texts;
  const Table table = table_of(lines("text,n", 500, [&](int) {
    texts.push_back("x" + random_text(random, "ab1,;|\t\"\n '=", 8) + "\"");
    return csv_cell(texts.back()) + ",1";
  }));
  ASSERT_EQ(table.count(), 500);
  for (int64_t row = 0; row < table.count(); ++row) EXPECT_EQ(table.text(row, 0), texts[row]);
}

TEST_F(TableReading, AnyTextGivesFiniteInputsOrAnError) {
  std::mt19937 random(2);
  int encoded = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const std::string text = random_text(random, "0129ae.-,,,;\t\"\n\n\r #\xe9", 24);
    try {
      Warnings warnings;
      const Table table = table_of(text);
      EXPECT_THAT(inputs_of(format_of(table, {}, warnings), table, warnings),
                  testing::Each(testing::FloatNear(0, 15)))
          << text;
      ++encoded;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("t.csv")) << text;
    }
  }
  EXPECT_GT(encoded, 20);
}

TEST(TableCell, OnlyWholeSpellingsAreNumbers) {
  EXPECT_EQ(parse_number("-$1,234,567.5", DecimalMark::point), -1234567.5);
  EXPECT_EQ(parse_number("1'234,5e1 %", DecimalMark::comma), 12345);
  for (const char* text : {"", "-", "$", "inf", "nan", "1e39", "0x10", "1,23,4", "0,123.5", "1.2.3",
                           "--1", "1e", "2024-01-02", "5 kg"}) {
    EXPECT_FALSE(spells_number(text)) << text;
  }
}

TEST(CsvCell, DisarmsFormulasAndLeavesNumbers) {
  for (const char* plain : {"", "cat", "-1", "+2.5", "-.5e-3", "a=b"})
    EXPECT_EQ(csv_cell(plain), plain);
  for (const std::string formula :
       {"=1+1", "+A1", "-1+2", "-inf", "@SUM(A1)", "\tx", "\rx", " =1", "\uff1d1"}) {
    EXPECT_EQ(csv_cell(formula), "\"'" + formula + "\"");
  }
  EXPECT_EQ(csv_cell("a;=\"b\""), "\"a;=\"\"b\"\"\"");
}

}  // namespace
}  // namespace convoy::detail
