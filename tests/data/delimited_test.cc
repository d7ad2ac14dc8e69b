#include <fmt/core.h>
#include <zlib.h>

#include "base/random.h"
#include "data/csv_writer.h"
#include "data/parse/numbers.h"
#include "support/support.h"

namespace lamella::test {
namespace {

using namespace std::string_literals;

bool IsNumbers(const Table& table, std::string_view column) {
  return std::holds_alternative<NumberColumn>(table.Find(column)->cells);
}

std::string Repeated(std::string_view text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

TEST(Delimited, ReadsEachWayOfSavingATableAlike) {
  for (const char* text : {
           "x,name,y\n1.5,a b,1\n,é,2000\n",
           "x,name,y\n1.5,a b,1\n,é,2000",
           "\xEF\xBB\xBFx,name,y\r\n1.5,a b,1\r\nNA,é,2000\r\n\r\n",
           "x,name,y\r1.5,a b,1\r?,é,2e3\r",
           "x;name;y\n1,5;a b;1\n;é;2.000\n",
           "x\tname\ty\n1.5\ta b\t+1\n\té\t2,000\n",
           "x | name | y\n 1.5 | a b | 1\n n/a | é | 2000\n",
           " x  name\ty\n 1.5  \"a b\"  1 \n NaN é 2000\n",
           "\"x\",\"name\",\"y\"\n\"1,5\", \"a b\" ,\"1\"\n\"\",\"é\",\"2 000\"\n",
           "sep=:\nx:name:y\n1.5:a b:1\n:é:2000\n",
           "Sales report\n,,\n\nx,name,y\n$1.50,a b,$1,\n\n,é,\"$2,000\",\n",
       }) {
    SCOPED_TRACE(text);
    const Table table = ReadText(text);
    EXPECT_THAT(table.source().fields, ElementsAre("x", "name", "y"));
    EXPECT_THAT(CellsOf(table, "x"), ElementsAre("1.5", ""));
    EXPECT_THAT(CellsOf(table, "name"), ElementsAre("a b", "é"));
    EXPECT_THAT(CellsOf(table, "y"), ElementsAre("1", "2000"));
  }
}

TEST(Delimited, FollowsQuotesAndCountsTheirLines) {
  const Table table = ReadText("a,b\n\"x,\"\"y\"\"\r\nz\",1\n\n5'11\",2\n");
  EXPECT_THAT(CellsOf(table, "a"), ElementsAre("x,\"y\"\r\nz", "5'11\""));
  EXPECT_THAT(table.Where(1), testing::EndsWith("data, line 5"));
}

TEST(Delimited, TakesQuotesAsTextInAnUnquotedTabFile) {
  const Table table = ReadText("ham\t\"Hi\" she said\nspam\t\"Win\nham\tok\n");
  EXPECT_THAT(CellsOf(table, "2"), ElementsAre("\"Hi\" she said", "\"Win", "ok"));
}

TEST(Delimited, InfersTheHeader) {
  const auto has_header = [](std::string_view text) {
    return ReadText(text).source().habits.has_header;
  };
  EXPECT_TRUE(has_header("a,2020\n1,2\n3,4\n"));
  EXPECT_TRUE(has_header("colour,size\nred,big\nred,small\n"));
  EXPECT_TRUE(has_header("0,1,label\n.5,2,a\n.7,3,b\n.1,4,a\n"));
  EXPECT_TRUE(has_header("0,1,2\n.5,2,0\n.7,3,2\n.1,4,1\n"));
  EXPECT_TRUE(has_header("country,2019,2020,2021\nfr,5,2,0\nde,7,3,2\nit,1,4,1\n"));
  EXPECT_THAT(ReadText("# a b\n" + Repeated("1 2\n", 9)).source().fields, ElementsAre("a", "b"));
  EXPECT_FALSE(has_header("a,1,2,3\nb,4,5,6\nc,7,8,9\nd,1,2,3\n"));
  EXPECT_FALSE(has_header("unknown,1.5,1\n2,2.5,0\n"));
  EXPECT_FALSE(has_header("1,2\n3,4\n"));
  EXPECT_FALSE(has_header("?,2,a\n3,4,b\n"));
  EXPECT_FALSE(has_header("red,big\nred,small\n"));
  EXPECT_FALSE(has_header("0,1,1\n1,0,1\n0,0,0\n1,1,0\n"));
  EXPECT_FALSE(has_header("0,1,7.5\n1,0,2.5\n0,0,3.5\n1,1,4.5\n"));
  EXPECT_THAT(ReadText("1,2\n3,4\n", {.header = true}).source().fields, ElementsAre("1", "2"));
}

TEST(Delimited, NamesEveryColumn) {
  const Table table = ReadText(",a,a\n1,2,3\n");
  EXPECT_THAT(table.source().fields, ElementsAre("1", "a", "a_3"));
  EXPECT_THAT(table.source().notes,
              ElementsAre(HasSubstr("repeats 'a'"), HasSubstr("position: '1'")));
}

TEST(Delimited, KeepsBlankLinesOfASingleColumnAsMissingValues) {
  EXPECT_THAT(CellsOf(ReadText("x\n1\n\n3\n\n"), "x"), ElementsAre("1", "", "3"));
  EXPECT_THAT(CellsOf(ReadText("x\n\n2\n"), "x"), ElementsAre("", "2"));
  EXPECT_THAT(CellsOf(ReadText(",\n1,2\n", {.tidy = false}), "1"), ElementsAre("", "1"));
}

TEST(Delimited, TellsStrayWordsFromCategories) {
  std::string text = "stray,codes,late\n";
  for (int i = 0; i < 3000; ++i) {
    text += fmt::format("{},{},{}\n", i == 5 ? "oops" : std::to_string(i),
                        i % 20 == 0 ? "3+" : std::to_string(i % 3), i < 2000 ? "" : "word");
  }
  const Table table = ReadText(text);
  ASSERT_TRUE(IsNumbers(table, "stray"));
  EXPECT_THAT(std::get<NumberColumn>(table.Find("stray")->cells).strays.words, ElementsAre("oops"));
  EXPECT_FALSE(IsNumbers(table, "codes"));
  EXPECT_FALSE(IsNumbers(table, "late"));
}

TEST(Delimited, GivesAColumnTheSameKindWhereverItsWordsLie) {
  const Table table =
      ReadText("k,other\n" + Repeated("1,0\n2,0\n", 1000) + Repeated("3+,0\n", 500));
  ASSERT_FALSE(IsNumbers(table, "k"));
  const std::vector<std::string> cells = CellsOf(table, "k");
  EXPECT_THAT(std::span(cells).subspan(1998, 3), ElementsAre("1", "2", "3+"));
}

TEST(Delimited, LetsEachColumnShowItsOwnDecimalMark) {
  const Table table = ReadText("picks,v\n\"1,2\",0.512\n\"2,3\",8.954\n\"1,3\",1\n");
  EXPECT_THAT(CellsOf(table, "v"), ElementsAre("0.512", "8.954", "1"));
  EXPECT_THAT(MessageOf([] { return CellsOf(ReadText("a;b\n987;1\n1.234;2\n"), "a"); }),
              HasSubstr("ambiguous"));
}

TEST(Delimited, StopsAtAnAmbiguousNumberUntilToldTheMark) {
  const std::string text = "a;b\n1;1,234\n2;5,678\n";
  const Table table = ReadText(text);
  EXPECT_THAT(MessageOf([&] { return CellsOf(table, "b"); }),
              AllOf(HasSubstr("line 2"), HasSubstr("'b'"), HasSubstr("--decimal")));
  EXPECT_THAT(CellsOf(ReadText(text, {.decimal = DecimalMark::kPoint}), "b"),
              ElementsAre("1234", "5678"));
  EXPECT_THAT(CellsOf(ReadText(text, {.decimal = DecimalMark::kComma}), "b"),
              ElementsAre("1.234", "5.678"));
}

TEST(Delimited, TakesTheUsersSpellingsOfAMissingValue) {
  EXPECT_THAT(
      CellsOf(ReadText("a,b\n-999.0,1\nunknown,1\n4,1\n", {.missing = {"-999", "unknown"}}), "a"),
      ElementsAre("", "", "4"));
}

TEST(Delimited, ConvertsOnlyTheEncodingThatIsNamed) {
  EXPECT_THAT(MessageOf([] { return ReadText("a,b\n1,caf\xe9\n"); }),
              AllOf(HasSubstr("line 2"), HasSubstr("--encoding")));
  EXPECT_THAT(CellsOf(ReadText("a,b\n1,caf\xe9\n", {.encoding = "windows-1252"}), "b"),
              ElementsAre("café"));
  EXPECT_THAT(CellsOf(ReadText("\xff\xfex\0\n\0\x37\0"s, {.encoding = "utf-16"}), "x"),
              ElementsAre("7"));
  EXPECT_THROW(ReadText("a\n", {.encoding = "klingon"}), UsageError);
}

TEST(Delimited, NamesTheLineOfAFault) {
  const std::string many = "a,b\r\n" + Repeated("1,\"x\r\ny\"\r\n", 100'000);
  const std::pair<std::string, std::string> cases[] = {
      {"a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3: this row has 2 fields, but the header has 3"},
      {"a,b\n1,2\n3,4,5\n6,7\n", "line 3: this row has 3 fields"},
      {"a,b\n1,\"open\n2,3\n", "line 2: a quote opens"},
      {"\"a,b\n1,2\n", "line 1: a quote opens"},
      {many + "1\r\n", "line 200002: this row has 1 field"},
      {many + "1,\xff\r\n", "line 200002: this is not UTF-8"},
      {"a,h,y\n0,4,z\n1,\"5,x\n2,6,z\n3,7\",x\n4,5,z\n", "line 3: a quoted field runs on"},
      {"", "is empty"},
      {"a,b\n", "has no rows"},
      {"PK\x03\x04....", "workbook"},
  };
  for (const auto& item : cases) {
    EXPECT_THAT(MessageOf([&] { return ReadText(item.first, {}, {.threads = 3}); }),
                HasSubstr(item.second));
  }
}

TEST(Delimited, ReadsGzipAndNoticesACut) {
  const Folder folder;
  const std::string text = "a,b\n" + Repeated("1,2\n", 1000);
  gzFile file = gzopen((folder.path() / "whole").c_str(), "wb");
  gzputs(file, text.c_str());
  gzclose(file);
  const std::string bytes = ReadFile(folder.path() / "whole");
  EXPECT_EQ(ReadText(bytes).rows(), 1000);
  EXPECT_THAT(MessageOf([&] { return ReadText(bytes.substr(0, bytes.size() - 5)); }),
              HasSubstr("cut short"));
}

// The larger tables cross many blocks, with quotes and line ends falling on their edges.
TEST(Delimited, ReadsBackWhatTheWriterWrote) {
  const std::array<std::string_view, 9> pieces = {"a",    "é", ",", "\"", "\n",
                                                  "\r\n", " ", ";", "=1"};
  for (int trial = 0; trial < Trials(12); ++trial) {
    Random random(trial, Purpose::kSplit);
    std::vector<std::string> words(trial % 4 == 0 ? 40'000 : 1 + random.Below(50), "w");
    std::vector<std::string> numbers;
    CsvWriter csv(/*verbatim=*/true);
    for (std::string& word : words) {
      for (std::size_t n = random.Below(6); n > 0; --n) {
        word.insert(0, pieces.at(random.Below(pieces.size())));
      }
      const double number =
          std::ldexp(random.Uniform() - 0.5, static_cast<int>(random.Below(200)) - 100);
      numbers.push_back(fmt::format("{}", number));
      csv.Text(word);
      csv.Number(number);
      csv.EndRow();
    }
    const Table table = ReadText("word,number\n" + csv.Take(), {}, {.threads = 1 + trial % 3});
    ASSERT_TRUE(CellsOf(table, "word") == words) << trial;
    ASSERT_TRUE(CellsOf(table, "number") == numbers) << trial;
  }
}

TEST(Reader, GivesATableOrAnErrorForAnyBytes) {
  const std::array<std::string, 3> starts = {"a,b;c\n1,\"x\"\"\",2.5\n\n3,y,\r\n",
                                             "+1 1:0.5 3:1 # c\n-1 2:4e1\n",
                                             "\0\0\x08\x02\0\0\0\x02\0\0\0\x02wxyz"s};
  const std::string alphabet = "\",;:\t \r\n#-.e01\xc3\xff\0"s;
  int refused = 0;
  for (int trial = 0; trial < Trials(3000); ++trial) {
    Random random(trial, Purpose::kSplit);
    std::string bytes = starts.at(trial % starts.size());
    for (std::size_t n = 1 + random.Below(4); n > 0; --n) {
      bytes.replace(random.Below(bytes.size()), random.Below(3), random.Below(3),
                    alphabet[random.Below(alphabet.size())]);
    }
    try {
      const Table table = ReadText(bytes, {}, {.threads = 1});
      for (const Column& column : table.columns()) ASSERT_EQ(column.rows(), table.rows());
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), HasSubstr("/data"));
      ++refused;
    }
  }
  EXPECT_THAT(refused, AllOf(testing::Gt(100), testing::Lt(Trials(3000) - 100)));
}

TEST(Numbers, AreReadAsPeopleWriteThem) {
  const std::pair<const char*, double> numbers[] = {
      {"-1.5e3", -1500}, {"+.5", 0.5},     {"1,234.5", 1234.5}, {"1.234,5", 1234.5},
      {"1'234", 1234},   {"-$5", -5},      {"$-5", -5},         {"5 €", 5},
      {"(12)", -12},     {"12.5%", 0.125}, {"−3", -3},          {"0,123", 0.123},
      {"1.234", 1.234},  {"7.5-", -7.5},   {"１２．５", 12.5},  {"R$ 3,50", 3.5},
      {"1.1%", 0.011}};
  for (const auto& [text, value] : numbers) EXPECT_EQ(ParseCell(text, {}).value, value) << text;
  for (const char* word : {"1.2.3", "12,34,5", "2020-01-02", "5:30", "--5", "+-5", "1e999", "inf",
                           "0x1f", "1 2", "5a", "$", "10²"}) {
    EXPECT_EQ(ParseCell(word, {}).kind, ParsedCell::Kind::kWord) << word;
  }
}

TEST(CsvWriter, KeepsTextFromRunningAsAFormula) {
  const auto written = [](bool verbatim) {
    CsvWriter csv(verbatim);
    for (const char* text : {"=1+1", "@x", "-a", "+1", "-", "-2.5", "a=b"}) csv.Text(text);
    csv.EndRow();
    return csv.Take();
  };
  EXPECT_EQ(written(false), "'=1+1,'@x,'-a,+1,-,-2.5,a=b\n");
  EXPECT_EQ(written(true), "=1+1,@x,-a,+1,-,-2.5,a=b\n");
}

}  // namespace
}  // namespace lamella::test
