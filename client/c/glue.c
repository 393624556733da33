#include "glue.h"

/* A call into Go stays on the caller's thread, so this is the caller's. */
char *glue_error(void) {
    static _Thread_local char text[GLUE_ERROR_SIZE];
    return text;
}

void glue_step(repnode_step step, void *value, const void *input, uint64_t user) { step(value, input, user); }
