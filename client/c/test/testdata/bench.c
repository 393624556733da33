/* bench JOIN_STRING OBJECTS prints a figure and its unit on each line. */
#include "game.h"

typedef struct { repnode_vec3 pos; float yaw; uint8_t health; repnode_text name; } Mover;
LAYOUT(Mover, M(Mover, pos, "Pos", REPNODE_VEC3), M(Mover, yaw, "Yaw", REPNODE_FLOAT), M(Mover, health, "Health", REPNODE_UINT8),
       M(Mover, name, "Name", REPNODE_TEXT));

static int rising(const void *a, const void *b) { return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b); }

static double median(double *times, size_t count) {
    qsort(times, count, sizeof *times, rising);
    return times[count / 2];
}

/* The median of some batches of calls, back to back, in nanoseconds for each of so many things in a call. */
#define TIME(unit, calls, things, call) do { \
    double times[9]; \
    for (int batch = 0; batch < 9; batch++) { \
        double start = now(); \
        for (uint32_t i = 0; i < (calls); i++) OK(call); \
        times[batch] = now() - start; \
    } \
    printf("%.1f " unit "\n", median(times, 9) * 1e9 / (calls) / (things)); \
} while (0)

/* As a game calls it: 60 times a second, with caches that have gone cold meanwhile. */
static void frames(repnode_type movers, repnode_id *ids, Mover *all, uint32_t count) {
    enum { TICKS = 60 };
    double updates[TICKS], reads[TICKS];
    for (int ticks = 0; ticks < TICKS;) {
        double start, updated;
        int32_t news;
        nanosleep(&(struct timespec){0, 16666667}, NULL);
        start = now();
        OK(news = repnode_update(client, 0, &events));
        updated = now();
        OK(repnode_read(movers, REPNODE_DRAWN, ids, all, sizeof *all, count));
        reads[ticks] = now() - updated;
        updates[ticks] = updated - start;
        ticks += news > 0;
    }
    printf("%.1f µs/frame-update\n%.1f µs/frame-read\n", median(updates, TICKS) * 1e6, median(reads, TICKS) * 1e6);
}

int main(int argc, char **argv) {
    uint32_t count = argc == 3 ? (uint32_t)atoi(argv[2]) : 0;
    repnode_id *ids = calloc(count, sizeof *ids);
    Mover *all = calloc(count, sizeof *all);
    repnode_type movers, sticks, orders;
    Stick stick = {0, 0};
    Order message = {{"hello", 5}};
    CHECK(count > 0);
    OK(repnode_connect(REPNODE_ABI, argv[1], &client));
    next(REPNODE_JOINED);
    movers = mirror(&Mover_layout, REPNODE_INTERPOLATE | REPNODE_CHANGES);
    UNTIL(status.synced && repnode_read(movers, REPNODE_NEWEST, NULL, NULL, 0, 0) == (int32_t)count);
    for (double end = now() + 0.5; now() < end;) frame();

    frames(movers, ids, all, count);
    TIME("ns/object-drawn", 100000 / count, count, repnode_read(movers, REPNODE_DRAWN, ids, all, sizeof *all, count));
    TIME("ns/object-newest", 100000 / count, count, repnode_read(movers, REPNODE_NEWEST, ids, all, sizeof *all, count));
    TIME("ns/get-drawn", 20000, 1, repnode_get(movers, REPNODE_DRAWN, ids[i % count], all, sizeof *all));
    TIME("ns/abi", 20000, 1, repnode_abi());
    TIME("ns/status", 20000, 1, repnode_get_status(client, &status, sizeof status));
    TIME("ns/idle-update", 20000, 1, repnode_update(client, 0, &events));
    OK(repnode_inputs(client, &Stick_layout, &sticks));
    TIME("ns/set-input", 20000, 1, repnode_set_input(sticks, &stick, sizeof stick));
    OK(repnode_sender(client, &Order_layout, &orders));
    TIME("ns/send", 100, 1, repnode_send(orders, 0, &message, sizeof message));
    OK(repnode_close(client));
    return 0;
}
