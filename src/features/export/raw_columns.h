#pragma once

// RawColumns manages the inputs of an exported model, which takes a table's raw cells and encodes
// them itself. Each column encoder first requests the form in which it needs its column: a number,
// a word, token ids or a matrix. RawColumns merges the requests of all the members of an ensemble
// into one program input for each column and form, and hands those to the encoders as ops::Values.
// It also converts a table into the arrays that the exported model takes.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "features/input_encoder.h"
#include "features/temporal/series_encoder.h"
#include "ir/program.h"
#include "lamella/base/diagnostic.h"
#include "lamella/features/export_input.h"

namespace lamella {

class RawColumns {
 public:
  using Form = ops::Input::Form;
  // Splits a cell into token ids.
  using Tokenizer = std::function<std::vector<std::uint32_t>(const std::string& cell)>;
  // Returns the known word that a cell stands for, or null.
  using Respeller = std::function<const std::string*(const std::string& cell)>;
  // Writes one row of a matrix from a cell of text, such as the path of an image.
  using Decoder = std::function<void(const Table&, const TextColumn&, std::size_t row, float* out)>;

  struct Word {
    ops::Value place;  // the cell's index in `words`, or their count if it is none of them
    std::vector<std::string> words;
  };

  struct Matrix {
    ops::Value values;
    std::size_t first_index;  // the sparse index of the first value
  };

  // Adds the inputs to `program`, under names that are not `taken`. Keeps references to the
  // encoders, `series` (which may be null) and `missing`. Throws Error if a matrix is too wide.
  RawColumns(std::span<const InputEncoder* const> encoders, const SeriesEncoder* series,
             std::span<const std::string> missing, std::vector<std::string> taken,
             ops::Program& program);

  // Encoders make these requests from ColumnEncoder::RequestRawInput, during construction.

  // `form` is kNumber or kSeconds.
  void RequestNumber(const std::string& column, const ColumnEncoder& parser, Form form) {
    InputFor(column, form).parser = &parser;
  }
  void RequestWords(const std::string& column, std::span<const std::string> words,
                    Respeller respell);
  // Reserves `count` token ids in the input of the first column, to be found again by `owner`.
  // The cells of several columns are joined by spaces.
  void RequestTokens(std::vector<std::string> columns, const ColumnEncoder* owner,
                     std::size_t count, Tokenizer tokenize);
  // Asks for the indices from `first_index` up to `end_index`. Without a decoder, the table's
  // column must be dense or sparse. Returns the end of all the indices that were requested of it.
  std::size_t RequestMatrix(const std::string& column, std::size_t first_index,
                            std::size_t end_index, Decoder decode = nullptr);
  void Report(Diagnostic diagnostic) { diagnostics_.push_back(std::move(diagnostic)); }

  // The program's values for what was requested.

  [[nodiscard]] ops::Value NumberOf(const std::string& column) const { return numbers_.at(column); }
  [[nodiscard]] Word WordOf(const std::string& column) const { return words_.at(column); }
  // How often each of the owner's tokens occurs.
  [[nodiscard]] ops::Value TokensOf(const ColumnEncoder* owner) const { return tokens_.at(owner); }
  [[nodiscard]] Matrix MatrixOf(const std::string& column) const { return matrices_.at(column); }
  // The timestamp of a series that has calendar features.
  [[nodiscard]] ops::Value time() const { return time_; }

  // Defines a column that the program computes, such as a lag of a series.
  void Derive(const std::string& column, ops::Value number) { numbers_[column] = number; }
  void Derive(const std::string& column, Word word) { words_[column] = std::move(word); }

  // The model's own spellings of a missing value.
  [[nodiscard]] std::span<const std::string> missing() const { return missing_; }
  [[nodiscard]] const Diagnostics& diagnostics() const { return diagnostics_; }

  // Converts the table's rows into an array for each of the program's inputs, except its state.
  [[nodiscard]] std::vector<ExportInput> Read(const Table& table) const;

 private:
  struct TokenRange {
    std::vector<std::string> columns;
    const ColumnEncoder* owner;
    std::size_t first;
    std::size_t count;
    Tokenizer tokenize;
  };

  // One input of the program, with what it takes to fill it from a table.
  struct RawInput {
    std::string column;
    ops::Input input;
    const ColumnEncoder* parser = nullptr;  // of the numbers; null for those of a series
    std::size_t first_index = 1;            // of a matrix
    Decoder decode;
    std::vector<TokenRange> tokens;
    std::vector<Respeller> respellers;
  };

  RawInput& InputFor(const std::string& column, Form form);
  void RequestSeries(const InputEncoder& encoder);
  void AddToProgram(RawInput& raw, ops::Program& program);
  [[nodiscard]] ExportInput Read(const RawInput& raw, const Table& table) const;
  static ExportInput ReadWords(const RawInput& raw, const Table& table);
  static ExportInput ReadTokens(const RawInput& raw, const Table& table);
  static ExportInput ReadMatrix(const RawInput& raw, const Table& table, const Column& column);

  const SeriesEncoder* series_;
  std::span<const std::string> missing_;
  std::set<std::string> taken_;
  std::vector<RawInput> inputs_;
  std::map<std::pair<std::string, Form>, std::size_t> positions_;  // in inputs_

  std::map<std::string, ops::Value> numbers_;
  std::map<std::string, Word> words_;
  std::map<const ColumnEncoder*, ops::Value> tokens_;
  std::map<std::string, Matrix> matrices_;
  ops::Value time_;
  Diagnostics diagnostics_;
};

}  // namespace lamella
