#include "base/machine.h"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string>
#include <system_error>

#include "base/fail.h"

namespace lamella {
namespace {

namespace fs = std::filesystem;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

// In cgroup v1, the controllers that share a hierarchy are listed with commas, in any order.
bool Lists(std::string_view controllers, std::string_view controller) {
  return fmt::format(",{},", controllers).find(fmt::format(",{},", controller)) !=
         std::string::npos;
}

fs::path MountOfVersionOne(const fs::path& mounts, std::string_view controller) {
  std::error_code absent;
  for (const fs::path& mount : fs::directory_iterator(mounts, absent)) {
    if (Lists(mount.filename().string(), controller)) return mount;
  }
  return mounts / controller;
}

// Returns the smallest limit_of(group) over this process's cgroups and their ancestors, under
// cgroup v1 or v2.
template <class LimitOf>
double TightestLimit(const fs::path& root, std::string_view controller, const LimitOf& limit_of) {
  double limit = kUnlimited;
  const fs::path mounts = root / "sys/fs/cgroup";
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && !Lists(controllers, controller)) continue;
    fs::path group = controllers.empty() ? mounts : MountOfVersionOne(mounts, controller);
    limit = std::min(limit, limit_of(group));
    for (const fs::path& step : fs::path(path).relative_path()) {
      limit = std::min(limit, limit_of(group /= step));
    }
  }
  return limit;
}

std::optional<double> NumberIn(const fs::path& file) {
  double number = 0;
  return std::ifstream(file) >> number ? std::optional(number) : std::nullopt;
}

// Returns the number after `label` in a line such as "VmRSS: 12 kB" or "active_file 4096".
double NumberAfter(const fs::path& file, std::string_view label, double otherwise = 0) {
  std::ifstream lines(file);
  double number = 0;
  for (std::string word; lines >> word;) {
    if (word == label && lines >> number) return number;
  }
  return otherwise;
}

double CpusOf(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : kUnlimited;
}

// Returns a cgroup's memory limit minus its usage. The page cache does not count as used, since the
// kernel drops it when memory runs short. `own_use` is a lower bound on the usage.
double FreeBytesOf(const fs::path& group, double own_use) {
  struct Names {
    const char* limit;
    const char* usage;
    std::string statistics_prefix;
  };
  for (const auto& [limit_file, usage_file, prefix] :
       {Names{"memory.max", "memory.current", ""},
        Names{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"}}) {
    const double limit = NumberIn(group / limit_file).value_or(0);
    if (limit <= 0) continue;
    double cached = 0;
    for (const char* kind : {"active_file", "inactive_file", "slab_reclaimable"}) {
      cached += NumberAfter(group / "memory.stat", prefix + kind);
    }
    return limit - std::max(NumberIn(group / usage_file).value_or(0) - cached, own_use);
  }
  return kUnlimited;
}

}  // namespace

double CpuQuota(const fs::path& root) { return TightestLimit(root, "cpu", CpusOf); }

double FreeBytes(const fs::path& root) {
  constexpr double kKilobyte = 1024;
  const auto used = [&](std::string_view label) {
    return kKilobyte * NumberAfter(root / "proc/self/status", label);
  };
  const auto cap = [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 ? static_cast<double>(limit.rlim_cur) : kUnlimited;
  };
  const fs::path machine = root / "proc/meminfo";
  const auto free_in_group = [own_use = used("RssAnon:")](const fs::path& group) {
    return FreeBytesOf(group, own_use);
  };
  return std::min({kKilobyte * (NumberAfter(machine, "MemAvailable:", kUnlimited) +
                                NumberAfter(machine, "SwapFree:")),
                   TightestLimit(root, "memory", free_in_group), cap(RLIMIT_AS) - used("VmSize:"),
                   cap(RLIMIT_DATA) - used("VmData:")});
}

void RequireMemory(double bytes, std::string_view work, const char* remedy) {
  constexpr double kNegligibleBytes = 32e6;  // below this, reading /proc is not worthwhile
  if (bytes < kNegligibleBytes) return;
  if (const double free = FreeBytes(); bytes > free) {
    Fail("{} needs about {:.0f} MB of memory, and only {:.0f} MB is free; {}", work, bytes / 1e6,
         std::max(free, 0.0) / 1e6, remedy);
  }
}

}  // namespace lamella
