#pragma once

// Temperature scaling: one factor on some of a head's logits, fitted on held-out rows.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "net/heads/head.h"

namespace lamella::net {

// One or more held-out rows, and what a net gave for them.
struct HeadSample {
  const Head& head;
  const Examples& examples;
  std::vector<std::size_t> scaled_units;  // among all the net's logits
  std::vector<std::uint32_t> rows;
  std::vector<std::span<const float>> logits;  // for each row, those of all the heads
};

// Returns the factor on the scaled units that minimises the head's loss.
float BestInverseTemperature(const HeadSample& sample);

}  // namespace lamella::net
