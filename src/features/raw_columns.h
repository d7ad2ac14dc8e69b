#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "features/input_encoder.h"
#include "features/temporal/series_encoder.h"
#include "ir/program.h"
#include "lamella/features/export_input.h"

namespace lamella {

// The raw columns that some encoders read, as the inputs of one program. Each column is one input,
// unless the encoders take it in different ways.
class RawColumns {
 public:
  // The place of a cell among some words, or else their count.
  struct Word {
    ops::Value place;
    std::vector<std::string> words;
  };

  // Keeps references to all, and to the encoders. `series` may be null. No input gets a name that
  // is `taken`. Throws Error if a matrix would be too wide.
  RawColumns(std::span<const InputEncoder* const> encoders, const SeriesEncoder* series,
             std::span<const std::string> missing, std::vector<std::string> taken,
             ops::Program& program);

  [[nodiscard]] ops::Value NumberOf(const std::string& column) const;  // or its seconds
  [[nodiscard]] Word WordOf(const std::string& column) const;
  [[nodiscard]] ops::Value TokensOf(const void* rule) const;  // the count of each of its inputs
  // With the index of its first element, if it is sparse.
  [[nodiscard]] std::pair<ops::Value, std::size_t> MatrixOf(const std::string& column) const;
  [[nodiscard]] ops::Value time() const { return time_; }  // of a series that needs it

  // A column that a series adds.
  void Derive(const std::string& column, ops::Value number) { numbers_[column] = number; }
  void Derive(const std::string& column, Word word) { words_[column] = std::move(word); }

  [[nodiscard]] std::span<const std::string> missing() const { return missing_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  // For each of the program's inputs but a state.
  [[nodiscard]] std::vector<ExportInput> Read(const Table& table) const;

 private:
  using Form = ops::Input::Form;
  using Tokenizer = std::function<std::vector<std::uint32_t>(const Table&, std::size_t row)>;

  struct Tokens {  // of one rule
    const void* rule;
    std::size_t first;
    std::size_t count;
    Tokenizer split;
  };

  struct Source {  // of an input
    std::string column;
    ops::Input input;
    const FeatureColumn* rule = nullptr;  // that reads its numbers
    std::size_t first_index = 1;
    std::vector<Tokens> tokens;
    std::vector<const CategoryEncoder*> categories;  // that read its words
  };

  Source& SourceFor(const std::string& column, Form form);
  void Want(const FeatureColumn& input);
  void WantWords(const std::string& column, const CategoryEncoder& rule);
  void WantTokens(const std::string& column, const void* rule, std::size_t count, Tokenizer split);
  void WantIndices(const FeatureColumn& input, const SparseEncoder& rule);
  void WantPool(const InputEncoder& encoder);
  void WantSeries(const InputEncoder& encoder);
  void Open(Source& source, ops::Program& program);
  [[nodiscard]] std::string KnownSpelling(const Source& source, std::string word) const;
  static ExportInput ReadTokens(const Source& source, const Table& table);
  static ExportInput ReadMatrix(const Source& source, const Table& table);
  [[nodiscard]] ExportInput Read(const Source& source, const Table& table) const;

  const SeriesEncoder* series_;
  std::span<const std::string> missing_;
  std::set<std::string> taken_;
  std::vector<Source> sources_;
  std::map<std::pair<std::string, Form>, std::size_t>
      places_;  // of the sources, by column and form
  std::map<std::string, ops::Value> numbers_;
  std::map<std::string, Word> words_;
  std::map<const void*, ops::Value> tokens_;
  std::map<std::string, std::pair<ops::Value, std::size_t>> matrices_;
  ops::Value time_;
  std::vector<std::string> notes_;
};

}  // namespace lamella
