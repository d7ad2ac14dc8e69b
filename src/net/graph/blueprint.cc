// The parser and the writer of the blueprint language.

#include "lamella/net/blueprint.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>
#include <utility>

#include "base/append.h"
#include "base/bind.h"
#include "base/fail.h"
#include "base/strings.h"
#include "net/graph/blueprint_checks.h"
#include "net/layers/registry.h"

namespace lamella {
namespace {

constexpr std::string_view kSpaces = " \t\r\n;";
constexpr std::string_view kWordEnds = " \t\r\n;=(),[]#\"";
constexpr std::size_t kMaxBytes = std::size_t{32} << 20;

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
    if (message.starts_with("--")) message.remove_prefix(2);  // keys have no dashes
    Fail<UsageError>("line {} of the net: {}", line_, message);
  }

 private:
  LayerPlan Layer() {
    LayerPlan plan{.line = line_};
    plan.name = Word("a layer's name");
    Expect('=');
    const std::string kind = Word("a kind of layer");
    const auto type = std::ranges::find(net::LayerTypes(), kind, &net::LayerType::keyword);
    if (type == net::LayerTypes().end()) {
      Fail<UsageError>("{} is not a kind of layer; the kinds are {}", Quoted(kind),
                       fmt::join(Mapped(net::LayerTypes(), &net::LayerType::keyword), ", "));
    }
    plan.kind = type->kind;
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
    std::vector<std::string_view> names = net::TypeOf(plan.kind).keys;
    for (const Option& option : net::BindKeys(plan)) {
      if (option.name == key && std::ranges::count(names, key) > 0) {
        return option.set(Word("a value"));
      }
    }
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

  // Reads a list of at least one item. A trailing comma is allowed.
  template <class Item>
  void List(char open, char close, const Item& item) {
    Expect(open);
    do {
      item();
      if (!Take(',')) return Expect(close);
    } while (!Take(close));
  }

  // Reads a bare or a quoted word. Within quotes, a doubled quote stands for one.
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

// Quotes the text if the parser would not read it as one bare word.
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

// Writes every field that is set, so that Parse refuses one that does not suit the kind of layer.
std::string LineOf(LayerPlan plan) {
  std::vector<std::string> items = Mapped(plan.from, AsWord);
  LayerPlan unset;
  const std::vector<Option> defaults = net::BindKeys(unset);
  for (std::size_t i = 0; const Option& key : net::BindKeys(plan)) {
    if (key.get() != defaults[i++].get()) items.push_back(key.name + "=" + AsWord(key.get()));
  }
  const auto add_rows = [&](std::string_view key, const LayerPlan::Rows& rows) {
    const std::vector<std::string> lists = Mapped(rows, AsList);
    if (!rows.empty()) items.push_back(fmt::format("{}=[{}]", key, fmt::join(lists, ", ")));
  };
  add_rows("weights", plan.weights);
  if (!plan.biases.empty()) items.push_back("biases=" + AsList(plan.biases));
  add_rows("mask", plan.mask);
  return fmt::format("{} = {}({})\n", AsWord(plan.name), Name(plan.kind), fmt::join(items, ", "));
}

}  // namespace

std::string_view Name(LayerKind kind) { return net::TypeOf(kind).keyword; }

bool LayerPlan::HasWeights() const { return net::TypeOf(kind).has_weights; }

Blueprint Blueprint::Parse(std::string_view text) {
  if (text.size() > kMaxBytes) Fail<UsageError>("a net's text may have {} MB", kMaxBytes >> 20);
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
  for (std::array<char, 4096> block{}; file && text.size() <= kMaxBytes;) {
    text.append(block.data(), file.read(block.data(), block.size()).gcount());
  }
  try {
    Parse(text);
  } catch (const UsageError& error) {
    Fail<UsageError>("{}: {}", path.string(), error);
  }
  return text;
}

std::string Blueprint::Text() const {
  std::string text;
  for (const LayerPlan& plan : layers) text += LineOf(plan);
  return text;
}

}  // namespace lamella
