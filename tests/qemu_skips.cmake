# The tests that qemu-user cannot run.
set(qemu_skips
  # It ignores madvise: MADV_DONTFORK for the first two, and MADV_HUGEPAGE for the third.
  Fork.HeapPointersFaultInTheChild
  EmulatedDax.AForkedChildCannotReachTheFile
  EngineTest.OnlyALargeHeapAsksForHugePages
  # Version 7.2 drops MAP_SYNC from a fixed mapping, so the kernel has nothing to refuse.
  RealDax.IsRefusedForAHeapThatExistsAndForEachWindow
  # It executes its own arm64 program, which the kernel cannot start unless binfmt_misc is set up.
  StandardContainers.NestedOnesInTwoHeapsWorkInANewProcessImage)
list(JOIN qemu_skips ":" qemu_skips)
