/* What this process may use of the machine, and what it has used. */
#ifndef NNC_FRONTEND_MACHINE_H
#define NNC_FRONTEND_MACHINE_H

#include "runtime/os/support.h"

enum { MOST_THREADS = 256 };

/* Both heed a container's limits. */
int usable_cores(void);
uint64_t usable_memory(void);

uint64_t peak_resident_bytes(void);

/* By nnc_seconds. Call it before the process first waits for anything or starts a thread. */
double clock_at_process_start(void);

/* Writes "12.3 MB" and returns `text`. */
enum { QUANTITY_TEXT = 32 };
const char *quantity_text(double amount, const char *unit, char text[QUANTITY_TEXT]);

#endif
