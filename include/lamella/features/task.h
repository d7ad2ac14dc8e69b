#pragma once

// Task says whether a target column holds classes or continuous values.

namespace lamella {

enum class Task { kClassification, kRegression };

}  // namespace lamella
