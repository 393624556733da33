/* misuse JOIN_STRING JOIN_STRING: each mistake gets an error that names it, and the client plays on. */
#include "game.h"

#include <pthread.h>

#define INVALID(call, words) FAILS(call, REPNODE_E_INVALID, words)

static repnode_type bodies, kinds, sticks, type;
static repnode_id id;
static Body body;

static void step(void *value, const void *input, uint64_t user) { (void)value, (void)input, (void)user; }

/* Every call that takes a handle. */
static void refused_by_all(uint64_t h, int32_t code, const char *words) {
    const char *json;
    repnode_info info;
    FAILS(repnode_mirror(h, &Body_layout, 0, &type), code, words);
    FAILS(repnode_get_info(h, 1, &info, sizeof info), code, words);
    FAILS(repnode_children(h, 1, NULL, 0), code, words);
    FAILS(repnode_find_static(h, 1, &id), code, words);
    FAILS(repnode_await(h, 1, 1), code, words);
    FAILS(repnode_set_level(h, "", 1), code, words);
    FAILS(repnode_spawn_failed(h, 1, ""), code, words);
    FAILS(repnode_receive(h, &Order_layout, &type), code, words);
    FAILS(repnode_sender(h, &Order_layout, &type), code, words);
    FAILS(repnode_flush(h), code, words);
    FAILS(repnode_inputs(h, &Stick_layout, &type), code, words);
    FAILS(repnode_set_view(h, 0, 0, 0, 1), code, words);
    FAILS(repnode_seek(h, 0), code, words);
    FAILS(repnode_set_speed(h, 1), code, words);
    FAILS(repnode_objects(h, NULL, 0), code, words);
    FAILS(repnode_schema_json(h, &json), code, words);
    FAILS(repnode_object_json(h, 1, &json), code, words);
    if (code != REPNODE_E_HANDLE) return;
    FAILS(repnode_update(h, 0, &events), code, words);
    FAILS(repnode_get_status(h, &status, sizeof status), code, words);
    FAILS(repnode_close(h), code, words);
    FAILS(repnode_read(h, 0, NULL, NULL, 0, 0), code, words);
    FAILS(repnode_get(h, 0, 1, &body, sizeof body), code, words);
    FAILS(repnode_send(h, 0, &body, sizeof body), code, words);
    FAILS(repnode_set_input(h, &body, sizeof body), code, words);
    FAILS(repnode_predict(h, step, 0), code, words);
}

static void bad_member(const char *name, uint32_t kind, uint32_t offset, uint32_t size, const repnode_struct *element, const char *words) {
    const repnode_member members[] = {{"Number", REPNODE_INT32, 0, 4, NULL}, {name, kind, offset, size, element}};
    const repnode_struct layout = {"Crate", members, 2, 32};
    type = 1;
    INVALID(repnode_mirror(client, &layout, 0, &type), words);
    CHECK(type == 0);
}

static void descriptions(void) {
    static repnode_struct loop;
    static const repnode_member again[] = {{"", REPNODE_LIST, 0, 16, &loop}};
    loop = (repnode_struct){"Loop", again, 1, 16};
    bad_member(NULL, REPNODE_ID, 8, 8, NULL, "the name of member 1 is null");
    bad_member("Next", 0, 8, 8, NULL, "Crate: field Next: 0 is not a type");
    bad_member("Next", UINT32_MAX, 8, 8, NULL, "4294967295 is not a type");
    bad_member("Next", REPNODE_ID, 8, 4, NULL, "type id takes 8 bytes, and the member has 4");
    bad_member("Next", REPNODE_ID, 25, 8, NULL, "outside a struct of 32");
    bad_member("Next", REPNODE_ID, UINT32_MAX, 8, NULL, "outside a struct of 32");
    bad_member("Next", REPNODE_ID, 2, 8, NULL, "overlaps Number");
    bad_member("Number", REPNODE_ID, 8, 8, NULL, "two fields have this name");
    bad_member("Next", REPNODE_LIST, 8, 16, NULL, "needs an element");
    bad_member("Next", REPNODE_ID, 8, 8, &Body_layout, "no other type takes one");
    bad_member("Next", REPNODE_LIST, 8, 16, &loop, "nest more than 8 deep");
    INVALID(repnode_mirror(client, &(repnode_struct){NULL, NULL, 0, 4}, 0, &type), "name is null");
    INVALID(repnode_mirror(client, &(repnode_struct){"Crate", NULL, 1, 4}, 0, &type), "members is null");
    INVALID(repnode_mirror(client, &(repnode_struct){"Crate", again, UINT32_MAX, 4}, 0, &type), "count is 4294967295");
    INVALID(repnode_mirror(client, &(repnode_struct){"Crate", NULL, 0, 0}, 0, &type), "size of 0");
    INVALID(repnode_mirror(client, NULL, 0, &type), "layout is null");
    INVALID(repnode_mirror(client, &Crate_layout, 0, NULL), "type is null");
    INVALID(repnode_mirror(client, &Crate_layout, 8, &type), "unknown bits 0x8");
    INVALID(repnode_mirror(client, &Body_layout, 0, &type), "Body is mirrored already");
    INVALID(repnode_sender(client, &Crate_layout, &type), "no handler");
    INVALID(repnode_inputs(client, &Order_layout, &type), "not the node's input");
    INVALID(repnode_predict(bodies, step, 0), "needs inputs");
    OK(repnode_inputs(client, &Stick_layout, &sticks));
    INVALID(repnode_inputs(client, &Stick_layout, &type), "already");
    INVALID(repnode_predict(bodies, NULL, 0), "step is null");
    INVALID(repnode_predict(mirror(&Crate_layout, 0), step, 0), "Predicted");
    CHECK(repnode_read(mirror(&(repnode_struct){"Unheard", NULL, 0, 4}, 0), 0, NULL, NULL, 0, 0) == 0);
}

static void arguments(void) {
    FAILS(repnode_update(bodies, 0, &events), REPNODE_E_HANDLE, "is a class, not a client");
    FAILS(repnode_send(sticks, 0, &body, sizeof body), REPNODE_E_HANDLE, "is the input, not a message to the node");
    INVALID(repnode_update(client, 0, NULL), "repnode_update: events is null");
    INVALID(repnode_get_status(client, NULL, sizeof status), "status is null");
    INVALID(repnode_get_status(client, &status, 8), "size is 8");
    INVALID(repnode_read(bodies, 3, NULL, &body, sizeof body, 1), "3 is not a moment");
    INVALID(repnode_read(bodies, 0, NULL, NULL, sizeof body, 1), "values is null");
    INVALID(repnode_read(bodies, 0, NULL, &body, 4, 1), "size is 4, and the struct has 8 bytes");
    INVALID(repnode_get(bodies, 0, 1, NULL, sizeof body), "value is null");
    FAILS(repnode_get(bodies, 0, 1, &body, sizeof body), REPNODE_E_MISSING, "object 1 in this class");
    FAILS(repnode_get(bodies, 0, 0, &body, sizeof body), REPNODE_E_MISSING, "object 0");
    FAILS(repnode_children(client, UINT64_MAX, NULL, 0), REPNODE_E_MISSING, "18446744073709551615");
    FAILS(repnode_spawn_failed(client, 999, ""), REPNODE_E_MISSING, "999");
    INVALID(repnode_get_info(client, 1, NULL, sizeof(repnode_info)), "info is null");
    INVALID(repnode_objects(client, NULL, 1), "ids is null");
    INVALID(repnode_find_static(client, 1, NULL), "object is null");
    INVALID(repnode_schema_json(client, NULL), "json is null");
    INVALID(repnode_set_level(client, NULL, 1), "name is null");
    INVALID(repnode_spawn_failed(client, 1, NULL), "why is null");
    INVALID(repnode_set_input(sticks, NULL, sizeof(Stick)), "input is null");
    INVALID(repnode_set_view(client, NAN, 0, 0, 1), "finite");
    INVALID(repnode_seek(client, NAN), "NaN seconds");
    INVALID(repnode_set_speed(client, -1), "speed of -1");
    for (repnode_id absent = 1000; absent < 1000 + 65536; absent++) OK(repnode_await(client, absent, 1));
    FAILS(repnode_await(client, 999, 1), REPNODE_E_LIMIT, "65536 objects are awaited");
    OK(repnode_await(client, 1000, 0));
    OK(repnode_await(client, 999, 1));
}

static void messages(void) {
    static char large[100000];
    const Item item = {{NULL, 3}, {NULL, 0}};
    OK(repnode_sender(client, &Kinds_layout, &kinds));
    INVALID(repnode_send(kinds, 0, NULL, sizeof(Kinds)), "message is null");
#define SEND(...) repnode_send(kinds, 0, &(Kinds){__VA_ARGS__}, sizeof(Kinds))
    INVALID(SEND(.items = {&item, 1}), "field Items: field Label: it is null, with a count of 3");
    INVALID(SEND(.name = {"", UINT64_MAX}), "field Name: its count of 18446744073709551615");
    INVALID(SEND(.exact = NAN), "Exact is NaN");
    INVALID(SEND(.ammo = 70000), "Gun.Ammo is out of range");
    FAILS(SEND(.blob = {large, sizeof large}), REPNODE_E_LIMIT, "MaxMessageBytes");
    INVALID(repnode_send(kinds, 1, &(Kinds){.flag = true}, sizeof(Kinds)), "does not own object 1");
}

static void *hammer(void *unused) {
    const repnode_event *lent;
    CHECK(!*repnode_error()); /* the main thread's errors are its own */
    for (int i = 0; i < 200; i++) {
        int32_t result = repnode_update(client, 1, &lent);
        CHECK(result >= 0 || result == REPNODE_E_BUSY);
    }
    return unused;
}

int main(int argc, char **argv) {
    pthread_t threads[4];
    repnode_client other;
    CHECK(argc == 3 && repnode_abi() == REPNODE_ABI);
    INVALID(repnode_connect(REPNODE_ABI + 1, argv[1], &client), "built for ABI 2");
    INVALID(repnode_connect(REPNODE_ABI, NULL, &client), "join_string is null");
    INVALID(repnode_connect(REPNODE_ABI, "127.0.0.1:1", &client), "bad join string");
    INVALID(repnode_connect(REPNODE_ABI, argv[1], NULL), "client is null");
    refused_by_all(0, REPNODE_E_HANDLE, "never given out");
    refused_by_all(UINT64_MAX, REPNODE_E_HANDLE, "0xffffffffffffffff");

    OK(repnode_connect(REPNODE_ABI, argv[1], &client));
    refused_by_all(client, REPNODE_E_JOINING, "not joined yet");
    next(REPNODE_JOINED);
    bodies = mirror(&Body_layout, 0);
    next(REPNODE_SPAWN);
    descriptions();
    arguments();
    messages();
    for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, hammer, NULL) == 0);
    for (int i = 0; i < 4; i++) CHECK(pthread_join(threads[i], NULL) == 0);
    unread = 0;
    order_and_wait("still there");

    OK(repnode_connect(REPNODE_ABI, argv[2], &other));
    FAILS(repnode_get_status(other, (repnode_status *)8, sizeof status), REPNODE_E_INTERNAL, "nil pointer"); /* a panic in Go */
    FAILS(repnode_update(other, 0, &events), REPNODE_E_INTERNAL, "close the client");
    CHECK(repnode_close_all() == 2 && repnode_close_all() == 0); /* the other while it is joining */
    refused_by_all(client, REPNODE_E_HANDLE, "closed");
    refused_by_all(other, REPNODE_E_HANDLE, "closed");
    refused_by_all(bodies, REPNODE_E_HANDLE, "closed");
    return 0;
}
