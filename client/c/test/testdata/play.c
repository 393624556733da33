/* play SCENE JOIN_STRING: the player's half of each scene in play_test.go. */
#include "game.h"

#include <signal.h>
#include <unistd.h>

static bool is(repnode_text text, const char *want) { return text.size == strlen(want) && strcmp(text.data, want) == 0; }

static void check_sample(const Kinds *k, repnode_id target) {
    const int32_t *scores = k->scores.items;
    const Item *items = k->items.items;
    const Stock *stock = k->stock.items;
    CHECK(k->flag && k->i8 == INT8_MIN && k->i16 == INT16_MIN && k->i32 == INT32_MIN && k->i64 == INT64_MIN);
    CHECK(k->u8 == UINT8_MAX && k->u16 == UINT16_MAX && k->u32 == UINT32_MAX && k->u64 == UINT64_MAX);
    CHECK(k->exact == 0.1f && k->precise == 0.1 && k->yaw == -90 && k->flat.x == 1 && k->flat.y == 2);
    CHECK(k->pos.x == 1.25f && k->pos.y == -2.5f && k->pos.z == 3 && k->wide2[1] == 5 && k->wide3[0] == 6 && k->wide3[2] == 8);
    CHECK(k->turn.z == 1 && k->turn.w == 0 && k->target == target && k->colour == (1ull << 39 | 1ull << 31));
    CHECK(is(k->name, "Zoë") && is(k->skin, "desert") && k->blob.size == 3 && memcmp(k->blob.data, "\1\0\2", 4) == 0);
    CHECK(k->ammo == 30 && k->slot == 7 && k->older == 0);
    CHECK(k->scores.count == 3 && scores[0] == -1 && scores[1] == 0 && scores[2] == 1);
    CHECK(k->items.count == 2 && is(items[0].label, "rope") && is(items[1].label, "") && items[1].marks.count == 0);
    CHECK(items[0].marks.count == 2 && memcmp(items[0].marks.items, "\1\2", 2) == 0);
    CHECK(k->stock.count == 2 && is(stock[0].key, "apples") && stock[0].value == 3 && is(stock[1].key, "pears") && stock[1].value == 4);
}

static void fields(void) {
    repnode_type kinds = mirror(&Kinds_layout, REPNODE_CHANGES | REPNODE_INTERPOLATE);
    const repnode_event *e = next(REPNODE_SPAWN);
    repnode_id id;
    Kinds k;
    const char *json;
    CHECK(e->type == kinds && e->detail == 0);
    check_sample(e->value, 2);
    memset(&k, 0xff, sizeof k);
    CHECK(repnode_read(kinds, REPNODE_DRAWN, &id, &k, sizeof k, 1) == 1 && id == e->object);
    check_sample(&k, 2);
    CHECK(repnode_schema_json(client, &json) == (int32_t)strlen(json) && strstr(json, "\"name\":\"Gun.Ammo\""));

    order("change");
    e = next(REPNODE_CHANGE);
    CHECK(e->object == id && e->detail == 15); /* the first four members */
    CHECK(((const Kinds *)e->was)->i8 == INT8_MIN && !((const Kinds *)e->was)->name.data);
    OK(repnode_get(kinds, REPNODE_NEWEST, id, &k, sizeof k));
    CHECK(k.i8 == 5 && k.name.size == 5000 && strlen(k.name.data) == 5000 && k.items.count == 0 && k.items.items);
    CHECK(k.stock.count == 1 && is(((const Stock *)k.stock.items)->key, "pears")); /* past the gap that apples left */
}

static int32_t number(const repnode_event *e) { return ((const Crate *)e->value)->number; }

static void notices(void) {
    repnode_type crates = mirror(&Crate_layout, REPNODE_RESOLVES);
    const repnode_event *e = next(REPNODE_SPAWN);
    repnode_id root = e->object, hidden = ((const Crate *)e->value)->next, child, found;
    repnode_info info;
    Crate two[2] = {{0, 0}, {-1, 0}};
    CHECK(number(e) == 1 && number(e = next(REPNODE_SPAWN)) == 3);
    CHECK(repnode_children(client, root, &child, 1) == 1 && child == e->object);
    OK(repnode_get_info(client, child, &info, sizeof info));
    CHECK(info.root == root && strcmp(info.class_name, "Crate") == 0 && !info.owned && info.tick > 0);
    CHECK(repnode_read(crates, REPNODE_NEWEST, NULL, two, sizeof(Crate), 1) == 2 && two[1].number == -1);

    FAILS(repnode_get_info(client, hidden, &info, sizeof info), REPNODE_E_MISSING, "does not have object");
    CHECK(repnode_await(client, root, 1) == 1 && repnode_await(client, hidden, 1) == 0);
    OK(repnode_set_level(client, "cellar", 1));
    e = next(REPNODE_RESOLVE);
    CHECK(e->object == root && e->detail == hidden);
    e = next(REPNODE_RESOLVE);
    CHECK(e->object == 0 && e->detail == hidden);
    CHECK(repnode_find_static(client, 77, &found) == 0 && found == hidden);
    OK(repnode_set_level(client, "cellar", 0));
    e = next(REPNODE_DESPAWN);
    CHECK(e->object == hidden && e->detail == REPNODE_OUT_OF_SCOPE && number(e) == 2);

    order_and_wait("destroy");
    OK(repnode_set_level(client, "cellar", 1));
    CHECK(next(REPNODE_GONE)->detail == 77 && repnode_find_static(client, 77, &found) == 1 && found == 0);

    order("spawn");
    CHECK(number(next(REPNODE_SPAWN)) == 4);
    order("tear off");
    e = next(REPNODE_DESPAWN);
    CHECK(e->detail == REPNODE_TORN_OFF && number(e) == 5);

    OK(repnode_spawn_failed(client, root, "no mesh"));
    ends(REPNODE_KICKED, "kicked: heard no mesh");
}

static void messages(void) {
    repnode_type out, in;
    const repnode_event *e;
    const int32_t scores[] = {-1, 0, 1};
    const Item items[] = {{{"ropes", 4}, {"\1\2", 2}}, {{NULL, 0}, {NULL, 0}}};
    const Stock stock[] = {{4, {"pears", 5}}, {3, {"apples", 6}}};
    Kinds k = {true, INT8_MIN, INT16_MIN, INT32_MIN, INT64_MIN, UINT8_MAX, UINT16_MAX, UINT32_MAX, UINT64_MAX, 0.1f, 0.1, 270,
               {1, 2}, {1.3f, -2.5f, 3}, {4, 5}, {6, 7, 8}, {0, 0, 1, 0}, 0, 1ull << 39 | 1ull << 31,
               {"Zoë", 4}, {"desert", 6}, {"\1\0\2", 3}, 30, 7, {scores, 3}, {items, 2}, {stock, 2}, 9};
    mirror(&Body_layout, 0);
    e = next(REPNODE_SPAWN);
    CHECK(e->detail == 1);
    k.target = e->object;
    OK(repnode_sender(client, &Kinds_layout, &out));
    OK(repnode_receive(client, &Kinds_layout, &in));
    for (int i = 0; i < 3; i++) OK(repnode_send(out, k.target, &k, sizeof k));
    OK(repnode_flush(client));
    for (int i = 0; i < 3; i++) {
        e = next(REPNODE_MESSAGE);
        CHECK(e->type == in && e->object == k.target);
        check_sample(e->value, k.target);
    }
}

static void interpolation(void) {
    repnode_type trains = mirror(&Train_layout, REPNODE_INTERPOLATE);
    repnode_id id = next(REPNODE_SPAWN)->object;
    Train drawn, newest;
    int between = 0;
    UNTIL(status.synced);
    for (double deadline = now() + 60, last = 0; between < 30; frame(), last = drawn.pos.x) {
        OK(repnode_get(trains, REPNODE_DRAWN, id, &drawn, sizeof drawn));
        OK(repnode_get(trains, REPNODE_NEWEST, id, &newest, sizeof newest));
        CHECK(now() < deadline && drawn.pos.x >= last && drawn.pos.x <= newest.pos.x);
        between += fabs(drawn.pos.x - status.render_time) < 0.01 && drawn.pos.x != floorf(drawn.pos.x);
    }
    CHECK(status.state == REPNODE_PLAYING && strcmp(status.player, "ada") == 0 && !*status.reason && status.tick_rate == 30);
    CHECK(status.render_time < status.time && status.round_trip > 0 && status.round_trip < 5 && status.loss < 0.5);
    CHECK(status.packets > 0 && status.bytes > status.packets && status.bytes_sent > 0 && status.updates > 0);
}

static void step(void *value, const void *input, uint64_t user) {
    Body *body = value;
    const Stick *stick = input;
    CHECK(user == 42);
    FAILS(repnode_close(client), REPNODE_E_BUSY, "in another call");
    body->pos.x += stick->x / 3;
    body->pos.y += stick->y / 3;
}

static void prediction(void) {
    repnode_type bodies = mirror(&Body_layout, 0), trains, sticks;
    repnode_id me = next(REPNODE_SPAWN)->object;
    const repnode_event *e;
    Train before, after;
    Body predicted, newest;
    uint64_t corrections;
    trains = mirror(&Train_layout, 0);
    OK(repnode_inputs(client, &Stick_layout, &sticks));
    OK(repnode_predict(bodies, step, 42));
    UNTIL(status.input_tick && repnode_read(trains, REPNODE_NEWEST, NULL, NULL, 0, 0));
    for (uint64_t first = status.input_tick; status.tick < first; frame()) CHECK(status.state == REPNODE_PLAYING);

    /* On a loaded machine an input can be late, which is a true correction. So judge a stretch that had none. */
    do {
        OK(repnode_read(trains, REPNODE_NEWEST, NULL, &before, sizeof before, 1));
        corrections = status.corrections;
        for (uint64_t end = status.tick + 45; status.tick < end; frame()) {
            Stick stick = {0.2f + 0.13f * (float)(status.input_tick % 7), (float)sin(now() * 9)};
            OK(repnode_set_input(sticks, &stick, sizeof stick));
        }
        OK(repnode_read(trains, REPNODE_NEWEST, NULL, &after, sizeof after, 1));
    } while (after.missed != before.missed);
    CHECK(status.corrections == corrections);
    UNTIL(status.input_tick > status.tick);
    OK(repnode_get(bodies, REPNODE_PREDICTED, me, &predicted, sizeof predicted));
    OK(repnode_get(bodies, REPNODE_NEWEST, me, &newest, sizeof newest));
    CHECK(newest.pos.x > 2 && predicted.pos.x > newest.pos.x);

    order("shove");
    do e = next(REPNODE_CORRECTION);
    while (((const Body *)e->value)->pos.y < 400);
    CHECK(e->object == me && e->type == bodies && ((const Body *)e->was)->pos.y < 400 && status.corrections > corrections);
}

static void resume(void) {
    char pid[32];
    repnode_id me;
    mirror(&Body_layout, 0);
    me = next(REPNODE_SPAWN)->object;
    snprintf(pid, sizeof pid, "%d", (int)getpid());
    order_and_wait(pid);
    raise(SIGSTOP);
    UNTIL(status.state == REPNODE_RESUMING);
    CHECK(next(REPNODE_DESPAWN)->detail == REPNODE_OUT_OF_SCOPE && next(REPNODE_RESUMED) && next(REPNODE_SPAWN)->object == me);
    CHECK(status.state == REPNODE_PLAYING);
}

static void replay(void) {
    repnode_type trains = mirror(&Train_layout, 0);
    Train train;
    float paused;
    next(REPNODE_SPAWN);
    OK(repnode_set_speed(client, 0));
    OK(repnode_seek(client, 300));
    UNTIL(repnode_read(trains, REPNODE_NEWEST, NULL, &train, sizeof train, 1) == 1 && train.pos.x > 8990);
    paused = train.pos.x;
    for (double end = now() + 0.3; now() < end;) frame();
    CHECK(repnode_read(trains, REPNODE_NEWEST, NULL, &train, sizeof train, 1) == 1 && train.pos.x == paused && paused < 9010);
    OK(repnode_set_view(client, 0, 0, 0, 1));
    UNTIL(repnode_read(trains, REPNODE_NEWEST, NULL, NULL, 0, 0) == 0);
}

static void kick(void) {
    repnode_type bodies = mirror(&Body_layout, 0);
    next(REPNODE_SPAWN);
    order("kick");
    ends(REPNODE_KICKED, "kicked: for the test");
    CHECK(repnode_read(bodies, REPNODE_NEWEST, NULL, NULL, 0, 0) == 1);
    FAILS(repnode_set_level(client, "cellar", 1), REPNODE_E_ENDED, "kicked");
}

/* A text counts for 8 bytes more than it has. */
static void largest(void) {
    enum { up = (64 << 10) - 8, down = (1 << 20) - 8 };
    static char text[up + 1];
    repnode_type orders, answers;
    const Order *answer;
    memset(text, 'x', sizeof text);
    OK(repnode_sender(client, &Order_layout, &orders));
    OK(repnode_receive(client, &Order_layout, &answers));
    FAILS(repnode_send(orders, 0, &(Order){{text, up + 1}}, sizeof(Order)), REPNODE_E_LIMIT, "MaxMessageBytes (65536)");
    OK(repnode_send(orders, 0, &(Order){{text, up}}, sizeof(Order)));
    answer = next(REPNODE_MESSAGE)->value;
    CHECK(strlen(answer->text.data) == down && strspn(answer->text.data, "y") == down);
    answer = next(REPNODE_MESSAGE)->value;
    CHECK(strlen(answer->text.data) == up && strspn(answer->text.data, "x") == up);
}

static void mismatch(void) {
    const repnode_member narrow[] = {M(Kinds, u8, "U16", REPNODE_UINT8)};
    const repnode_struct layout = REPNODE_STRUCT(Kinds, "Kinds", narrow);
    repnode_type type;
    FAILS(repnode_mirror(client, &layout, 0, &type), REPNODE_E_ENDED, "field U16");
    ends(REPNODE_INCOMPATIBLE, "incompatible: class Kinds: field U16: the node sends an integer from 0 to 65535, which type uint8 cannot hold");
}

static void refusal(void) { ends(REPNODE_REFUSED, "refused: the match is full"); }

int main(int argc, char **argv) {
    const struct { const char *name; void (*play)(void); } scenes[] = {
        {"fields", fields}, {"notices", notices}, {"messages", messages}, {"interpolation", interpolation}, {"prediction", prediction},
        {"resume", resume}, {"replay", replay}, {"kick", kick}, {"largest", largest}, {"mismatch", mismatch}, {"refusal", refusal},
    };
    CHECK(argc == 3);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(scenes[i].name, argv[1]) != 0) continue;
        OK(repnode_connect(REPNODE_ABI, argv[2], &client));
        if (scenes[i].play != refusal) next(REPNODE_JOINED);
        scenes[i].play();
        OK(repnode_close(client));
        return 0;
    }
    return 2;
}
