#ifndef PERDURE_ANNOTATE_H
#define PERDURE_ANNOTATE_H

/* Facts for `perdure lint`, which defines PD_LINT. Anywhere else they compile to nothing, and this header
 * needs no library. See docs/lint.md. */

#ifdef PD_LINT
#define PD_LINT_FACT(fact) __attribute__((annotate("perdure." fact)))
#define PD_ENTRY PD_LINT_FACT("entry") __attribute__((used))
#else
#define PD_LINT_FACT(fact)
/* Before a function: all that it writes must be durable when it returns. If no function has this, every
 * externally visible one is checked. */
#define PD_ENTRY
#endif

/* Before a field that vouches for the other fields of its struct, as a `valid` flag does. */
#define PD_SENTINEL PD_LINT_FACT("sentinel")
/* The same, for only one of them, or for a field or all of another struct: "value", "log.entries", "log". */
#define PD_SENTINEL_OF(data) PD_LINT_FACT("sentinel " data)
/* Before a field that holds a pointer or an offset: what that leads to must be durable before it is stored.
 */
#define PD_DURABLE PD_LINT_FACT("durable")
/* Before a field that a restart resets or rebuilds, so that it need not be durable. */
#define PD_VOLATILE PD_LINT_FACT("volatile")

/* Before a function, or its declaration. Its body is not looked into. The first three act on the range that
 * its parameters give, in one of the forms that docs/lint.md lists. */

/* It starts a write-back, which a later fence completes. */
#define PD_FLUSH PD_LINT_FACT("flush")
/* It writes back, and fences. */
#define PD_FLUSH_FENCE PD_LINT_FACT("flush-fence")
/* It writes past the cache, which a later fence completes. With one pointer and one integer, it stores that.
 */
#define PD_NT_STORE PD_LINT_FACT("nt-store")
/* It is a fence. */
#define PD_FENCE PD_LINT_FACT("fence")
/* It returns a new block of persistent memory. */
#define PD_ALLOC PD_LINT_FACT("alloc")
/* It has no bearing on what is durable. */
#define PD_SKIP PD_LINT_FACT("skip")

#endif
