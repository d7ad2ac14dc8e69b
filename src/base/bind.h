#pragma once

// Functions that bind an Option to a field, one for each kind of value. Each supplies the parser,
// the range check, the placeholder for the help and the ValueType. The field must outlive the
// Option. A help text names other options as the command line does, such as "--hidden".

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lamella/base/options.h"

namespace lamella {

// The numbers that an option accepts.
struct Range {
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
  bool excludes_low = false;
  bool excludes_high = true;
};
constexpr Range AtLeast(double low) { return {.low = low}; }
constexpr Range Above(double low) { return {.low = low, .excludes_low = true}; }
constexpr Range Between(double low, double high) {
  return {.low = low, .high = high, .excludes_high = false};
}
inline constexpr Range kFraction = {.low = 0, .high = 1};

// Parses the whole of `text` as a number, whatever the locale.
std::optional<double> ParseDouble(std::string_view text);

// These parse an option's value, or throw a UsageError that names the option and its range.
double ParseReal(std::string_view option, std::string_view text, Range range);
std::int64_t ParseWhole(std::string_view option, std::string_view text, Range range);

// Lists are separated by commas; "\," is a comma within an item, and "\\" a backslash.
std::vector<std::string> SplitList(std::string_view text);
std::string JoinList(const std::vector<std::string>& items);

Option BindFlag(const std::string& name, bool& field, std::string help);
Option BindYesOrNo(const std::string& name, bool& field, std::string help);
Option BindYesOrNo(const std::string& name, std::optional<bool>& field, std::string help);
Option BindText(std::string name, std::string placeholder, std::string& field, std::string help,
                ValueKind kind = ValueKind::kText);
Option BindList(std::string name, std::string placeholder, std::vector<std::string>& field,
                std::string help, ValueKind kind = ValueKind::kTextList);
Option BindFile(std::string name, std::string& field, std::string help);
Option BindColumn(std::string name, std::string& field, std::string help);
Option BindColumns(std::string name, std::vector<std::string>& field, std::string help);
Option BindNumber(const std::string& name, double& field, Range range, std::string_view help);
Option BindNumber(const std::string& name, std::int64_t& field, Range range, std::string_view help);

// Binds a list of real numbers.
Option BindNumbers(const std::string& name, std::string placeholder, std::vector<double>& field,
                   Range range, std::string help);

// Binds a size such as 28x28: from count.first to count.second whole numbers, each at most `most`.
// An empty field is spelled "auto".
Option BindSizes(const std::string& name, const std::string& placeholder,
                 std::vector<std::size_t>& field, std::pair<std::size_t, std::size_t> count,
                 double most, std::string help);

// An empty optional is spelled "auto": the value then follows from the data.
template <class T>
Option BindNumber(const std::string& name, std::optional<T>& field, Range range,
                  std::string_view help) {
  T unused{};
  Option option = BindNumber(name, unused, range, help);
  option.set = [name, &field, range](std::string_view text) {
    field.reset();
    if (text != "auto") BindNumber(name, field.emplace(), range, "").set(text);
  };
  option.get = [name, &field, range] {
    T value = field.value_or(T{});
    return field ? BindNumber(name, value, range, "").get() : "auto";
  };
  return option;
}

// Binds a batch size, which is a count or "full". The field then holds kFullBatch.
inline constexpr std::int64_t kFullBatch = 0;
template <class T>
Option BindBatch(T& batch, std::string help, const std::string& name = "batch") {
  const Option number = BindNumber(name, batch, AtLeast(1), "");
  const auto set = [&batch, number](std::string_view text) {
    batch = kFullBatch;
    if (text != "full") number.set(text);
  };
  return {name,
          "N|full",
          std::move(help),
          set,
          [&batch, number] { return batch == kFullBatch ? "full" : number.get(); },
          {ValueKind::kWhole, {"full"}}};
}

[[noreturn]] void FailChoice(std::string_view option, std::string_view text,
                             std::string_view choices);

// Binds a field whose value is chosen by a word.
template <class T>
Option BindChoice(const std::string& name, T& field,
                  const std::vector<std::pair<std::string_view, std::type_identity_t<T>>>& choices,
                  std::string help) {
  std::string words;
  ValueType type{ValueKind::kWord};
  for (const auto& [word, value] : choices) {
    words.append(words.empty() ? "" : "|").append(word);
    type.words.emplace_back(word);
  }
  const auto set = [name, &field, choices, words](std::string_view text) {
    const auto found = std::ranges::find(choices, text, [](const auto& c) { return c.first; });
    if (found == choices.end()) FailChoice(name, text, words);
    field = found->second;
  };
  const auto get = [&field, choices] {
    const auto found = std::ranges::find(choices, field, [](const auto& c) { return c.second; });
    return found == choices.end() ? std::string() : std::string(found->first);
  };
  return {name, words, std::move(help), set, get, type};
}

// Checks fields that a C++ caller set directly by the same rules as text from a command line.
void Validate(std::span<const Option> options);

}  // namespace lamella
