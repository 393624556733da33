/* What the Go files need of C besides the public header. */
#pragma once
#include <stdlib.h>

#include "repnode.h"

/* cgo has no const. With these names its prototypes are the header's, so the compiler holds the two together. */
typedef const char const_char;
typedef const void *const_pointer;
typedef const repnode_struct const_struct;
typedef const repnode_event const_event;

char *glue_error(void);
enum { GLUE_ERROR_SIZE = 1024 };
void glue_step(repnode_step step, void *value, const void *input, uint64_t user);
