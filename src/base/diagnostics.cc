#include "base/diagnostics.h"

#include <algorithm>

#include "lamella/base/error.h"

namespace lamella {
namespace {

constexpr char kMentionMask = '+';

bool IsLowerCase(char c) { return c >= 'a' && c <= 'z'; }
bool IsInOptionName(char c) { return IsLowerCase(c) || (c >= '0' && c <= '9') || c == '-'; }

}  // namespace

namespace message_detail {

std::string Text(const Message& message, bool masked) {
  std::string text = message.text();
  if (masked) {
    for (const OptionMention& mention : message.mentions()) text[mention.offset] = kMentionMask;
  }
  return text;
}

std::string Text(const std::exception& error, bool masked) {
  const auto* own = dynamic_cast<const Error*>(&error);
  return own != nullptr ? Text(own->message(), masked) : error.what();
}

std::string MaskedLiteral(std::string_view literal) {
  std::string masked(literal);
  for (std::size_t at = 0; at + 2 < literal.size(); ++at) {
    const bool starts_word = at == 0 || !IsInOptionName(literal[at - 1]);
    const bool has_name = IsLowerCase(literal[at + 2]) || literal[at + 2] == '{';
    if (starts_word && has_name && literal.substr(at, 2) == "--") masked[at] = kMentionMask;
  }
  return masked;
}

Message FromDifference(std::string text, std::string_view masked) {
  std::vector<std::size_t> offsets;
  for (std::size_t at = 0; at < std::min(text.size(), masked.size()); ++at) {
    if (text[at] != masked[at]) offsets.push_back(at);
  }
  return {std::move(text), offsets};
}

}  // namespace message_detail

Message::Message(const char* literal)
    : Message(message_detail::FromDifference(literal, message_detail::MaskedLiteral(literal))) {}

Message::Message(std::string text, const std::vector<std::size_t>& offsets)
    : text_(std::move(text)) {
  for (const std::size_t offset : offsets) {
    const std::string_view rest = std::string_view(text_).substr(offset + 2);
    mentions_.push_back({offset, {rest.begin(), std::ranges::find_if_not(rest, IsInOptionName)}});
  }
}

Message& Message::operator+=(const Message& more) {
  std::vector<OptionMention> added = more.mentions_;  // a copy, since `more` may be this message
  for (OptionMention& mention : added) {
    mentions_.push_back({mention.offset + text_.size(), std::move(mention.option)});
  }
  text_ += more.text_;
  return *this;
}

std::string_view Name(Severity severity) {
  if (severity == Severity::kNote) return "note";
  return severity == Severity::kWarning ? "warning" : "error";
}

std::string_view Diagnostic::option() const {
  return message.mentions().empty() ? std::string_view() : message.mentions().front().option;
}

}  // namespace lamella
