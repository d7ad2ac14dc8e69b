// An untidy file gives the same model as a clean one, or else a message that names the cause.

#include <fmt/core.h>

#include <chrono>

#include "base/random.h"
#include "data/parse/dates.h"
#include "features/categories/spellings.h"
#include "pipeline/model/registry.h"
#include "support/support.h"

namespace lamella::test {
namespace {

// One way to save a table.
struct Style {
  std::string delimiter = ",";
  std::string line_end = "\n";
  std::string opening;
  std::string gap;
  bool decimal_comma = false;
  bool money = false;
  bool quoted = false;
  bool cluttered = false;  // with units, a second header, empty rows and totals
  std::size_t dates = 0;
  std::size_t truths = 0;

  static Style AtRandom(Random& random) {
    const auto one_of = [&](const std::vector<std::string>& some) {
      return some[random.Below(some.size())];
    };
    const auto flip = [&] { return random.Below(2) == 1; };
    return {one_of({",", ";", "\t", " | ", ", "}),
            one_of({"\n", "\r\n", "\r"}),
            one_of({"", "\xEF\xBB\xBF", "Sales report\n\n"}),
            one_of({"", "NA", "null", "#N/A", "?"}),
            flip(),
            flip(),
            flip(),
            flip(),
            random.Below(7),
            random.Below(4)};
  }

  [[nodiscard]] std::string Row(const std::vector<std::string>& cells) const {
    std::string row;
    for (const std::string& cell : cells) {
      const bool quote =
          quoted || cell.find(delimiter[0] == ' ' ? '|' : delimiter[0]) != std::string::npos;
      row += (&cell == cells.data() ? "" : delimiter) + (quote ? '"' + cell + '"' : cell);
    }
    return row + line_end;
  }

  [[nodiscard]] std::string Price(std::size_t cents) const {
    const std::size_t whole = cents / 100;
    const std::string grouped =
        money && whole >= 1000
            ? fmt::format("{}{}{:03}", whole / 1000, decimal_comma ? '.' : ',', whole % 1000)
            : std::to_string(whole);
    return fmt::format("{}{}{}{:02}", money ? "$" : "", grouped, decimal_comma ? ',' : '.',
                       cents % 100);
  }

  [[nodiscard]] std::string Date(std::chrono::year_month_day date) const {
    constexpr std::array kForms = {
        "{0}-{1:02}-{2:02}", "{2:02}/{1:02}/{0}",           "{1}/{2}/{0}",    "{2:02}.{1:02}.{0}",
        "{3} {2}, {0}",      "{0}-{1:02}-{2:02}T00:00:00Z", "{0}{1:02}{2:02}"};
    const auto month = static_cast<std::size_t>(static_cast<unsigned>(date.month()));
    return fmt::format(
        fmt::runtime(kForms.at(dates)), static_cast<int>(date.year()), month,
        static_cast<unsigned>(date.day()),
        std::string_view("JanFebMarAprMayJunJulAugSepOctNovDec").substr(3 * (month - 1), 3));
  }

  [[nodiscard]] std::string Truth(bool truth) const {
    constexpr std::array kWords = {"false", "true", "FALSE", "TRUE", "No", "Yes", "N", "Y"};
    return kWords.at(2 * truths + (truth ? 1 : 0));
  }
};

std::string Sales(const Style& style, std::size_t rows = 120) {
  using std::chrono::sys_days;
  Random random(0, Purpose::kSplit);
  const std::string header = style.Row({"town", "day", "price", "member", "sold"});
  std::string text =
      style.opening + header + (style.cluttered ? style.Row({"", "", "USD", "", ""}) : "");
  for (std::size_t row = 0; row < rows; ++row) {
    const sys_days date =
        sys_days(std::chrono::year(2022) / 1 / 1) + std::chrono::days(random.Below(900));
    const std::string town = std::array{"Zürich", "東京", "San José"}.at(random.Below(3));
    const std::size_t cents = random.Below(300'000);
    const bool member = random.Below(2) == 1;
    const bool sold = std::chrono::weekday(date).iso_encoding() >= 6;
    text += style.Row({town, style.Date(date), row % 9 == 4 ? style.gap : style.Price(cents),
                       style.Truth(member), sold ? "weekend" : "weekday"});
    if (style.cluttered && row == 50) text += header + style.line_end;
  }
  if (!style.cluttered) return text;
  return text + style.Row({"Total", "", style.Price(18'000'000), "", ""}) +
         style.Row({"Source: us", "", "", "", ""}) + style.delimiter + style.delimiter +
         style.delimiter + style.delimiter + style.line_end;
}

class Untidy : public testing::Test {
 protected:
  Trained Fit(std::string_view text,
              const TrainOptions& options = {.targets = {"sold"}, .learner = "logistic"}) const {
    return Train(folder_.Write("train", text), options, {.threads = 1});
  }

  std::string Predict(const Model& model, std::string_view text,
                      const PredictOptions& options = {}) const {
    OutputFile output(folder_.path() / "out");
    model.Predict(folder_.Write("new", text), output, options, {.threads = 1});
    output.Commit(OutputFile::Flush::kLater);
    return ReadFile(folder_.path() / "out");
  }

 private:
  Folder folder_;
};

TEST_F(Untidy, GivesTheSamePredictionsForAnyStyleOfEitherFile) {
  const std::string clean = Predict(Fit(Sales({})).model, Sales({}));
  for (int trial = 0; trial < Trials(60); ++trial) {
    Random random(trial, Purpose::kShuffle);
    const std::string training = Sales(Style::AtRandom(random));
    Style style = Style::AtRandom(random);
    style.cluttered = false;  // predict would give the totals a prediction too
    const std::string other = Sales(style);
    SCOPED_TRACE(training.substr(0, 200) + "\n" + other.substr(0, 200));
    ASSERT_EQ(Predict(Model::FromBytes(Fit(training).model.ToBytes()), other), clean);
  }
}

TEST_F(Untidy, LetsEveryLearnerFindTheWeekendInADate) {
  for (const std::string& learner : LearnerNames()) {
    TrainOptions options{.targets = {"sold"}, .learner = learner};
    if (HasOption(learner, {}, "hidden")) options.settings = {{"hidden", "16"}, {"epochs", "80"}};
    if (learner == "mlp") options.settings = {{"members", "2"}, {"hidden", "16"}, {"epochs", "40"}};
    const Model model = Model::FromBytes(Fit(Sales({}, 300), options).model.ToBytes());
    EXPECT_EQ(model.info().columns[1].kind, ColumnKind::kDate);
    EXPECT_GT(ClassesOf(model.Evaluate(ReadText(Sales({.dates = 4}, 900)))).accuracy, 0.97)
        << learner;
  }
}

TEST_F(Untidy, StopsAtAnAmbiguousDateUntilToldTheOrder) {
  const std::string text = "day,sold\n01/02/2024,a\n03/02/2024,b\n";
  EXPECT_THAT(MessageOf([&] { return Fit(text); }),
              AllOf(HasSubstr("line 2"), HasSubstr("'day'"), HasSubstr("--date-order")));
  const auto fit = [&](DateOrder order) {
    return Fit(text, {.targets = {"sold"}, .learner = "logistic", .read = {.date_order = order}})
        .model;
  };
  EXPECT_EQ(fit(DateOrder::kMonthFirst).info().columns[0].detail, "2024-01-02 to 2024-03-02");
  const Model model = Model::FromBytes(fit(DateOrder::kDayFirst).ToBytes());
  EXPECT_EQ(Predict(model, "day\n02/03/2024\n"), Predict(model, "day\n2024-03-02\n"));
  EXPECT_EQ(Predict(model, "day\n02/03/2024\n2/13/2024\n"),
            Predict(model, "day\n2024-02-03\n2024-02-13\n"));

  std::string late = "day\n";
  for (int i = 0; i < 2000; ++i) late += "02/03/2024\n";
  EXPECT_THAT(MessageOf([&] { return Predict(model, late + "02/13/2024\n"); }),
              AllOf(HasSubstr("line 2002"), HasSubstr("another order")));
  EXPECT_THAT(MessageOf([&] { return Predict(model, "day\n45000\n"); }), HasSubstr("the number"));
  const Model of_iso = Fit("day,sold\n2024-01-01,a\n2024-01-02,b\n").model;
  EXPECT_THAT(MessageOf([&] { return Predict(of_iso, "day\n02/03/2024\n"); }),
              HasSubstr("ambiguous"));
}

TEST_F(Untidy, TakesWordsForZeroAndOneOnlyWhereTrainingHadNothingElse) {
  const Model model = Model::FromBytes(Fit("flag,n,sold\n0,1,a\n1,5,b\n").model.ToBytes());
  EXPECT_EQ(Predict(model, "flag,n\nTRUE,yes\nno,2\n"), Predict(model, "flag,n\n1,\n0,2\n"));
  const Model words = Fit("flag,sold\nyes,true\nno,false\n").model;
  EXPECT_EQ(ClassesOf(words.Evaluate(ReadText("flag,sold\n1,Y\n0,N\n"))).accuracy, 1);
}

TEST_F(Untidy, KeepsPredictionsInLineAcrossAnEmptyRowButDoesNotLearnFromIt) {
  const Trained trained = Fit("a,b,sold\n1,2,x\n,,\n3,1,y\n,,\n");
  EXPECT_EQ(trained.rows, 2);
  EXPECT_THAT(trained.notes, Contains(HasSubstr("2 empty rows")));
  EXPECT_EQ(Predict(trained.model, "a,b\n1,2\n,\n3,1\n,\n"),
            Predict(trained.model, "a,b\n1,2\nNA,NA\n3,1\nNA,NA\n"));
}

TEST_F(Untidy, LearnsFromThePositionsOfASequence) {
  const auto strands = [](int seed) {
    Random random(seed, Purpose::kSplit);
    std::string text = "id,strand,sold\n";
    for (int row = 0; row < 200; ++row) {
      std::string strand(20, ' ');
      for (char& base : strand) {
        base = std::string_view(seed == 0 ? "acgt" : "ACGT")[random.Below(4)];
      }
      text += fmt::format("{:016x},{},{}\n", random.Bits(), strand,
                          strand[6] == 'g' || strand[6] == 'G');
    }
    return text;
  };
  const Model model = Model::FromBytes(Fit(strands(0)).model.ToBytes());
  EXPECT_EQ(model.info().columns[0].kind, ColumnKind::kId);
  EXPECT_EQ(model.info().columns[1].detail, "20 of ACGT");
  EXPECT_EQ(ClassesOf(model.Evaluate(ReadText(strands(1)))).accuracy, 1);
  EXPECT_THAT(model.Predict(ReadText("strand\nacgt\n")).notes, ElementsAre(HasSubstr("a length")));
}

TEST_F(Untidy, FindsTheHeaderBelowAnyTitleAndBesideEmptyColumns) {
  const std::string expected = Predict(Fit("x,sold\n1,a\n2,b\n").model, "x\n1\n2\n");
  for (const char* text :
       {"x,sold,,,,\n1,a,,,,\n2,b,,,,\n", "Sales,\nx,sold\n1,a\n2,b\n",
        ",Sales,\n,,\n,x,sold\n,1,a\n,2,b\n", "Sales,,\nYear,2024,\nx,k,sold\n1,0,a\n2,0,b\n"}) {
    EXPECT_EQ(Predict(Fit(text).model, text), expected) << text;
  }
  EXPECT_EQ(Predict(Fit("x,sold\n1,a\n2,b\n").model, "Title\nx\n1\n2\n"), expected);
}

TEST_F(Untidy, NeverGuessesAnOrderAgainstTheEvidence) {
  const Model model = Fit("day,sold\n13/01/2024,a\n14/02/2024,b\n").model;
  EXPECT_THAT(MessageOf([&] { return Predict(model, "day,other\n03/04/2024,12/25/2024\n"); }),
              HasSubstr("ambiguous"));
  for (const char* text : {"day,sold\n23/01/01,a\n23/01/12,b\n23/02/28,a\n",
                           "day,sold\n23-Jan-01,a\n23-Jan-12,b\n23-Feb-28,a\n"}) {
    EXPECT_THAT(MessageOf([&] { return Fit(text); }), HasSubstr("ambiguous"));
    const TrainOptions options{
        .targets = {"sold"}, .learner = "lms", .read = {.date_order = DateOrder::kYearFirst}};
    EXPECT_EQ(Fit(text, options).model.info().columns[0].detail, "2023-01-01 to 2023-02-28");
  }
}

TEST_F(Untidy, NeverChangesTheKindOfAColumnInSilence) {
  const Trained errors = Fit("x,flag,sold\n1,0,a\n#DIV/0!,1,b\n#REF!,TRUE,a\n-inf,0,b\n2,1,a\n");
  EXPECT_EQ(errors.model.info().columns[0].kind, ColumnKind::kNumber);
  EXPECT_THAT(errors.notes, Contains(HasSubstr("3 cells with no finite number")));
  EXPECT_EQ(errors.model.info().columns[1].detail, "2 levels");
  std::string text = "x,sold\nNorth total,0\n";
  for (int i = 0; i < 90; ++i) {
    text += fmt::format("{}{},{}\n", i % 5 == 0 ? ">" : "", i % 15, i % 2);
  }
  EXPECT_THAT(Fit(text).notes,
              AllOf(Contains(HasSubstr("--numbers")), Contains(HasSubstr("sums of others"))));
}

TEST(Rows, AreKeptIfTheyMayBeData) {
  const std::string start = "brand,litres\nEsso,1\nShell,2\nBP,4\n";
  EXPECT_EQ(ReadText(start + "Total,7\n").rows(), 3);
  EXPECT_EQ(ReadText(start + "Total,7\n", {.tidy = false}).rows(), 4);
  EXPECT_EQ(ReadText(start + "Total,7\nAverage,2.3\n,\nAs of May,\n").rows(), 3);
  EXPECT_EQ(ReadText(start + "sum,3\n").rows(), 4);
  EXPECT_EQ(ReadText("brand,litres\n,unknown\nEsso,1\nShell,2\nBP,4\n").rows(), 4);
  EXPECT_EQ(ReadText(start + "Total,3\nTotal,7\n").rows(), 5);
  EXPECT_EQ(ReadText("brand,litres\nEsso,unknown\nEsso,1\nShell,2\nBP,4\n").rows(), 4);
  EXPECT_EQ(ReadText("brand,litres\nAral,unknown\nEsso,1\nShell,2\nBP,4\n").rows(), 4);
}

TEST(Dates, AreReadAsPeopleWriteThem) {
  constexpr double kMidnight = 1'706'659'200;
  const std::pair<const char*, double> moments[] = {
      {"2024-01-31", 0},
      {"2024/1/31", 0},
      {"31.01.24", 0},
      {"31-Jan-24", 0},
      {"31JAN2024", 0},
      {"January 31st, 2024", 0},
      {"2024年1月31日", 0},
      {"2024-01", -30 * 86'400},
      {"2024-01-31T10:30:15.25", 37'815.25},
      {"2024-01-31 12:30:00+02:00", 37'800},
      {"31/1/2024 12:05 AM", 300},
      {"Wed, 31 Jan 2024 05:30 -0500", 37'800},
      {"Wed Jan 31 22:00:00 UTC 2024", 79'200},
      {"20240131T010000Z", 3600},
      {"31/Jan/2024:01:00:00 +0000", 3600},
      {"2024-01-31 5 PM EST", 79'200},
      {"2024-01-31T01", 3600},
      {"2024-01-31 01", 3600},
      {"20240131T0130Z", 5400},
      {"2024-01-31T013005.5+01", 1805.5},
      {"2024-W05-3", 0},
      {"2024W053T01:00", 3600},
      {"2024-W05", -2 * 86'400},
      {"2020-W53-5", -1125 * 86'400},
      {"2024-01-31T02:00:00+01:00[Europe/Paris]", 3600},
      {"2024-01-31T01:00Z[UTC]", 3600},
      {"2024-01-31 01:00:00 -0500 EST", 21'600},
      {"2024-01-31 06:30:00 +0530 IST", 3600},
      {"Wed Jan 31 2024 02:00:00 GMT+0100 (Central European Time)", 3600},
      {"2024-01-31 02:00 BST", 3600},
      {"2024-01-31 10:30 ACST", 3600},
      {"2024-01-31T08:00-09:00", 61'200},
      {"08:00:00-05:00", 46'800 - kMidnight},
      {"1:00 pm", 46'800 - kMidnight}};
  for (const auto& [text, seconds] : moments) {
    EXPECT_EQ(ParseTimestamp(text, DateOrder::kDayFirst).value_or(Timestamp{}).seconds,
              kMidnight + seconds)
        << text;
  }
  for (const char* text : {"",         "May",         "2024",          "2024.5",
                           "1.2.10",   "2023-02-29",  "2019-20",       "1,2,2024",
                           "10:75",    "4000-1",      "1/1000",        "2:1",
                           "10.0.0.1", "555-12-1234", "Mayor 3 2024",  "08:00-09:00",
                           "9:30-11",  "9am-10:30",   "9am-5pm",       "2024-W53-1",
                           "2024-W00", "2024-W01-8",  "2024-01-31T25", "2024-01-31-01"}) {
    EXPECT_FALSE(OrderVote().Add(text)) << text;
  }
}

std::vector<std::string> LevelsOf(const std::vector<std::string>& spellings) {
  Dictionary dictionary;
  std::vector<double> weights;
  weights.reserve(spellings.size());
  for (const std::string& spelling : spellings) weights.push_back(100 - dictionary.Add(spelling));
  std::vector<std::string> names;
  for (const Category& level : MergeSpellings(dictionary, weights)) names.push_back(level.name);
  return names;
}

TEST(Spellings, AreOneCategoryUnlessTheDifferenceMayMeanSomething) {
  EXPECT_THAT(LevelsOf({"New York", "NEW YORK", "new\u00a0york", "New York.", "Ｎew York"}),
              ElementsAre("New York"));
  EXPECT_THAT(LevelsOf({"True", "TRUE", "yes", "0", "no", "NA"}), ElementsAre("True", "0", "NA"));
  for (const std::vector<std::string>& apart :
       std::vector<std::vector<std::string>>{{"AA", "Aa", "aa"},
                                             {"AABB", "AaBb", "aabb"},
                                             {"mW", "MW"},
                                             {"N", "F"},
                                             {"Y", "N", "F"},
                                             {"1.1", "1.10"},
                                             {"yes", "true", "maybe"}}) {
    EXPECT_EQ(LevelsOf(apart), apart);
  }
}

TEST(Foreign, FilesAreNamedWithARemedy) {
  const std::pair<std::string, const char*> files[] = {
      {"PK\x03\x04", "workbook"},
      {"PAR1\x15\x04", "Parquet"},
      {"\x89HDF\r\n", "HDF5"},
      {"BZh61AY&SY", "unpack"},
      {"[\n  {\n    \"a\": 1}]", "JSON"},
      {"{\"a\":1,\"b\":2}\n{\"a\":3,\"b\":4}\n", "JSON"},
      {"% iris\n\n@RELATION iris\n", "ARFF"},
      {"<!DOCTYPE html>\n", "web page"},
      {"svm_type c_svc\n", "svm-predict"},
      {Train(Toy(9), ForToy("label", "svm")).model.ToBytes(), "give the model first"}};
  for (const auto& file : files) {
    EXPECT_THAT(MessageOf([&] { return ReadText(file.first); }), HasSubstr(file.second));
  }
  EXPECT_EQ(ReadText("[[a]],b\n1,2\n", {.format = Format::kTable}).rows(), 1);
}

}  // namespace
}  // namespace lamella::test
