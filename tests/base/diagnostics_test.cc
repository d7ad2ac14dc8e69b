#include "base/diagnostics.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "base/fail.h"

namespace lamella {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Also checks that each mention points at its own text.
std::vector<std::string> MentionedOptions(const Message& message) {
  std::vector<std::string> options;
  for (const auto& [offset, option] : message.mentions()) {
    EXPECT_EQ(message.text().substr(offset, 2 + option.size()), "--" + option);
    options.push_back(option);
  }
  return options;
}

TEST(Message, FindsTheOptionsInItsFormatString) {
  const Message message = MakeMessage("{:>8}: lower --learning-rate, or (--{} 2)", 1.5, "beta1");
  EXPECT_EQ(message.text(), "     1.5: lower --learning-rate, or (--beta1 2)");
  EXPECT_THAT(MentionedOptions(message), ElementsAre("learning-rate", "beta1"));
  EXPECT_THAT(MentionedOptions("a--b, -- c, ---d and --"), IsEmpty());
}

TEST(Message, NeverTakesDataForAnOption) {
  const std::string column = "--time";
  const Message message =
      MakeMessage("{} in {} +-x; give --ignore", column, std::string_view(column));
  EXPECT_THAT(MentionedOptions(message), ElementsAre("ignore"));
  EXPECT_THAT(MentionedOptions(column), IsEmpty());
  EXPECT_THAT(MentionedOptions(MakeMessage("{}", std::runtime_error(column))), IsEmpty());
}

TEST(Message, KeepsTheOptionsOfItsParts) {
  const Message remedy = MakeMessage("give --group {}", std::string("--id"));
  const char* more = " or --seed";
  EXPECT_THAT(MentionedOptions(MakeMessage("é {}{}", remedy, more)), ElementsAre("group", "seed"));
  EXPECT_THAT(MentionedOptions("--split: " + remedy + std::string(" --no")),
              ElementsAre("split", "group"));
}

TEST(Diagnostic, OfAnErrorSurvivesBeingWrapped) {
  try {
    try {
      RefuseIf(true, "--nesterov is for --optimizer sgd");
    } catch (const UsageError& error) {
      EXPECT_EQ(error.diagnostic().code, "usage");
      Fail("{}: {}", std::string("--file"), error);
    }
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "--file: --nesterov is for --optimizer sgd");
    EXPECT_EQ(error.diagnostic().severity, Severity::kError);
    EXPECT_EQ(error.diagnostic().option(), "nesterov");
  }
}

TEST(Diagnostic, FillsTheNotesAndDoubtsOfAResult) {
  struct {
    std::vector<std::string> notes;
    std::vector<std::string> doubts;
    Diagnostics diagnostics;
  } result;
  const Diagnostics both = {Note("first", "read {} rows", 2), Warning("second", "give --skip")};
  AddDiagnostics(result, both);
  EXPECT_THAT(result.notes, ElementsAre("read 2 rows", "give --skip"));
  EXPECT_THAT(result.doubts, ElementsAre("give --skip"));
  EXPECT_EQ(result.diagnostics[0].option(), "");
  EXPECT_EQ(TakeDiagnostics(result), both);
  EXPECT_THAT(result.notes, IsEmpty());
  EXPECT_THAT(result.doubts, IsEmpty());
}

}  // namespace
}  // namespace lamella
