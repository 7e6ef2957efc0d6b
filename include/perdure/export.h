#ifndef PERDURE_EXPORT_H
#define PERDURE_EXPORT_H

/* Marks what the shared library exports. Everything else is hidden. */
#define PERDURE_API __attribute__((visibility("default")))

#endif
