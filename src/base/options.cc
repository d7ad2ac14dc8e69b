#include "lamella/base/options.h"

#include <fmt/format.h>

#include <cfloat>
#include <charconv>
#include <cmath>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"

namespace lamella {
namespace {

std::string Describe(Range range) {
  if (range.low == -DBL_MAX && !std::isfinite(range.high)) return "finite";
  std::string rule = fmt::format("{} {}", range.excludes_low ? "above" : "at least", range.low);
  if (std::isfinite(range.high)) {
    rule += fmt::format(" and {} {}", range.excludes_high ? "below" : "at most", range.high);
  }
  return rule;
}

bool Holds(Range range, double value) {
  return (range.excludes_low ? value > range.low : value >= range.low) &&
         (range.excludes_high ? value < range.high : value <= range.high);
}

template <class T>
std::optional<T> ParseAll(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

template <class T>
T ParseInRange(std::string_view option, std::string_view text, Range range) {
  const std::optional<T> value = ParseAll<T>(Trim(text));
  if (!value || !Holds(range, static_cast<double>(*value))) {
    FailChoice(
        option, text,
        fmt::format("a {}number that is {}", std::integral<T> ? "whole " : "", Describe(range)));
  }
  return *value;
}

template <class T>
Option BindInRange(const std::string& name, T& field, Range range, std::string_view help) {
  return {
      name,
      std::integral<T> ? "N" : "X",
      std::string(help),
      [name, &field, range](std::string_view text) { field = ParseInRange<T>(name, text, range); },
      [&field] { return fmt::format("{}", field); },
      {std::integral<T> ? ValueKind::kWhole : ValueKind::kReal}};
}

}  // namespace

void Apply(const Settings& settings, std::span<const Option> options, std::string_view owner) {
  for (const auto& [name, value] : settings) {
    const auto option = std::ranges::find(options, name, &Option::name);
    if (option == options.end()) {
      throw UsageError(MakeMessage("{} has no option {}", owner, Quoted(name)), "unknown-option");
    }
    option->set(value);
  }
}

Settings Values(std::span<const Option> options) {
  Settings values;
  for (const Option& option : options) values[option.name] = option.get();
  return values;
}

void Validate(std::span<const Option> options) {
  for (const Option& option : options) option.set(option.get());
}

std::optional<double> ParseDouble(std::string_view text) { return ParseAll<double>(text); }

double ParseReal(std::string_view option, std::string_view text, Range range) {
  return ParseInRange<double>(option, text, range);
}

std::int64_t ParseWhole(std::string_view option, std::string_view text, Range range) {
  return ParseInRange<std::int64_t>(option, text, range);
}

std::vector<std::string> SplitList(std::string_view text) {
  if (text.empty()) return {};
  std::vector<std::string> items(1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    if (rest.starts_with("\\,") || rest.starts_with("\\\\")) {
      items.back() += text[++i];
    } else if (text[i] == ',') {
      items.emplace_back();
    } else {
      items.back() += text[i];
    }
  }
  return items;
}

std::string JoinList(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) {
    if (&item != items.data()) text += ',';
    for (const char c : item) {
      if (c == ',' || c == '\\') text += '\\';
      text += c;
    }
  }
  return text;
}

Option BindFlag(const std::string& name, bool& field, std::string help) {
  Option option = BindChoice(name, field, {{"true", true}, {"false", false}}, std::move(help));
  option.placeholder.clear();
  option.type.kind = ValueKind::kFlag;
  return option;
}

Option BindYesOrNo(const std::string& name, bool& field, std::string help) {
  return BindChoice(name, field, {{"yes", true}, {"no", false}}, std::move(help));
}

Option BindYesOrNo(const std::string& name, std::optional<bool>& field, std::string help) {
  return BindChoice(name, field, {{"auto", std::nullopt}, {"yes", true}, {"no", false}},
                    std::move(help));
}

Option BindText(std::string name, std::string placeholder, std::string& field, std::string help,
                ValueKind kind) {
  return {std::move(name),
          std::move(placeholder),
          std::move(help),
          [&field](std::string_view text) { field = text; },
          [&field] { return field; },
          {kind}};
}

Option BindList(std::string name, std::string placeholder, std::vector<std::string>& field,
                std::string help, ValueKind kind) {
  return {std::move(name),
          std::move(placeholder),
          std::move(help),
          [&field](std::string_view text) { field = SplitList(text); },
          [&field] { return JoinList(field); },
          {kind}};
}

Option BindFile(std::string name, std::string& field, std::string help) {
  return BindText(std::move(name), "FILE", field, std::move(help), ValueKind::kFile);
}

Option BindColumn(std::string name, std::string& field, std::string help) {
  return BindText(std::move(name), "COLUMN", field, std::move(help), ValueKind::kColumn);
}

Option BindColumns(std::string name, std::vector<std::string>& field, std::string help) {
  return BindList(std::move(name), "COLUMN,...", field, std::move(help), ValueKind::kColumnList);
}

Option BindNumber(const std::string& name, double& field, Range range, std::string_view help) {
  return BindInRange(name, field, range, help);
}

Option BindNumber(const std::string& name, std::int64_t& field, Range range,
                  std::string_view help) {
  return BindInRange(name, field, range, help);
}

Option BindNumbers(const std::string& name, std::string placeholder, std::vector<double>& field,
                   Range range, std::string help) {
  const auto set = [name, &field, range](std::string_view text) {
    field.clear();
    for (const std::string& item : SplitList(text)) field.push_back(ParseReal(name, item, range));
  };
  const auto get = [&field] { return fmt::to_string(fmt::join(field, ",")); };
  return {name, std::move(placeholder), std::move(help), set, get, {ValueKind::kRealList}};
}

Option BindSizes(const std::string& name, const std::string& placeholder,
                 std::vector<std::size_t>& field, std::pair<std::size_t, std::size_t> count,
                 double most, std::string help) {
  const auto set = [=, &field](std::string_view text) {
    field.clear();
    if (text == "auto") return;
    for (std::size_t start = 0, end = 0; end < text.size(); start = end + 1) {
      end = text.find('x', start);
      field.push_back(ParseWhole(name, text.substr(start, end - start), Between(1, most)));
    }
    if (field.size() < count.first || field.size() > count.second) {
      FailChoice(name, text, placeholder);
    }
  };
  return {name,
          placeholder,
          std::move(help),
          set,
          [&field] { return field.empty() ? "auto" : fmt::to_string(fmt::join(field, "x")); },
          {ValueKind::kSize}};
}

void FailChoice(std::string_view option, std::string_view text, std::string_view choices) {
  throw UsageError(MakeMessage("--{} takes {}, not {}", option, choices, Quoted(text)),
                   "bad-option-value");
}

}  // namespace lamella
