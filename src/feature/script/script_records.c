#include "feature/script/script_records.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/text.h"

bool script_record_is_shown(const struct shown_records *shown, const struct record *record)
{
    switch (record->type) {
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return shown->tasks;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return shown->mappings;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return shown->switches;
    case PERF_RECORD_LOST:
        return shown->losses;
    default:
        return false;
    }
}

static void append_file_identity(const struct record_mapping *mapping, struct buffer *text)
{
    if (mapping->build_id.size)
        buffer_print(text, " <%s>", build_id_format(&mapping->build_id).text);
    else
        buffer_print(text, " %02x:%02x %" PRIu64 " %" PRIu64, mapping->device_major,
                     mapping->device_minor, mapping->inode, mapping->inode_generation);
}

static void append_mapping(const struct record *record, struct buffer *text)
{
    const struct record_mapping *mapping = &record->mapping;
    bool is_plain = record->type == PERF_RECORD_MMAP;

    buffer_print(text, "PERF_RECORD_MMAP%s %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64,
                 is_plain ? "" : "2", record->pid, record->tid, mapping->start, mapping->length,
                 mapping->file_offset);
    if (is_plain) {
        buffer_print(text, "]: %c ", record->misc & PERF_RECORD_MISC_MMAP_DATA ? 'r' : 'x');
    } else {
        append_file_identity(mapping, text);
        buffer_print(text, "]: %c%c%c%c ", mapping->protection & PROT_READ ? 'r' : '-',
                     mapping->protection & PROT_WRITE ? 'w' : '-',
                     mapping->protection & PROT_EXEC ? 'x' : '-',
                     mapping->flags & MAP_SHARED ? 's' : 'p');
    }
    text_append(text, mapping->path);
}

static void append_switch(const struct record *record, struct buffer *text)
{
    bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    bool is_preempted = is_out && record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    bool has_other = record->type == PERF_RECORD_SWITCH_CPU_WIDE;

    buffer_print(text, "PERF_RECORD_SWITCH%s %-3s %-7s", has_other ? "_CPU_WIDE" : "",
                 is_out ? "OUT" : "IN", is_preempted ? "preempt" : "");
    if (has_other)
        buffer_print(text, "  %s pid/tid: %5d/%-5d", is_out ? "next" : "prev", record->other.pid,
                     record->other.tid);
}

void script_record_append(const struct record *record, struct buffer *text)
{
    switch (record->type) {
    case PERF_RECORD_COMM:
        buffer_print(
            text, "PERF_RECORD_COMM%s: ", record->misc & PERF_RECORD_MISC_COMM_EXEC ? " exec" : "");
        text_append(text, record->comm);
        buffer_print(text, ":%d/%d", record->pid, record->tid);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        buffer_print(text, "PERF_RECORD_%s(%d:%d):(%d:%d)",
                     record->type == PERF_RECORD_FORK ? "FORK" : "EXIT", record->pid, record->tid,
                     record->other.pid, record->other.tid);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        append_mapping(record, text);
        break;
    case PERF_RECORD_LOST:
        buffer_print(text, "PERF_RECORD_LOST lost %" PRIu64, record->lost);
        break;
    default:
        append_switch(record, text);
    }
}
