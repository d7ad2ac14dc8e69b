#pragma once

// Everything that the library tells a user is a Diagnostic: a note or a warning that comes with a
// result, or the error inside an exception. A Diagnostic has a severity, a code that programs can
// match, and a Message. The Message is the text, together with the places where that text names
// an option, so that each front end can spell options in its own way.

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lamella {

// A place where a message names an option. The text there is "--" followed by `option`.
struct OptionMention {
  std::size_t offset = 0;  // of the "--", in bytes
  std::string option;      // such as "learning-rate"

  friend bool operator==(const OptionMention&, const OptionMention&) = default;
};

// Text for a person, in which options are spelled as on the command line.
//
// Only text that the library wrote can mention an option, and a string literal (a `const char*`) is
// taken to be such text. A std::string or std::string_view counts as data, so a column or a file
// that happens to be named "--time" is never mistaken for the option.
class Message {
 public:
  Message() = default;
  // NOLINTBEGIN(google-explicit-constructor): a Message stands wherever text is expected
  Message(const char* literal);
  Message(std::string data) : text_(std::move(data)) {}
  Message(std::string_view data) : text_(data) {}
  // NOLINTEND(google-explicit-constructor)
  // `offsets` gives the position of the "--" of each mention, in rising order.
  Message(std::string text, const std::vector<std::size_t>& offsets);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::vector<OptionMention>& mentions() const { return mentions_; }
  [[nodiscard]] bool empty() const { return text_.empty(); }

  Message& operator+=(const Message& more);
  friend Message operator+(Message first, const Message& second) { return first += second; }
  friend bool operator==(const Message&, const Message&) = default;

 private:
  std::string text_;
  std::vector<OptionMention> mentions_;
};

enum class Severity {
  kNote,     // says what was done, or gives advice
  kWarning,  // the data may have been misunderstood, or a score may mislead
  kError,    // the work failed
};

// Returns "note", "warning" or "error".
std::string_view Name(Severity severity);

struct Diagnostic {
  Severity severity = Severity::kNote;
  // Names the kind of finding, such as "unseen-category". A code stays when its text is reworded.
  std::string code;
  Message message;

  // The option concerned, which is the first that the message mentions. Empty if there is none.
  [[nodiscard]] std::string_view option() const;

  friend bool operator==(const Diagnostic&, const Diagnostic&) = default;
};

// Results hold their notes and warnings in a field `diagnostics` of this type. The field `notes`
// beside it repeats the text of all of them, and a field `doubts` the text of the warnings.
using Diagnostics = std::vector<Diagnostic>;

}  // namespace lamella
