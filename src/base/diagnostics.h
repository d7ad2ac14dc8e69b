#pragma once

// Builds messages, notes and warnings from format strings, and attaches them to public results.
// base/fail.h does the same for errors. lamella/base/diagnostic.h describes the types.

#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "lamella/base/diagnostic.h"

namespace lamella {
namespace message_detail {

// A message is formatted twice: once as it reads, and once with the first dash of each mention of
// an option masked. The two strings differ exactly at the mentions, whatever the data contain.
template <class T>
constexpr bool kMayMention =
    std::is_same_v<std::decay_t<T>, Message> || std::is_same_v<std::decay_t<T>, const char*> ||
    std::is_base_of_v<std::exception, std::decay_t<T>>;

std::string Text(const Message& message, bool masked);
std::string Text(const std::exception& error, bool masked);
template <class T>
requires(!kMayMention<const T>) const T& Text(const T& data, bool /*masked*/) {
  return data;  // NOLINT(bugprone-return-const-ref-from-parameter): used within one expression
}

template <class... Args>
std::string Formatted(std::string_view format, const Args&... args) {
  return fmt::vformat(format, fmt::make_format_args(args...));
}

std::string MaskedLiteral(std::string_view literal);
Message FromDifference(std::string text, std::string_view masked);

}  // namespace message_detail

// A format string of {fmt}, checked at compile time. An argument may be a Message or an exception.
template <class... Args>
using MessageFormat =
    fmt::format_string<std::conditional_t<message_detail::kMayMention<Args>, std::string, Args>...>;

// Works like fmt::format, and records the options that are mentioned: each "--name" or "--{}" in
// the format string, and the mentions within any argument that is a Message, an Error or a string
// literal. Other arguments are data. So a part of a message that names an option must be passed
// around as a Message, and a caught error is passed whole and not as its what().
template <class... Args>
Message MakeMessage(MessageFormat<Args...> format, Args&&... args) {
  namespace detail = message_detail;
  const fmt::string_view view = format;
  const std::string_view literal(view.data(), view.size());
  return detail::FromDifference(
      detail::Formatted(literal, detail::Text(args, false)...),
      detail::Formatted(detail::MaskedLiteral(literal), detail::Text(args, true)...));
}

// A `code` is a few lower-case words joined by hyphens. Codes are not declared anywhere else.
template <class... Args>
Diagnostic Note(const char* code, MessageFormat<Args...> format, Args&&... args) {
  return {Severity::kNote, code, MakeMessage<Args...>(format, std::forward<Args>(args)...)};
}

template <class... Args>
Diagnostic Warning(const char* code, MessageFormat<Args...> format, Args&&... args) {
  return {Severity::kWarning, code, MakeMessage<Args...>(format, std::forward<Args>(args)...)};
}

// Appends to the `diagnostics` of a public result, such as Trained or Source. This is the only
// function that writes the plain-text fields `notes` and `doubts`.
template <class Result>
void AddDiagnostic(Result& result, Diagnostic diagnostic) {
  result.notes.push_back(diagnostic.message.text());
  if constexpr (requires { result.doubts; }) {
    if (diagnostic.severity == Severity::kWarning) result.doubts.push_back(result.notes.back());
  }
  result.diagnostics.push_back(std::move(diagnostic));
}

template <class Result>
void AddDiagnostics(Result& result, const Diagnostics& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) AddDiagnostic(result, diagnostic);
}

template <class Result>
Result WithDiagnostics(Result result, const Diagnostics& diagnostics) {
  AddDiagnostics(result, diagnostics);
  return result;
}

// Removes all the diagnostics of a public result, and returns them.
template <class Result>
Diagnostics TakeDiagnostics(Result& result) {
  result.notes.clear();
  if constexpr (requires { result.doubts; }) result.doubts.clear();
  return std::exchange(result.diagnostics, {});
}

}  // namespace lamella
