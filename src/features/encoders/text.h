#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "features/encoders/terms.h"
#include "features/rows.h"
#include "lamella/data/table.h"
#include "lamella/features/text_options.h"

namespace lamella {

// The same on every machine and in every release, since models depend on it.
std::uint32_t StableHash(std::string_view text);

// A term that occurs n times has the value (1 + ln n) x its factor, and a cell's values are then
// scaled to a given length.
struct TextEncoder {
  TermShape shape;
  Dictionary terms;
  // For each of those, and then for any inputs that all other terms share by their hash.
  std::vector<float> factors;
  // A word that only one training row has may be a name or a phone number. It is kept in `terms`
  // only as its hash modulo this, which a great many other words share. 0 if there is none.
  std::size_t rare_hashes = 0;

  // The inverse document frequencies come from these rows. With spare inputs, which take what it
  // misses, it keeps no more terms than that, and reads only enough rows to find them.
  static TextEncoder Fit(
      const TextColumn& column, const Rows& rows, const TextOptions& options,
      std::size_t most_terms, std::size_t spare, const std::function<void()>& poll = [] {});

  // Adds the input of a term, if it has one.
  void Find(std::string_view term, std::vector<std::uint32_t>& inputs) const;
  [[nodiscard]] std::vector<std::uint32_t> InputsIn(std::string_view cell) const;  // with repeats

  [[nodiscard]] SparseColumn Encode(const TextColumn& column, const Rows& rows, double length,
                                    ThreadPool& pool) const;
};

}  // namespace lamella
