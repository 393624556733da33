/* dump JOIN_STRING [TICKS] joins any node, and prints lines of JSON:
 *
 *   {"tick":9,"objects":[{"id":1,"class":"Avatar","root":1,"static":0,"owned":true,"fields":{...}},...]}
 *   {"cause":4,"reason":"node shut down"}
 *
 * The first is its whole mirror, by rising id: every TICKS ticks if that is given, and when the connection
 * has ended. The second comes last, and is all that it prints if it could not join.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "repnode.h"

static int32_t check(int32_t result) {
    if (result < 0) {
        fprintf(stderr, "%s\n", repnode_error());
        exit(1);
    }
    return result;
}

static void print_string(const char *text) {
    putchar('"');
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\') printf("\\u%04x", (unsigned)*text);
        else putchar(*text);
    }
    putchar('"');
}

static void print_mirror(repnode_client client, uint64_t tick) {
    int32_t count = check(repnode_objects(client, NULL, 0));
    repnode_id *ids = (repnode_id *)malloc(((size_t)count + 1) * sizeof *ids);
    check(repnode_objects(client, ids, (uint32_t)count));
    printf("{\"tick\":%" PRIu64 ",\"objects\":[", tick);
    for (int32_t i = 0; i < count; i++) {
        repnode_info info;
        const char *fields;
        check(repnode_get_info(client, ids[i], &info, sizeof info));
        check(repnode_object_json(client, ids[i], &fields));
        printf("%s{\"id\":%" PRIu64 ",\"class\":", i ? "," : "", ids[i]);
        print_string(info.class_name);
        printf(",\"root\":%" PRIu64 ",\"static\":%" PRIu64 ",\"owned\":%s,\"fields\":%s}", info.root, info.static_id,
               info.owned ? "true" : "false", fields);
    }
    puts("]}");
    fflush(stdout);
    free(ids);
}

int main(int argc, char **argv) {
    repnode_client client;
    repnode_status status;
    const repnode_event *events;
    uint64_t every = argc == 3 ? strtoull(argv[2], NULL, 10) : 0, next = 0;

    if (argc != 2 && every == 0) {
        fputs("usage: dump JOIN_STRING [TICKS]\n", stderr);
        return 2;
    }
    check(repnode_connect(REPNODE_ABI, argv[1], &client));
    do {
        int32_t result = repnode_update(client, 50, &events);
        if (result != REPNODE_E_ENDED) check(result);
        check(repnode_get_status(client, &status, sizeof status));
        if (status.state == REPNODE_PLAYING && every && status.tick >= next) {
            print_mirror(client, status.tick);
            next = status.tick + every;
        }
    } while (status.state != REPNODE_ENDED);

    if (status.tick_rate) print_mirror(client, status.tick);
    printf("{\"cause\":%" PRIu32 ",\"reason\":", status.cause);
    print_string(status.reason);
    puts("}");
    repnode_close(client);
    return 0;
}
