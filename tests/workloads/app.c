/*
 * usage: app [forever]
 * The program of the tutorials: it reads more than a cache holds, then sleeps.
 */
#include <string.h>
#include <unistd.h>

enum {
    LINE_BYTES = 64,
    LINES = 16384,
    PASSES = 8
};

static volatile char data[LINES * LINE_BYTES];

__attribute__((noipa)) static void process_data(void)
{
    for (int line = 0; line < LINES * PASSES; line++)
        (void)data[line % LINES * LINE_BYTES];
}

int main(int argc, char **argv)
{
    int is_endless = argc > 1 && strcmp(argv[1], "forever") == 0;

    do {
        process_data();
        usleep(is_endless ? 500000 : 1000);
    } while (is_endless);
    return 0;
}
