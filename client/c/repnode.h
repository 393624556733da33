/* repnode.h: a repnode client for C, C++ and whatever can call C. docs/c.md is the manual.
 *
 * Errors    A call that returns int32_t gives zero or a count, or a negative REPNODE_E_* code that
 *           repnode_error() explains. Handles, nulls, sizes and descriptions are checked. A pointer
 *           that is not null must point to what the call says.
 * Threads   Any thread can use a client, one at a time: a call that overlaps another on the same client
 *           gets REPNODE_E_BUSY. Clients are independent. The library's own threads never run your code.
 * Memory    You free nothing. The library keeps no pointer of yours after a call, but repnode_predict's.
 *           What it lends you is read-only, and good until that client's next repnode_update or its
 *           repnode_close, unless its comment says otherwise. Text is UTF-8 and ends in a zero byte.
 * Platform  64-bit processes only. The library cannot be unloaded.
 */
#ifndef REPNODE_H
#define REPNODE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises whenever a program must be compiled again. */
#define REPNODE_ABI 1

enum {
    REPNODE_E_INVALID = -1, /* an argument is wrong, or the node's schema does not allow the call */
    REPNODE_E_HANDLE = -2,  /* a handle is zero, closed, made up, or of another kind */
    REPNODE_E_BUSY = -3,    /* the client is in another call */
    REPNODE_E_JOINING = -4, /* REPNODE_JOINED has not come yet */
    REPNODE_E_ENDED = -5,   /* the connection has ended; repnode_get_status has the cause */
    REPNODE_E_MISSING = -6, /* the client does not have the object */
    REPNODE_E_LIMIT = -7,   /* too large, or too much is waiting */
    REPNODE_E_INTERNAL = -8 /* a fault in the library; the client can only be closed */
};

/* Handles are never zero and never used again. A type ends with its client. */
typedef uint64_t repnode_client;
typedef uint64_t repnode_type; /* a class, a message or the input, bound to a struct of yours */
typedef uint64_t repnode_id;   /* an object, the same on the node and on every client; zero is none */

/* The library's REPNODE_ABI. */
int32_t repnode_abi(void);
/* Why this thread's last failed call failed. Never null, and good until its next. */
const char *repnode_error(void);

/* ---- Describing your structs ---- */

typedef struct repnode_vec2 { float x, y; } repnode_vec2;
typedef struct repnode_vec3 { float x, y, z; } repnode_vec3;
typedef struct repnode_quat { float x, y, z, w; } repnode_quat;
/* In these two, the pointer that you are lent is null only if the node has no such field. */
typedef struct repnode_text { const char *data; uint64_t size; } repnode_text;
typedef struct repnode_list { const void *items; uint64_t count; } repnode_list;

enum {
    REPNODE_BOOL = 1, /* one byte, 0 or 1 */
    REPNODE_INT8 = 2, REPNODE_INT16 = 3, REPNODE_INT32 = 4, REPNODE_INT64 = 5,
    REPNODE_UINT8 = 6, REPNODE_UINT16 = 7, REPNODE_UINT32 = 8, REPNODE_UINT64 = 9,
    REPNODE_FLOAT = 10, REPNODE_DOUBLE = 11, /* also for stepped floats and angles */
    REPNODE_VEC2 = 12, REPNODE_VEC3 = 13,    /* floats */
    REPNODE_DVEC2 = 14, REPNODE_DVEC3 = 15,  /* doubles */
    REPNODE_QUAT = 16,
    REPNODE_ID = 17,    /* repnode_id */
    REPNODE_BITS = 18,  /* uint64_t: what the game's own quantiser packed */
    REPNODE_TEXT = 19,  /* repnode_text: a string or a token */
    REPNODE_BYTES = 20, /* repnode_text */
    REPNODE_LIST = 21,  /* repnode_list. An element that is no struct is one member named "" */
    REPNODE_MAP = 22    /* repnode_list, in no set order, of "Key" and "Value" or "Value.Part" */
};

typedef struct repnode_member {
    const char *name; /* of the node's field, such as "Health", "Gun.Ammo" or "Slots[2]" */
    uint32_t type, offset, size;
    const struct repnode_struct *element; /* of a list or a map; otherwise null */
} repnode_member;

/* Members are bound by name. One that the node lacks stays zero, as do bytes that no member covers. One
 * that cannot hold what the node sends ends the connection, with a reason that names it. */
typedef struct repnode_struct {
    const char *name; /* of the node's class or message; an element needs none */
    const repnode_member *members;
    uint32_t count, size;
} repnode_struct;

#define REPNODE_COLLECTION(T, member, name, type, element) \
    { name, type, offsetof(T, member), sizeof(((T *)0)->member), element }
#define REPNODE_MEMBER(T, member, name, type) REPNODE_COLLECTION(T, member, name, type, NULL)
#define REPNODE_STRUCT(T, name, members) { name, members, sizeof(members) / sizeof((members)[0]), sizeof(T) }

/* ---- The connection ---- */

/* What an event is, and what its detail holds. */
enum {
    REPNODE_SPAWN = 1,      /* 1 if the player owns the object */
    REPNODE_CHANGE = 2,     /* bit i for member i, and bit 63 for any later; 0 if only subobjects or owner changed */
    REPNODE_DESPAWN = 3,    /* a departure */
    REPNODE_RESOLVE = 4,    /* the id of an object that has arrived, which a field of this one names */
    REPNODE_MESSAGE = 5,    /* object is the one that it addresses, or zero */
    REPNODE_CORRECTION = 6, /* was and value are the prediction before and after */
    REPNODE_GONE = 7,       /* the static id of a part of the level that is destroyed */
    REPNODE_RESUMED = 8,    /* back after a time-out: every object has left, and will spawn again */
    REPNODE_JOINED = 9      /* comes first and alone: bind your structs now */
};
enum { REPNODE_OUT_OF_SCOPE = 2, REPNODE_DESTROYED = 3, REPNODE_TORN_OFF = 4 };

typedef struct repnode_event {
    uint32_t kind;
    repnode_type type; /* of value; zero if there is none */
    repnode_id object;
    uint64_t detail;
    const void *value; /* your struct: a message, or an object's state after this update, or its last */
    const void *was;   /* of a correction; of a change, the state before this update, less texts and collections */
} repnode_event;

enum { REPNODE_JOINING = 0, REPNODE_PLAYING = 1, REPNODE_RESUMING = 2, REPNODE_ENDED = 3 };
enum {
    REPNODE_LEFT = 0, REPNODE_TIMED_OUT = 1, REPNODE_KICKED = 2, REPNODE_REPLACED = 3, REPNODE_SHUTDOWN = 4,
    REPNODE_REFUSED = 5, REPNODE_OVERLOADED = 6, REPNODE_INCOMPATIBLE = 7,
    REPNODE_UNREACHABLE = 8 /* no socket to the address could be opened */
};

typedef struct repnode_status {
    uint32_t state, cause;       /* cause, once it has ended */
    const char *player, *reason; /* empty until known, and good until repnode_close */
    uint32_t tick_rate, synced;  /* synced is 1 once the node has answered the clock */
    uint64_t tick, input_tick;   /* the newest that was heard of; the newest that has an input */
    double time, render_time;    /* in ticks: the node's now, and that of REPNODE_DRAWN */
    double round_trip, jitter;   /* in seconds */
    double loss;                 /* the share of the node's packets that do not arrive */
    uint64_t packets, bytes;     /* received */
    uint64_t bytes_sent;
    uint64_t late, cancelled;    /* packets that were overtaken; messages whose object was not there */
    uint64_t updates, corrections;
} repnode_status;

/* Starts to join, and returns at once. Pass REPNODE_ABI. */
int32_t repnode_connect(uint32_t abi, const char *join_string, repnode_client *client);
/* Call it once a frame. It applies all that has arrived, sends what is queued, lends the events in order and
 * returns how many. It first waits up to wait_ms for something to do: pass 0 from an engine. Once the
 * connection has ended and its last events are out, it fails with REPNODE_E_ENDED and the reason. */
int32_t repnode_update(repnode_client client, uint32_t wait_ms, const repnode_event **events);
int32_t repnode_get_status(repnode_client client, repnode_status *status, uint32_t size);
/* Leaves, and frees the client. If reliable messages are on their way it waits up to 5 s for them, and fails
 * with REPNODE_E_ENDED if they were not confirmed; the client is freed all the same. */
int32_t repnode_close(repnode_client client);
/* Closes every client of the process that is not in a call, and returns how many: for an editor's reload. */
int32_t repnode_close_all(void);

/* ---- Objects. The mirror can still be read after the connection has ended. ---- */

enum { REPNODE_INTERPOLATE = 1, REPNODE_CHANGES = 2, REPNODE_RESOLVES = 4 };
/* The moment to read. For an object that has no such state, each is the one before it. */
enum { REPNODE_NEWEST = 0, REPNODE_DRAWN = 1, REPNODE_PREDICTED = 2 };

typedef struct repnode_info {
    const char *class_name; /* good until repnode_close */
    repnode_id root;        /* its own id, unless it is a subobject */
    uint64_t static_id, tick;
    uint32_t owned, children;
} repnode_info;

/* Keeps your struct for each object of a class. Spawns and despawns are events; flags add the rest. */
int32_t repnode_mirror(repnode_client client, const repnode_struct *layout, uint32_t flags, repnode_type *type);
/* Copies a whole class, in no set order, to arrays with room for capacity; size is that of one value, and ids
 * may be null. Like each call that takes a capacity, it returns how many there are, which may be more. */
int32_t repnode_read(repnode_type type, uint32_t moment, repnode_id *ids, void *values, uint32_t size, uint32_t capacity);
int32_t repnode_get(repnode_type type, uint32_t moment, repnode_id object, void *value, uint32_t size);
int32_t repnode_get_info(repnode_client client, repnode_id object, repnode_info *info, uint32_t size);
/* An object's subobjects, in order. */
int32_t repnode_children(repnode_client client, repnode_id object, repnode_id *ids, uint32_t capacity);
/* Finds a part of the level, or gives zero. Returns 1 if it is known to be destroyed. */
int32_t repnode_find_static(repnode_client client, uint64_t static_id, repnode_id *object);
/* Returns 1 if the client has the object. If not, and while it is wanted, its arrival is one REPNODE_RESOLVE
 * of no object: this is for an id in a message. */
int32_t repnode_await(repnode_client client, repnode_id object, uint32_t wanted);
int32_t repnode_set_level(repnode_client client, const char *name, uint32_t loaded);
/* Tells the node that the game could not make an object. */
int32_t repnode_spawn_failed(repnode_client client, repnode_id object, const char *why);

/* ---- Messages ---- */

/* Makes each such message an event. Others are skipped. */
int32_t repnode_receive(repnode_client client, const repnode_struct *layout, repnode_type *type);
int32_t repnode_sender(repnode_client client, const repnode_struct *layout, repnode_type *type);
/* Queues a message, on an object that the player owns or on zero. Its texts need not end in a zero byte. */
int32_t repnode_send(repnode_type type, repnode_id on, const void *message, uint32_t size);
/* Sends what is queued now, rather than at the next update. */
int32_t repnode_flush(repnode_client client);

/* ---- Inputs and prediction ---- */

/* Applies one tick's input to a value, as the node does. It runs only inside repnode_update, on its thread,
 * and must return normally. Texts and collections are the newest, and read-only. */
typedef void (*repnode_step)(void *value, const void *input, uint64_t user);

/* Has repnode_update send an input for each of the node's ticks: the last that was set, and zeros before. */
int32_t repnode_inputs(repnode_client client, const repnode_struct *layout, repnode_type *type);
int32_t repnode_set_input(repnode_type type, const void *input, uint32_t size);
/* Predicts the objects of a class that the player owns, for REPNODE_PREDICTED. It needs inputs. User is
 * passed to step as it is. */
int32_t repnode_predict(repnode_type type, repnode_step step, uint64_t user);

/* ---- For spectators and viewers of a replay ---- */

int32_t repnode_set_view(repnode_client client, float x, float y, float z, float range_scale);
int32_t repnode_seek(repnode_client client, double seconds);
int32_t repnode_set_speed(repnode_client client, double speed);

/* ---- For tools, which know no struct. These are slow. ---- */

/* The objects of all classes, by rising id. */
int32_t repnode_objects(repnode_client client, repnode_id *ids, uint32_t capacity);
/* These lend JSON, until the next call of either, and return its length: the node's classes and messages,
 * and an object's fields by name. */
int32_t repnode_schema_json(repnode_client client, const char **json);
int32_t repnode_object_json(repnode_client client, repnode_id object, const char **json);

#ifdef __cplusplus
}
#endif
#endif
