/* Follows the waits to their roots. */
#ifndef UTRACE_DIAGNOSE_CAUSES_H
#define UTRACE_DIAGNOSE_CAUSES_H

#include "decoder/diagnose/waits.h"

/* Sets the root of every wait, and finds the deadlocks. False after an error. */
bool causes_find(struct waits *waits);

#endif
