/* Plays with the C library, and prints what it learns in the lines that e2e_test.go reads. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "repnode.h"

typedef struct { repnode_vec2 pos; repnode_text name; uint32_t score; } Thing;
typedef struct { repnode_text who, text; } Line;

static const repnode_member thing[] = {
    REPNODE_MEMBER(Thing, pos, "Pos", REPNODE_VEC2),
    REPNODE_MEMBER(Thing, name, "Name", REPNODE_TEXT),
    REPNODE_MEMBER(Thing, score, "Score", REPNODE_UINT32),
};
static const repnode_member line[] = {
    REPNODE_MEMBER(Line, who, "Who", REPNODE_TEXT),
    REPNODE_MEMBER(Line, text, "Text", REPNODE_TEXT),
};
static const repnode_member way[] = {{"Way", REPNODE_VEC2, 0, sizeof(repnode_vec2), NULL}};

static void check(int32_t result) {
    if (result < 0) {
        printf("ended %s\n", repnode_error());
        exit(result != REPNODE_E_ENDED);
    }
}

static void start(repnode_client client) {
    const repnode_struct runner = REPNODE_STRUCT(Thing, "Runner", thing), coin = REPNODE_STRUCT(Thing, "Coin", thing);
    const repnode_struct said = REPNODE_STRUCT(Line, "Said", line), say = REPNODE_STRUCT(Line, "Say", line);
    const repnode_struct steer = REPNODE_STRUCT(repnode_vec2, "Steer", way);
    const repnode_vec2 west = {-1, 0};
    const Line hello = {{"", 0}, {"hello", 5}};
    repnode_type type;
    check(repnode_mirror(client, &runner, REPNODE_CHANGES, &type));
    check(repnode_mirror(client, &coin, REPNODE_CHANGES, &type));
    check(repnode_receive(client, &said, &type));
    check(repnode_inputs(client, &steer, &type));
    check(repnode_set_input(type, &west, sizeof west));
    check(repnode_sender(client, &say, &type));
    check(repnode_send(type, 0, &hello, sizeof hello));
}

static void show(repnode_client client, const repnode_event *e) {
    const Thing *t = e->value;
    repnode_info info;
    if (repnode_get_info(client, e->object, &info, sizeof info) < 0) return; /* it went in the same update */
    printf("object %" PRIu64 " %" PRIu64 " %s %ld %ld %" PRIu32 "\n", e->object, info.tick,
           t->name.data ? t->name.data : "coin", lround(100.0 * t->pos.x), lround(100.0 * t->pos.y), t->score);
}

int main(int argc, char **argv) {
    repnode_client client;
    check(repnode_connect(REPNODE_ABI, argv[argc - 1], &client));
    for (;; fflush(stdout)) {
        const repnode_event *e;
        int32_t count = repnode_update(client, 10, &e);
        for (check(count); count > 0; count--, e++) {
            const Line *said = e->value;
            if (e->kind == REPNODE_JOINED) start(client);
            if (e->kind == REPNODE_SPAWN || e->kind == REPNODE_CHANGE) show(client, e);
            if (e->kind == REPNODE_DESPAWN) printf("gone %" PRIu64 "\n", e->object);
            if (e->kind == REPNODE_MESSAGE) printf("said %s %s\n", said->who.data, said->text.data);
        }
    }
}
