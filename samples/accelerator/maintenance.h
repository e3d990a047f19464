/* The driver's background work, under two locks that it records. */
#ifndef MAINTENANCE_H
#define MAINTENANCE_H

#include <stdbool.h>

/* Starts a thread that evicts memory and one that resets queues. They run until the process ends. */
bool maintenance_start(void);

/* Returns once they have made no progress for that long. By then it has reported that. */
void maintenance_watch(long timeout_ms);

#endif
