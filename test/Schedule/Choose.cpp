// The heuristics alone: profiles in, schedules and guards out.

#include "arrjit/Schedule/Schedule.h"

#include <gtest/gtest.h>

using namespace arrjit;

namespace {

const TargetInfo avx2{.vectorBytes = 32};
const TargetInfo cuda{.driver = Driver::CUDA,
                      .format = CodeFormat::PTX,
                      .processors = 132,
                      .maxGroupSize = 1024};

/// A float32 kernel over the two extents of argument 0.
class Choice {
public:
  Choice(const TargetInfo &target, int64_t height, int64_t width)
      : env([=](ExprKind, int64_t, int64_t axis) {
          return axis == 0 ? height : width;
        }),
        chooser(target, env, forced) {
    profile.isAligned = [](unsigned) { return true; };
  }

  Choice &mapped() {
    profile.grid = {rows * columns};
    profile.storedBytes = 4 * rows * columns;
    return *this;
  }

  Choice &reducedAlong(int axis) {
    Expr length = axis == 0 ? rows : columns;
    profile.grid = {axis == 0 ? columns : rows};
    profile.loops.push_back({length, length, /*reduces=*/true});
    profile.costAlongGrid = axis == 0 ? 1 : 8;
    profile.costAlongLoops = axis == 0 ? 8 : 1;
    profile.walksColumns = true;
    return *this;
  }

  std::string schedule() {
    return chooser.schedule(profile, chooser.prefersRows(profile)).str();
  }

  bool splits() {
    return chooser
        .split(profile, profile.loops.front(), chooser.prefersRows(profile))
        .has_value();
  }

  Expr rows = Expr::leaf(ExprKind::Extent, 0, 0);
  Expr columns = Expr::leaf(ExprKind::Extent, 0, 1);
  Forced forced;
  ShapeEnvironment env;
  Chooser chooser;
  Profile profile;
};

TEST(Choose, OnlyLargeDenseResultsStream) {
  EXPECT_EQ(Choice(avx2, 100, 100).mapped().schedule(), "map width=8");
  Choice large(avx2, 4096, 4096);
  EXPECT_EQ(large.mapped().schedule(), "map width=16 streaming");
  large.profile.gathers = true;
  EXPECT_EQ(large.schedule(), "map width=8");
}

TEST(Choose, LanesFollowTheDenseAxis) {
  EXPECT_EQ(Choice(avx2, 500, 500).reducedAlong(1).schedule(), "row width=16");
  EXPECT_EQ(Choice(avx2, 500, 500).reducedAlong(0).schedule(),
            "column width=16");
}

TEST(Choose, FewTermsStayInOneLane) {
  EXPECT_EQ(Choice(avx2, 500, 7).reducedAlong(1).schedule(), "map width=16");
}

TEST(Choose, ShortRowsTakeALaneEach) {
  EXPECT_EQ(Choice(avx2, 500, 32).reducedAlong(1).schedule(), "map width=16");
  EXPECT_EQ(Choice(avx2, 500, 33).reducedAlong(1).schedule(), "row width=8");
  EXPECT_EQ(Choice(avx2, 5, 32).reducedAlong(1).schedule(), "row width=8");
}

TEST(Choose, VectorsFitAShortAxis) {
  Choice choice(avx2, 500, 7);
  choice.profile.grid = {choice.rows, choice.columns};
  EXPECT_EQ(choice.schedule(), "map width=4");
  EXPECT_FALSE(choice.chooser.loopsOverLastAxis(choice.profile));
  choice.profile.work = 30;
  EXPECT_TRUE(choice.chooser.loopsOverLastAxis(choice.profile));
}

TEST(Choose, LongFoldsSplitOnlyWhenRowsAreFew) {
  for (const TargetInfo &target : {avx2, cuda}) {
    EXPECT_TRUE(Choice(target, 2, 1 << 20).reducedAlong(1).splits());
    EXPECT_FALSE(Choice(target, 2, 1000).reducedAlong(1).splits());
    EXPECT_FALSE(Choice(target, 4096, 1 << 20).reducedAlong(1).splits());
  }
}

TEST(Choose, OnlyLongLightFoldsOfSeveralArraysAreUnrolled) {
  TargetInfo target{.vectorBytes = 32, .likesUnrolledLoads = true};
  Choice choice(target, 500, 1 << 15);
  choice.profile.accesses = 3;
  EXPECT_EQ(choice.reducedAlong(1).schedule(), "row width=16");
  choice.profile.loops.front().isPart = true;
  EXPECT_EQ(choice.schedule(), "row width=16 steps=4");
  Choice elsewhere(avx2, 500, 1 << 15);
  elsewhere.profile = choice.profile;
  EXPECT_EQ(elsewhere.schedule(), "row width=16");
  choice.profile.accesses = 2;
  EXPECT_EQ(choice.schedule(), "row width=16");
  choice.profile.accesses = 3;
  choice.profile.work = 30;
  EXPECT_EQ(choice.schedule(), "row width=16");
}

TEST(Choose, UnalignedMapsSpread) {
  Choice choice(cuda, 4096, 4096);
  EXPECT_EQ(choice.mapped().schedule(), "map width=4");
  choice.profile.isAligned = [](unsigned) { return false; };
  EXPECT_EQ(choice.schedule(), "spread width=8");
  choice.profile.work = 30;
  EXPECT_EQ(choice.schedule(), "spread width=4");
}

TEST(Choose, OnlyLargeArraysHaveTheirShortRowsStaged) {
  auto longest = [](const TargetInfo &target, int64_t height) {
    Choice choice(target, height, 10);
    return choice.chooser.longestToStage(choice.reducedAlong(1).profile);
  };
  EXPECT_EQ(longest(cuda, 1 << 20), 63);
  EXPECT_EQ(longest(cuda, 1 << 12), 0);
  EXPECT_EQ(longest(avx2, 1 << 20), 0);
}

TEST(Choose, StagedRowsFitInLocalMemory) {
  auto staged = [](int64_t length, int64_t localBytes) {
    std::optional<Schedule> schedule =
        Choice(cuda, 1, 1).chooser.forStaging({true, length, localBytes});
    return schedule ? schedule->str() : "none";
  };
  EXPECT_EQ(staged(3, 12), "staged width=2 threads=128");
  EXPECT_EQ(staged(33, 264), "staged threads=64");
  EXPECT_EQ(staged(33, 528), "none");
}

TEST(Choose, LongerRowsOfWholeVectorsAreLeftToTeams) {
  Choice choice(cuda, 1, 1);
  EXPECT_TRUE(choice.chooser.forStaging({true, 47, 188}));
  EXPECT_FALSE(choice.chooser.forStaging({true, 48, 196}));
}

TEST(Choose, AWarpScansEachOfManyRows) {
  auto scanned = [](int64_t height) {
    Choice choice(cuda, height, 4096);
    choice.reducedAlong(1).profile.loops.front() = {
        .length = choice.columns, .laneExtent = choice.columns, .scans = true};
    return choice.schedule();
  };
  EXPECT_EQ(scanned(20'000), "row width=4 threads=32");
  EXPECT_EQ(scanned(2'000), "row width=4 threads=256");
}

TEST(Choose, RowsThatAreReadAgainStayInRegistersIfTheyFit) {
  auto twice = [](int64_t width) {
    return Choice(cuda, 4096, width).reducedAlong(1).reducedAlong(1).schedule();
  };
  EXPECT_TRUE(twice(4096).ends_with("held"));
  EXPECT_FALSE(twice(100'000).ends_with("held"));
}

TEST(Choose, OnlyLargeArraysHaveStepsFittedToTheirRows) {
  auto twice = [](int64_t height) {
    return Choice(cuda, height, 601).reducedAlong(1).reducedAlong(1).schedule();
  };
  EXPECT_EQ(twice(100'000), "row threads=128 steps=5 full held");
  EXPECT_EQ(twice(100), "row threads=128 steps=8 held");
}

TEST(Choose, BlockNeverChangesWhichThreadsShareARow) {
  for (auto [asked, given] : {std::pair(1U, "64"), std::pair(1000U, "960")}) {
    Choice choice(cuda, 4096, 1000);
    choice.forced.block = asked;
    EXPECT_EQ(choice.reducedAlong(1).schedule(),
              std::string("row width=4 threads=64 steps=4 block=") + given);
  }
}

TEST(Choose, LargeUnalignedStencilsGoInStrips) {
  auto stencil = [](int64_t height) {
    Choice choice(cuda, height, 4094);
    choice.profile.grid = {choice.rows, choice.columns};
    choice.profile.isStencil = true;
    return choice.schedule();
  };
  EXPECT_EQ(stencil(4094), "strips width=8 resident=3");
  EXPECT_EQ(stencil(100), "spread width=4");
}

TEST(Choose, NearbySizesShareTheirGuards) {
  auto guardsFor = [](int64_t width) {
    Choice choice(avx2, 500, width);
    choice.reducedAlong(1).schedule();
    return choice.env.guards();
  };
  EXPECT_TRUE(guardsFor(300) == guardsFor(3001));
  EXPECT_FALSE(guardsFor(300) == guardsFor(7));
}

/// The schedule of a float32 product, and " split" if its loop is cut.
std::string productSchedule(const TargetInfo &target, int64_t rows,
                            int64_t depth, int64_t columns) {
  Choice choice(target, 1, 1);
  ProductProfile profile{.batches = 1,
                         .rows = rows,
                         .columns = columns,
                         .depth = depth,
                         .results = 1,
                         .widestResult = 4,
                         .registerBytes = 4,
                         .factorBytes = 8};
  std::optional<Schedule> schedule = choice.chooser.forProduct(profile);
  if (!schedule)
    return "none";
  return schedule->str() +
         (choice.chooser.splitProduct(profile, *schedule) ? " split" : "");
}

TEST(Choose, OnlyProductsThatReuseTheirFactorsAreTiled) {
  EXPECT_EQ(productSchedule(avx2, 1000, 1000, 1000),
            "product width=16 steps=4");
  EXPECT_EQ(productSchedule(avx2, 1000, 1000, 2), "none");
  EXPECT_EQ(productSchedule(avx2, 1000, 7, 1000), "none");
  EXPECT_EQ(productSchedule(avx2, 8, 100000, 8),
            "product width=8 steps=2 split");
}

TEST(Choose, AGPUsTilesShrinkUntilItIsBusy) {
  EXPECT_EQ(productSchedule(cuda, 4096, 4096, 4096), "product width=8 steps=8");
  EXPECT_EQ(productSchedule(cuda, 256, 256, 256), "product width=2 steps=16");
  EXPECT_EQ(productSchedule(cuda, 64, 1 << 20, 64),
            "product width=4 steps=16 split");
}

} // namespace
