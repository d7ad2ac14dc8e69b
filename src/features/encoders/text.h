#pragma once

// TextEncoder encodes a column of free text as TF-IDF over n-grams of words and of characters, like
// scikit-learn's TfidfVectorizer with sublinear_tf. A term that occurs n times in a cell has the
// value (1 + ln n) x its inverse document frequency, and each cell's vector is then normalised.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "features/encoders/column_encoder.h"
#include "features/encoders/registry.h"
#include "features/encoders/text_terms.h"
#include "ir/program.h"

namespace lamella {

struct TextEncoder final : ColumnEncoder {
  TermShape shape;
  Dictionary terms;  // the vocabulary
  // The inverse document frequency of each term. Any further factors belong to spare inputs, which
  // all other terms share by their hash.
  std::vector<float> factors;
  // A word that only one training row has may be a name or a phone number. The vocabulary keeps
  // only its hash modulo this number, which many other words share. It is 0 if there are no such
  // words.
  std::size_t rare_hashes = 0;

  // Builds the vocabulary. If the options ask for spare inputs, it keeps at most that many terms,
  // and reads only enough rows to find them.
  static TextEncoder Fit(const TextColumn& column, const Rows& rows, const EncoderOptions& options);
  static TextEncoder Load(const SavedEncoder& saved);

  // Returns the index of the input for each term of a cell, with repeats.
  [[nodiscard]] std::vector<std::uint32_t> InputsIn(std::string_view cell) const;
  // The vector of each row, scaled to the Euclidean norm `norm`.
  [[nodiscard]] SparseColumn Vectorize(const TextColumn& column, const Rows& rows, double norm,
                                       ThreadPool& pool) const;

  // The export takes the term ids of `columns` as tokens, and vectorizes their counts.
  void RequestTerms(std::vector<std::string> columns, RawColumns& raw) const;
  [[nodiscard]] ops::Value LowerVectorize(const RawColumns& raw, double norm) const;

  void AddTo(InputShape& inputs) const override { inputs.sparse += factors.size(); }
  void Encode(InputWriter& writer) const override;
  [[nodiscard]] InputInfo DescribeInput(const std::string& column,
                                        std::size_t index) const override;
  nlohmann::json Save(const std::string& prefix, Tensors& tensors) const override;
  void RequestRawInput(const std::string& column, RawColumns& raw) const override {
    RequestTerms({column}, raw);
  }
  void Lower(const std::string& column, LoweredInputs& inputs) const override;
  [[nodiscard]] ColumnCells MakeSelfTestCells(const SelfTestCells& maker) const override;

 private:
  // Appends the input of a term, if it has one.
  void AppendInput(std::string_view term, std::vector<std::uint32_t>& inputs) const;
};

// The encoder of a column of free text, or null for any other column.
inline const TextEncoder* TextEncoderOf(const FeatureColumn& feature) {
  return dynamic_cast<const TextEncoder*>(feature.encoder.get());
}

}  // namespace lamella
