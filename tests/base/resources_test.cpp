#include "schuss/base/resources.h"

#include "support/testing.h"

namespace schuss {

// A made-up /proc and /sys, on a machine with 5,000 kB free.
class ControlGroups : public testing::Test {
 protected:
  ControlGroups() { put("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    5000 kB\n"); }

  void put(const std::string& file, const std::string& text) {
    std::filesystem::create_directories((root_.path() / file).parent_path());
    root_.write(file, text);
  }
  void belong_to(const std::string& lines) { put("proc/self/cgroup", lines); }
  void set(const std::string& file, const std::string& text) {
    put("sys/fs/cgroup/" + file, text + "\n");
  }
  std::optional<double> cores() const { return cpu_quota(root_.path()); }
  std::uint64_t memory() const { return available_memory(root_.path()); }

  TemporaryFolder root_;
};

TEST_F(ControlGroups, ThatSetNoLimitLeaveTheWholeMachine) {
  EXPECT_EQ(cores(), std::nullopt);
  belong_to("4:memory:/a\n3:cpu,cpuacct:/a\n0::/b\n");
  set("memory/a/memory.limit_in_bytes", "9223372036854771712");
  set("cpu,cpuacct/a/cpu.cfs_quota_us", "-1");
  set("cpu,cpuacct/a/cpu.cfs_period_us", "100000");
  set("b/cpu.max", "max 100000");
  set("b/memory.max", "max");
  set("b/memory.high", "max");
  EXPECT_EQ(cores(), std::nullopt);
  EXPECT_EQ(memory(), 5000U * 1024);
}

TEST_F(ControlGroups, OfVersionTwoBindByTheTightestAncestor) {
  belong_to("0::/job/step:0\n");
  set("other/cpu.max", "1000 100000");
  set("job/step:0/cpu.max", "400000 100000");
  EXPECT_EQ(cores(), 4);
  set("job/cpu.max", "75000 50000");
  EXPECT_EQ(cores(), 1.5);

  set("job/memory.max", "3000000");
  set("job/memory.stat", "anon 1000000\nfile 2000000");
  EXPECT_EQ(memory(), 2'000'000U);
  set("job/step:0/memory.high", "900000");
  set("job/step:0/memory.stat", "anon 100000");
  EXPECT_EQ(memory(), 800'000U);
  set("job/memory.high", "999999");
  EXPECT_EQ(memory(), 0U);
}

TEST_F(ControlGroups, OfVersionOneHaveATreeForEachController) {
  belong_to("5:cpuset:/other\n4:memory:/slurm/job\n3:cpu,cpuacct:/user/job\n");
  set("cpu,cpuacct/user/job/cpu.cfs_quota_us", "-1");
  set("cpu,cpuacct/user/cpu.cfs_quota_us", "250000");
  set("cpu,cpuacct/user/cpu.cfs_period_us", "100000");
  set("cpu,cpuacct/other/cpu.cfs_quota_us", "1000");
  set("cpu,cpuacct/other/cpu.cfs_period_us", "100000");
  set("memory/slurm/job/memory.limit_in_bytes", "700000");
  set("memory/slurm/job/memory.stat", "rss 5\ntotal_rss 200000");
  EXPECT_EQ(cores(), 2.5);
  EXPECT_EQ(memory(), 500'000U);
}

TEST_F(ControlGroups, InAContainerAreMountedWithoutTheirAncestors) {
  belong_to("4:memory:/docker/abc/service\n3:cpuacct,cpu:/docker/abc\n");
  set("cpu/cpu.cfs_quota_us", "50000");
  set("cpu/cpu.cfs_period_us", "100000");
  set("memory/memory.limit_in_bytes", "700000");
  EXPECT_EQ(cores(), 0.5);
  EXPECT_EQ(memory(), 700'000U);
  set("memory/service/memory.limit_in_bytes", "600000");
  EXPECT_EQ(memory(), 600'000U);
}

}  // namespace schuss
