/* Keeps two arrays equal in a store, and prints each round that it has stored.
 *
 *   arrays snapshot STORE OPTIONS   stores both at once
 *   arrays put STORE OPTIONS        stores one after the other, which a crash can part
 *   arrays check STORE OPTIONS      reads what a run had printed
 */
#include <perdure/perdure.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { array_bytes = 6000, rounds = 5 };

static void require(int holds, const char* problem) {
  if (holds) return;
  printf("%s\n", problem != NULL ? problem : pd_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  require(argc == 4, "usage: arrays snapshot|put|check STORE OPTIONS");
  pd_store* store = pd_store_open(argv[2], 0, argv[3]);
  require(store != NULL, NULL);
  char* left = pd_store_create(store, "left", array_bytes);
  char* right = pd_store_create(store, "right", array_bytes);
  require(left != NULL && right != NULL, NULL);

  if (strcmp(argv[1], "check") == 0) {
    require(memcmp(left, right, array_bytes) == 0, "the arrays differ");
    require(memcmp(left, left + 1, array_bytes - 1) == 0, "an array is torn");
    for (char line[16]; fgets(line, sizeof line, stdin) != NULL;) {
      require(strtol(line, NULL, 10) <= left[0], "a round that was printed is lost");
    }
  } else {
    for (int round = 1; round <= rounds; ++round) {
      memset(left, round, array_bytes);
      memset(right, round, array_bytes);
      if (strcmp(argv[1], "put") == 0) {
        require(pd_store_put(store, "left") > 0 && pd_store_put(store, "right") > 0, NULL);
      } else {
        require(pd_store_snapshot(store) > 0, NULL);
      }
      printf("%d\n", round);
    }
  }
  require(pd_store_close(store) == PD_OK, NULL);
  return 0;
}
