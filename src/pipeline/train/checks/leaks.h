#pragma once

// Notes on what would make a score better than new rows will be.

#include <span>
#include <string>
#include <vector>

#include "pipeline/model/preprocessor.h"

namespace lamella {

// On columns that each tell a target by themselves, in these rows that the model encoded.
std::vector<std::string> GiveAways(const Preprocessor& model, const Examples& examples,
                                   ThreadPool& pool);

// On rows that lie on both sides of a split, unless chance would repeat as many. The sides are as
// for ShareWithTwins, and `inputs` are rows like them that the model encoded.
std::vector<std::string> Duplicates(const Preprocessor& model,
                                    std::span<const std::uint64_t> hashes,
                                    std::span<const std::uint32_t> sides, const Inputs& inputs,
                                    ThreadPool& pool);

}  // namespace lamella
