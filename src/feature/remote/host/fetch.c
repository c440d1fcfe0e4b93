#include "feature/remote/host/fetch.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/io/staged_file.h"
#include "profile/replay.h"
#include "symbols/files/file_search.h"

#define FILE_SIZE_LIMIT (2048 * MIB)

enum {
    /* With a fetched binary, stacks may unwind further and reach another that is missing. */
    MOST_ROUNDS = 4
};

struct fetcher {
    struct link *link;
    struct fetch_totals *totals;
    struct intern asked; /* paths in the cache */
};

static bool is_module(int fd, const struct module *module)
{
    struct elf_image *image = NULL;
    struct error ignored;
    bool is_same = elf_image_open(fd, module->path, &image, &ignored) == 0 &&
                   (module->build_id.size ? build_id_equal(&module->build_id, &image->build_id)
                                          : module->code_hash == elf_image_code_hash(image));

    elf_image_close(image);
    return is_same;
}

/* Receives the module's file from the board, and commits it if it is the one that ran. */
static int receive(struct fetcher *fetcher, const struct module *module, struct staged_file *file,
                   struct error *err)
{
    struct message message = {0};
    uint64_t size = 0;
    int status = link_send(fetcher->link, MESSAGE_FETCH, module->path, strlen(module->path), err);

    while (!status && !(status = link_read_message(fetcher->link, &message, err)) &&
           message.type != MESSAGE_FILE_END) {
        if (message.type != MESSAGE_FILE)
            continue;
        size += message.size;
        if (size > FILE_SIZE_LIMIT)
            status = error_set(err, EFBIG, "%s is larger than the limit of %s", module->path,
                               format_size(FILE_SIZE_LIMIT).text);
        else if ((status = file_write_all(file->fd, message.bytes, message.size)))
            error_os(err, -status, "write %s", file->name);
    }
    if (status)
        return status;

    int board_code = (int)message_number(&message);

    if (board_code || !is_module(file->fd, module)) {
        warning_print("cannot fetch %s: %s; give the report a copy with --symbols", module->path,
                      board_code ? strerror(board_code) : "it is not the file that ran");
        return 0;
    }
    fetcher->totals->files++;
    fetcher->totals->bytes += size;
    return staged_file_commit(file, err);
}

/* The path in the cache comes from the build-id or code hash, never from the board's path. */
static int fetch_module(struct fetcher *fetcher, const struct module *module, struct error *err)
{
    AUTO_FREE char *path = module_cache_path(module);
    size_t asked = fetcher->asked.values.count;
    AUTO_FREE_WITH(staged_file_close) struct staged_file file = {0};

    if (!path || intern_string(&fetcher->asked, path) < asked)
        return 0;
    file_make_parents(path, S_IRWXU);
    unlink(path); /* a damaged copy: a good one would have been used */

    /* OUTPUT_CAPTURE makes the file readable by its owner only. */
    int status = staged_file_open(&file, path, OUTPUT_CAPTURE, err);

    if (status < 0)
        error_remedy(err, "Set XDG_CACHE_HOME to a folder that you can write, or use --no-fetch.");
    return status ?: receive(fetcher, module, &file, err);
}

static bool is_wanted(struct replay *replay, struct module *module)
{
    return module->kind == MODULE_FILE && module->path[0] == '/' &&
           strlen(module->path) <= MESSAGE_CHUNK_SIZE &&
           !symbolizer_files(replay->symbolizer, module)->binary;
}

static int unwind_sample(void *context, struct error *err)
{
    struct replay *replay = context;

    (void)err;
    if (replay->record.type == PERF_RECORD_SAMPLE)
        replay_stack(replay);
    return 0;
}

/* Returns 1 if another round could find more. */
static int fetch_round(struct fetcher *fetcher, const char *capture_path, struct error *err)
{
    struct replay_options options = {.path = capture_path};
    AUTO_FREE_WITH(replay_close) struct replay replay;
    size_t files = fetcher->totals->files;
    int status = replay_open(&replay, &options, err);

    replay_attach(&replay, (struct replay_consumer){unwind_sample, NULL, &replay});
    status = status ?: replay_run(&replay, err);
    vec_each (site, &replay.stacks.sites) {
        if (!status && is_wanted(&replay, site->module))
            status = fetch_module(fetcher, site->module, err);
    }
    return status
               ?: fetcher->totals->files > files &&
                      replay.quality.by_end[STACK_COMPLETE] < replay.quality.stacks;
}

int fetch_binaries(struct link *link, const char *capture_path, struct fetch_totals *totals,
                   struct error *err)
{
    struct fetcher fetcher = {.link = link, .totals = totals};
    int status = 1;

    for (int round = 0; status > 0 && round < MOST_ROUNDS; round++)
        status = fetch_round(&fetcher, capture_path, err);
    intern_free(&fetcher.asked);
    return status < 0 ? status : 0;
}
