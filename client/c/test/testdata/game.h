/* The types of game_test.go, and a player that waits for conditions. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "repnode.h"

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: not so: %s\nlast error: %s\n", __FILE__, __LINE__, #condition, repnode_error()), _Exit(1)))
#define OK(call) CHECK((call) >= 0)
#define FAILS(call, code, words) CHECK((call) == (code) && strstr(repnode_error(), words))

typedef struct { repnode_text label; repnode_list marks; } Item;
typedef struct { uint16_t value; repnode_text key; } Stock;
typedef struct {
    bool flag;
    int8_t i8; int16_t i16; int32_t i32; int64_t i64;
    uint8_t u8; uint16_t u16; uint32_t u32; uint64_t u64;
    float exact; double precise; float yaw;
    repnode_vec2 flat; repnode_vec3 pos; double wide2[2], wide3[3];
    repnode_quat turn;
    repnode_id target;
    uint64_t colour;
    repnode_text name, skin, blob;
    uint32_t ammo; /* wider than the node's */
    uint8_t slot;
    repnode_list scores, items, stock;
    int32_t older; /* which the node does not know */
} Kinds;
typedef struct { repnode_vec2 pos; } Body;
typedef struct { float x, y; } Stick;
typedef struct { repnode_vec2 pos; uint32_t missed; } Train;
typedef struct { int32_t number; repnode_id next; } Crate;
typedef struct { repnode_text text; } Order;

#define M REPNODE_MEMBER
#define LAYOUT(T, ...) \
    const repnode_member T##_members[] = {__VA_ARGS__}; \
    const repnode_struct T##_layout = REPNODE_STRUCT(T, #T, T##_members)

LAYOUT(int32_t, {"", REPNODE_INT32, 0, 4, NULL});
LAYOUT(uint8_t, {"", REPNODE_UINT8, 0, 1, NULL});
LAYOUT(Item, M(Item, label, "Label", REPNODE_TEXT), REPNODE_COLLECTION(Item, marks, "Marks", REPNODE_LIST, &uint8_t_layout));
LAYOUT(Stock, M(Stock, key, "Key", REPNODE_TEXT), M(Stock, value, "Value", REPNODE_UINT16));
LAYOUT(Kinds,
       M(Kinds, i8, "I8", REPNODE_INT8), M(Kinds, name, "Name", REPNODE_TEXT),
       REPNODE_COLLECTION(Kinds, items, "Items", REPNODE_LIST, &Item_layout),
       REPNODE_COLLECTION(Kinds, stock, "Stock", REPNODE_MAP, &Stock_layout),
       REPNODE_COLLECTION(Kinds, scores, "Scores", REPNODE_LIST, &int32_t_layout),
       M(Kinds, flag, "Flag", REPNODE_BOOL), M(Kinds, i16, "I16", REPNODE_INT16), M(Kinds, i32, "I32", REPNODE_INT32),
       M(Kinds, i64, "I64", REPNODE_INT64), M(Kinds, u8, "U8", REPNODE_UINT8), M(Kinds, u16, "U16", REPNODE_UINT16),
       M(Kinds, u32, "U32", REPNODE_UINT32), M(Kinds, u64, "U64", REPNODE_UINT64), M(Kinds, exact, "Exact", REPNODE_FLOAT),
       M(Kinds, precise, "Double", REPNODE_DOUBLE), M(Kinds, yaw, "Yaw", REPNODE_FLOAT), M(Kinds, flat, "Flat", REPNODE_VEC2),
       M(Kinds, pos, "Pos", REPNODE_VEC3), M(Kinds, wide2, "Wide2", REPNODE_DVEC2), M(Kinds, wide3, "Wide3", REPNODE_DVEC3),
       M(Kinds, turn, "Turn", REPNODE_QUAT), M(Kinds, target, "Target", REPNODE_ID), M(Kinds, colour, "Colour", REPNODE_BITS),
       M(Kinds, skin, "Skin", REPNODE_TEXT), M(Kinds, blob, "Blob", REPNODE_BYTES), M(Kinds, ammo, "Gun.Ammo", REPNODE_UINT32),
       M(Kinds, slot, "Slots[1]", REPNODE_UINT8), M(Kinds, older, "Older", REPNODE_INT32));
LAYOUT(Body, M(Body, pos, "Pos", REPNODE_VEC2));
LAYOUT(Stick, M(Stick, x, "X", REPNODE_FLOAT), M(Stick, y, "Y", REPNODE_FLOAT));
LAYOUT(Train, M(Train, pos, "Pos", REPNODE_VEC2), M(Train, missed, "Missed", REPNODE_UINT32));
LAYOUT(Crate, M(Crate, number, "Number", REPNODE_INT32), M(Crate, next, "Next", REPNODE_ID));
LAYOUT(Order, M(Order, text, "Text", REPNODE_TEXT));

repnode_client client;
repnode_status status;
const repnode_event *events;
int32_t unread; /* of events */

double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

void frame(void) {
    unread = repnode_update(client, 5, &events);
    CHECK(unread >= 0 || unread == REPNODE_E_ENDED);
    OK(repnode_get_status(client, &status, sizeof status));
}

#define UNTIL(condition) for (double deadline = now() + 60; !(condition); frame()) CHECK(now() < deadline)

const repnode_event *skip_to(uint32_t kind) {
    for (; unread > 0; events++)
        if (unread--, events->kind == kind) return events++;
    return NULL;
}

const repnode_event *next(uint32_t kind) {
    const repnode_event *e;
    UNTIL((e = skip_to(kind)));
    return e;
}

repnode_type mirror(const repnode_struct *layout, uint32_t flags) {
    repnode_type type;
    OK(repnode_mirror(client, layout, flags, &type));
    return type;
}

void order(const char *text) {
    static repnode_type orders;
    Order message = {{text, strlen(text)}};
    if (!orders) OK(repnode_sender(client, &Order_layout, &orders));
    OK(repnode_send(orders, 0, &message, sizeof message));
}

/* Returns once the node has done it. */
void order_and_wait(const char *text) {
    static repnode_type answers;
    if (!answers) OK(repnode_receive(client, &Order_layout, &answers));
    order(text);
    CHECK(strcmp(((const Order *)next(REPNODE_MESSAGE)->value)->text.data, text) == 0);
}

void ends(uint32_t cause, const char *reason) {
    UNTIL(status.state == REPNODE_ENDED);
    CHECK(status.cause == cause && strcmp(status.reason, reason) == 0);
    FAILS(repnode_update(client, 0, &events), REPNODE_E_ENDED, reason);
}
