// A Blueprint from its text and back.

#include "lamella/net/blueprint.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <utility>

#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "net/graph/plans.h"

namespace lamella {
namespace {

using enum LayerKind;

constexpr std::array<std::string_view, 7> kKindNames = {
    "dense", "window", "max_pool", "mean_pool", "columns", "join", "sum"};
constexpr std::string_view kSpaces = " \t\r\n;";
constexpr std::string_view kWordEnds = " \t\r\n;=(),[]#\"";
constexpr std::size_t kMostBytes = std::size_t{32} << 20;

// The keys of a layer's kind, but for the lists of numbers.
std::vector<Option> KeysOf(LayerPlan& plan) {
  constexpr double kMostSide = 1 << 16;
  std::vector<Option> keys;
  const bool pools = plan.kind == kMaxPool || plan.kind == kMeanPool;
  if (plan.HasWeights()) {
    keys = {BindNumber("units", plan.units, Between(1, net::kMaxUnits), ""),
            BindText("tie", "", plan.tie, ""), BindYesOrNo("frozen", plan.frozen, "")};
  }
  if (plan.HasWeights() || plan.kind == kSum) {
    keys.push_back(BindText("activation", "", plan.activation, ""));
  }
  if (plan.kind == kDense) keys.push_back(BindYesOrNo("transposed", plan.transposed, ""));
  if (plan.kind == kWindow || pools) {
    keys.push_back(BindSizes("size", "N or WIDTHxHEIGHT", plan.size, {1, 2}, kMostSide, ""));
  }
  if (plan.kind == kWindow) {
    keys.push_back(BindSizes("stride", "N or WIDTHxHEIGHT", plan.stride, {1, 2}, kMostSide, ""));
    keys.push_back(BindYesOrNo("padded", plan.padded, ""));
  }
  if (plan.kind == kColumns || plan.kind == kJoin) {
    keys.push_back(BindSizes("shape", "LENGTHxCHANNELS or WIDTHxHEIGHTxCHANNELS", plan.shape,
                             {2, 3}, kMostSide, ""));
  }
  return keys;
}

// Reads lines such as: hidden = dense(left, right, units=2, weights=[[1, 1], [1, -1]])
class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {
    if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
  }

  std::vector<LayerPlan> Layers() try {
    std::vector<LayerPlan> layers;
    for (SkipSpaces(); !rest_.empty(); SkipSpaces()) layers.push_back(Layer());
    return layers;
  } catch (const UsageError& error) {
    std::string_view message = error.what();
    if (message.starts_with("--")) message.remove_prefix(2);  // a key is no option
    Fail<UsageError>("line {} of the net: {}", line_, message);
  }

 private:
  LayerPlan Layer() {
    LayerPlan plan{.line = line_};
    plan.name = Word("a layer's name");
    Expect('=');
    const std::string kind = Word("a kind of layer");
    const auto* const known = std::ranges::find(kKindNames, kind);
    if (known == kKindNames.end()) {
      Fail<UsageError>("{} is no kind of layer; there are {}", Quoted(kind),
                       fmt::join(kKindNames, ", "));
    }
    plan.kind = static_cast<LayerKind>(known - kKindNames.begin());
    std::set<std::string> given;
    List('(', ')', [&] {
      std::string word = Word("a name or a key");
      if (!Take('=')) return plan.from.push_back(std::move(word));
      if (!given.insert(word).second) Fail<UsageError>("{} is given twice", word);
      Set(plan, word);
    });
    return plan;
  }

  void Set(LayerPlan& plan, const std::string& key) {
    if (plan.HasWeights() && key == "biases") {
      plan.biases = Numbers();
      return;
    }
    if (plan.HasWeights() && (key == "weights" || key == "mask")) {
      LayerPlan::Rows& rows = key == "mask" ? plan.mask : plan.weights;
      return List('[', ']', [&] { rows.push_back(Numbers()); });
    }
    const std::vector<Option> keys = KeysOf(plan);
    const auto found = std::ranges::find(keys, key, &Option::name);
    if (found != keys.end()) return found->set(Word("a value"));
    std::vector<std::string> names;
    std::ranges::transform(keys, std::back_inserter(names), &Option::name);
    if (plan.HasWeights()) names.insert(names.end(), {"weights", "biases", "mask"});
    Fail<UsageError>("{} has no key {}; it has {}", Name(plan.kind), Quoted(key),
                     fmt::join(names, ", "));
  }

  std::vector<float> Numbers() {
    std::vector<float> numbers;
    List('[', ']', [&] {
      const std::string word = Word("a number");
      const std::optional<double> number = ParseDouble(word);
      if (!number || !(std::abs(*number) <= 1e30)) {
        Fail<UsageError>("expected a number, not {}", Quoted(word));
      }
      numbers.push_back(static_cast<float>(*number));
    });
    return numbers;
  }

  // At least one item, and a comma may follow the last.
  template <class Item>
  void List(char open, char close, const Item& item) {
    Expect(open);
    do {
      item();
      if (!Take(',')) return Expect(close);
    } while (!Take(close));
  }

  // Within quotes, two of them stand for one.
  std::string Word(std::string_view expected) {
    SkipSpaces();
    std::string word;
    if (!rest_.starts_with('"')) {
      word = rest_.substr(0, rest_.find_first_of(kWordEnds));
      if (word.empty()) FailToFind(expected);
      rest_.remove_prefix(word.size());
      return word;
    }
    while (rest_.starts_with('"')) {
      const std::size_t end = rest_.find('"', 1);
      if (end == std::string_view::npos) Fail<UsageError>("a quote is never closed");
      word += rest_.substr(1, end);
      rest_.remove_prefix(end + 1);
    }
    word.pop_back();
    line_ += std::ranges::count(word, '\n');
    return word;
  }

  bool Take(char mark) {
    SkipSpaces();
    const bool found = rest_.starts_with(mark);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  void Expect(char mark) {
    if (!Take(mark)) FailToFind(Quoted({&mark, 1}));
  }

  [[noreturn]] void FailToFind(std::string_view expected) const {
    Fail<UsageError>(
        "expected {} before {}", expected,
        rest_.empty() ? "the end" : Quoted(rest_.substr(0, rest_.find_first_of("\r\n"))));
  }

  void SkipSpaces() {
    for (bool comment = false; !rest_.empty(); rest_.remove_prefix(1)) {
      comment = rest_[0] == '#' || (comment && rest_[0] != '\n');
      if (!comment && kSpaces.find(rest_[0]) == std::string_view::npos) return;
      line_ += rest_[0] == '\n' ? 1 : 0;
    }
  }

  std::string_view rest_;
  std::size_t line_ = 1;
};

std::string AsWord(std::string_view text) {
  if (!text.empty() && text.find_first_of(kWordEnds) == std::string_view::npos) {
    return std::string(text);
  }
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string AsList(const std::vector<float>& numbers) {
  return fmt::format("[{}]", fmt::join(numbers, ", "));
}

// It writes each field that is set, so that Parse refuses one that does not suit the kind.
std::string LineOf(const LayerPlan& plan) {
  std::vector<std::string> items;
  std::ranges::transform(plan.from, std::back_inserter(items), AsWord);
  const auto add = [&](std::string_view key, bool set, const auto& value) {
    if (set) items.push_back(fmt::format("{}={}", key, value));
  };
  const auto add_rows = [&](std::string_view key, const LayerPlan::Rows& rows) {
    std::vector<std::string> lists;
    std::ranges::transform(rows, std::back_inserter(lists), AsList);
    add(key, !rows.empty(), fmt::format("[{}]", fmt::join(lists, ", ")));
  };
  add("units", plan.units != 0, plan.units);
  add("activation", !plan.activation.empty(), AsWord(plan.activation));
  for (const auto& [key, sizes] :
       {std::pair{"size", &plan.size}, {"stride", &plan.stride}, {"shape", &plan.shape}}) {
    add(key, !sizes->empty(), fmt::to_string(fmt::join(*sizes, "x")));
  }
  add("padded", plan.padded, "yes");
  add("tie", !plan.tie.empty(), AsWord(plan.tie));
  add("transposed", plan.transposed, "yes");
  add("frozen", plan.frozen, "yes");
  add_rows("weights", plan.weights);
  add("biases", !plan.biases.empty(), AsList(plan.biases));
  add_rows("mask", plan.mask);
  return fmt::format("{} = {}({})\n", AsWord(plan.name), Name(plan.kind), fmt::join(items, ", "));
}

}  // namespace

std::string_view Name(LayerKind kind) { return kKindNames.at(static_cast<std::size_t>(kind)); }

Blueprint Blueprint::Parse(std::string_view text) {
  if (text.size() > kMostBytes) Fail<UsageError>("a net's text may have {} MB", kMostBytes >> 20);
  if (FindNonText(text) != std::string_view::npos) Fail<UsageError>("the net is not UTF-8 text");
  return {net::CheckedAndSorted(Parser(text).Layers())};
}

std::string Blueprint::TextOf(const std::string& file_or_text) {
  const std::filesystem::path path = file_or_text;
  std::error_code absent;
  if (file_or_text.find('=') != std::string::npos && !std::filesystem::exists(path, absent)) {
    return file_or_text;
  }
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) {
    Fail("cannot read the net in {}", path.string());
  }
  std::string text;
  for (std::array<char, 4096> block{}; file && text.size() <= kMostBytes;) {
    text.append(block.data(), file.read(block.data(), block.size()).gcount());
  }
  try {
    Parse(text);
  } catch (const UsageError& error) {
    Fail<UsageError>("{}: {}", path.string(), error.what());
  }
  return text;
}

std::string Blueprint::Text() const {
  std::string text;
  for (const LayerPlan& plan : layers) text += LineOf(plan);
  return text;
}

}  // namespace lamella
