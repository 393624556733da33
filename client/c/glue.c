#include "glue.h"

/* A call into Go stays on the caller's thread, so this is the caller's. */
char *glue_error(void) {
    static _Thread_local char text[GLUE_ERROR_SIZE];
    return text;
}

void glue_step(repnode_step step, void *value, const void *input, uint64_t user) { step(value, input, user); }

#ifdef _WIN32
#include <windows.h>

/* Go's threads outlive FreeLibrary, so it must do nothing. Go's linker sees to the same for dlclose on Linux. */
__attribute__((constructor)) static void stay_loaded(void) {
    HMODULE self;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (LPCWSTR)(void *)stay_loaded, &self);
}
#endif
