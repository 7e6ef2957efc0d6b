// Preloaded, it makes a program's syncs do nothing, so that a power cut loses what the program has promised.

int fsync(int descriptor) {
  (void)descriptor;
  return 0;
}

int fdatasync(int descriptor) { return fsync(descriptor); }
