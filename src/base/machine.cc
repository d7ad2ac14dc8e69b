#include "base/machine.h"

#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

#include "base/fail.h"

namespace lamella {
namespace {

namespace fs = std::filesystem;

constexpr double kEndless = std::numeric_limits<double>::infinity();

// The least that `limit_of` gives for this process's control groups and their ancestors, under
// either version of the interface.
double Tightest(const fs::path& root, std::string_view controller,
                double (*limit_of)(const fs::path&)) {
  double limit = kEndless;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && controllers.substr(0, controllers.find(',')) != controller) {
      continue;
    }
    fs::path group = root / "sys/fs/cgroup" / controllers;
    limit = std::min(limit, limit_of(group));
    for (const fs::path& step : fs::path(path).relative_path()) {
      limit = std::min(limit, limit_of(group /= step));
    }
  }
  return limit;
}

double CpusOf(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : kEndless;
}

double BytesOf(const fs::path& group) {
  double limit = 0;
  if (!(std::ifstream(group / "memory.max") >> limit)) {
    std::ifstream(group / "memory.limit_in_bytes") >> limit;
  }
  return limit > 0 ? limit : kEndless;
}

// From a line such as "VmRSS: 12 kB".
double BytesIn(const char* file, std::string_view label, double otherwise) {
  std::ifstream lines(file);
  double kilobytes = 0;
  for (std::string word; lines >> word;) {
    if (word == label && lines >> kilobytes) return 1024 * kilobytes;
  }
  return otherwise;
}

}  // namespace

double CpuQuota(const fs::path& root) { return Tightest(root, "cpu", CpusOf); }

double FreeBytes() {
  const auto used = [](std::string_view label) { return BytesIn("/proc/self/status", label, 0); };
  const auto cap = [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 ? static_cast<double>(limit.rlim_cur) : kEndless;
  };
  return std::min({BytesIn("/proc/meminfo", "MemAvailable:", kEndless) +
                       BytesIn("/proc/meminfo", "SwapFree:", 0),
                   Tightest("/", "memory", BytesOf) - used("RssAnon:"),
                   cap(RLIMIT_AS) - used("VmSize:"), cap(RLIMIT_DATA) - used("VmData:")});
}

void RequireMemory(double bytes, std::string_view work, std::string_view remedy) {
  constexpr double kTrifle = 32e6;  // not worth the time that it takes to ask
  if (bytes < kTrifle) return;
  if (const double free = FreeBytes(); bytes > free) {
    Fail("{} needs about {:.0f} MB of memory, and only {:.0f} MB is free; {}", work, bytes / 1e6,
         std::max(free, 0.0) / 1e6, remedy);
  }
}

}  // namespace lamella
