/* Reads a Python pickle as data. Opcodes that would import, call or build anything are refused by name. */
#ifndef UTRACE_READER_TORCH_PICKLE_H
#define UTRACE_READER_TORCH_PICKLE_H

#include "decoder/reader/torch/tree.h"

/* Protocols 2 to 5. */
bool pickle_recognises(const void *start, size_t size);

/* `bytes` must outlive the tree. Release it even if this fails. */
bool pickle_read(struct tree *tree, const void *bytes, size_t size);

#endif
