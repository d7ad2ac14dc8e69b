#pragma once

// Options are declared once and used by every front end. A struct of options lists its fields in a
// method Declare(), which returns an Option for each. The command line, Python's parameters, the
// reference page and the model file all work from that list.

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lamella {

// Option values by name, spelled as on the command line: {{"hidden", "64,64"}, {"epochs", "20"}}.
using Settings = std::map<std::string, std::string, std::less<>>;

// What the text of an option's value stands for. Items of a list or a pair are separated by commas.
enum class ValueKind {
  kText,
  kTextList,
  kFlag,  // "true" or "false"; the command line gives no value
  kWord,  // only one of ValueType::words
  kWhole,
  kWholePair,
  kWholeList,
  kReal,
  kRealList,
  kSize,  // one or more whole numbers joined by "x", such as 28x28
  kColumn,
  kColumnList,
  kFile,
  kNet,  // a net's layers as text (a Blueprint), or a file of that text
};

// The type of an option's value, from which a front end with typed values derives its own type.
struct ValueType {
  ValueKind kind = ValueKind::kText;
  std::vector<std::string> words;  // the choices, or words accepted beside numbers, such as "full"
};

// One option, bound to the field that holds its value.
struct Option {
  std::string name;
  std::string placeholder;  // how help shows the value, such as "N|full"; empty for a flag
  std::string help;
  std::function<void(std::string_view)> set;  // parses and stores a value, or throws UsageError
  std::function<std::string()> get;           // returns the value in the form that `set` takes
  ValueType type;
};

// Sets options by name. Throws UsageError for a bad value, or for a name that is not among
// `options`. The message then names `owner`, such as a learner.
void Apply(const Settings& settings, std::span<const Option> options, std::string_view owner);

// Returns the current value of every option, in the form that Apply takes.
Settings Values(std::span<const Option> options);

}  // namespace lamella
