// Marks what the shared library exports. Everything else in it is hidden.
#ifndef CONVOY_EXPORT_H
#define CONVOY_EXPORT_H

#define CONVOY_EXPORT __attribute__((visibility("default")))

#endif
