#include "feature/trace/syscall_findings.h"

#include <errno.h>

#include "base/number.h"
#include "base/text.h"

/* docs/reference/trace.md states these. */
enum {
    MANY_CALLS = 1000,
    SMALL_TRANSFER = 256,
    MANY_SYNCS = 10,
    SYNC_SHARE_DIVISOR = 4,
};

struct finder {
    struct arena *arena;
    syscall_finding_vec *findings;
    const struct summary_row *row;
};

PRINTF_LIKE(4)
static void add(const struct finder *finder, const char *kind, uint64_t count, const char *format,
                ...)
{
    const char *text = arena_format(finder->arena, "%s %s", format_count(count).text,
                                    ARENA_FORMAT_ARGUMENTS(finder->arena, format));

    vec_push(finder->findings, (struct syscall_finding){kind, text, finder->row});
}

static void look_at_transfers(const struct finder *finder, const struct transfers *transfers,
                              bool is_write)
{
    if (transfers->calls < MANY_CALLS || transfers->bytes / transfers->calls >= SMALL_TRANSFER)
        return;

    unsigned size = (unsigned)((transfers->bytes + transfers->calls / 2) / transfers->calls);

    add(finder, is_write ? "small-writes" : "small-reads", transfers->calls,
        "%s of %u byte%s%s %s %s; %s", is_write ? "writes" : "reads", size, plural(size),
        transfers->bytes == transfers->calls * transfers->largest ? "" : " on average",
        is_write ? "to" : "from", finder->row->name,
        is_write ? "buffer them" : "read more at once, into a buffer");
}

static void look_at_file(const struct finder *finder, uint64_t elapsed_ns)
{
    const struct summary_row *row = finder->row;

    /* An eventfd or the like takes only a few bytes a call, and datagrams cannot be merged. */
    if (text_starts_with(row->name, "anon_inode:") || text_starts_with(row->name, "UDP") ||
        text_starts_with(row->name, "CAN"))
        return;
    look_at_transfers(finder, &row->written, true);
    if (row->full_reads > row->read.calls / 2)
        look_at_transfers(finder, &row->read, false);
    if (row->opens >= MANY_CALLS && *row->name == '/')
        add(finder, "reopening", row->opens, "opens of %s; keep it open", row->name);
    if (row->syncs >= MANY_SYNCS && row->sync_ns > elapsed_ns / SYNC_SHARE_DIVISOR)
        add(finder, "syncs", row->syncs, "syncs of %s took %s; sync once for several changes",
            row->name, format_duration(row->sync_ns).text);
}

static void look_at_syscall(const struct finder *finder)
{
    const struct summary_row *row = finder->row;

    vec_each (part, &row->parts) {
        if (!part->is_error || part->calls < MANY_CALLS)
            continue;
        if (part->id == ENOENT)
            add(finder, "missing-files", part->calls,
                "calls of %s found no such file; shorten the search, or keep its result",
                row->name);

        /* A program that waits in epoll also reads until EAGAIN, but only once for each wait. */
        if (part->id == EAGAIN && part->calls > row->calls / 4 * 3 &&
            !text_starts_with(row->name, "futex"))
            add(finder, "polling", part->calls,
                "calls of %s found nothing ready; wait in poll or epoll", row->name);
    }
    if (row->calls >= MANY_CALLS && strcmp(row->name, "sched_yield") == 0)
        add(finder, "polling", row->calls, "calls of sched_yield; wait on a condition variable");
}

void syscall_findings_list(const struct syscall_summary *summary, uint64_t elapsed_ns,
                           struct arena *arena, syscall_finding_vec *findings)
{
    vec_each (row, &summary->files)
        look_at_file(&(struct finder){arena, findings, row}, elapsed_ns);
    vec_each (row, &summary->syscalls)
        look_at_syscall(&(struct finder){arena, findings, row});
}
