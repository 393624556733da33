/* A client of examples/hello/server: it walks, and prints who is where. docs/c.md says how to build it. */
#include <stdio.h>
#include <stdlib.h>

#include "repnode.h"

/* The node's Avatar has a Speed too, which this client leaves out. */
typedef struct { repnode_text name; repnode_vec3 pos; } Avatar;
static const repnode_member avatar_members[] = {
    REPNODE_MEMBER(Avatar, name, "Name", REPNODE_TEXT),
    REPNODE_MEMBER(Avatar, pos, "Pos", REPNODE_VEC3),
};
static const repnode_struct avatar_layout = REPNODE_STRUCT(Avatar, "Avatar", avatar_members);

typedef struct { float speed; } Walk;
static const repnode_member walk_members[] = {REPNODE_MEMBER(Walk, speed, "Speed", REPNODE_FLOAT)};
static const repnode_struct walk_layout = REPNODE_STRUCT(Walk, "Walk", walk_members);

static int32_t check(int32_t result) {
    if (result < 0) {
        fprintf(stderr, "%s\n", repnode_error());
        exit(1);
    }
    return result;
}

/* An engine would draw here, at any frame rate. */
static void draw(repnode_type avatars) {
    enum { MOST = 64 };
    Avatar all[MOST];
    int32_t count = check(repnode_read(avatars, REPNODE_DRAWN, NULL, all, sizeof(Avatar), MOST));
    for (int32_t i = 0; i < count && i < MOST; i++) printf("%s is at %.2f\n", all[i].name.data, all[i].pos.x);
    fflush(stdout);
}

int main(int argc, char **argv) {
    repnode_client client;
    repnode_type avatars = 0, walks;
    const repnode_event *events;
    int32_t count;

    check(repnode_connect(REPNODE_ABI, argc > 1 ? argv[1] : "", &client));
    while ((count = repnode_update(client, 16, &events)) >= 0) {
        for (const repnode_event *e = events; count-- > 0; e++) {
            const Avatar *avatar = (const Avatar *)e->value;
            if (e->kind == REPNODE_JOINED) {
                Walk walk = {1.5f};
                check(repnode_mirror(client, &avatar_layout, REPNODE_INTERPOLATE, &avatars));
                check(repnode_sender(client, &walk_layout, &walks));
                check(repnode_send(walks, 0, &walk, sizeof walk));
            } else if (e->kind == REPNODE_SPAWN) {
                printf("%s appears\n", avatar->name.data);
            } else if (e->kind == REPNODE_DESPAWN) {
                printf("%s goes\n", avatar->name.data);
            }
        }
        if (avatars) draw(avatars);
    }
    puts(repnode_error()); /* why the connection ended */
    repnode_close(client);
    return 0;
}
