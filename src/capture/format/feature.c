#include "capture/format/feature.h"

#include <inttypes.h>

#include "base/text.h"
#include "capture/format/android.h"
#include "capture/format/tracing_data.h"

const char *feature_fact_key(unsigned type)
{
    static const char *const keys[] = {
        [FEATURE_HOSTNAME] = FACT_HOSTNAME,   [FEATURE_OS_RELEASE] = FACT_KERNEL,
        [FEATURE_VERSION] = FACT_RECORDER,    [FEATURE_ARCH] = FACT_ARCH,
        [FEATURE_CPU_DESCRIPTION] = FACT_CPU, [FEATURE_COMMAND_LINE] = FACT_COMMAND_LINE,
    };

    return type < COUNT_OF(keys) ? keys[type] : NULL;
}

static void read_text_fact(struct capture *capture, unsigned type, struct cursor *bytes)
{
    const char *text = cursor_sized_string(bytes);

    if (*text)
        capture_add_fact(capture, feature_fact_key(type),
                         type == FEATURE_VERSION ? "perf %s" : "%s", text);
}

void feature_read_build_id(struct capture *capture, uint16_t misc, struct cursor bytes)
{
    cursor_u32(&bytes); /* a pid */

    const uint8_t *id_bytes = cursor_take(&bytes, 20);
    size_t size = cursor_u32(&bytes) & 0xff;
    const char *path = cursor_string(&bytes);

    if (bytes.overrun)
        return;

    struct build_id id = build_id_from(id_bytes, misc & MISC_BUILD_ID_HAS_SIZE ? size : 20);
    bool in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    static const struct build_id zeros = {.size = 20};

    if (build_id_equal(&id, &zeros))
        return;
    if (in_kernel && module_kind_of(path, true) == MODULE_KERNEL)
        path = KERNEL_PATH;
    module_table_list_build_id(&capture->modules, path, &id);
}

static void read_build_ids(struct capture *capture, struct cursor *bytes)
{
    while (bytes->left) {
        cursor_u32(bytes);

        uint16_t misc = cursor_u16(bytes);
        uint64_t size = cursor_u16(bytes);

        feature_read_build_id(capture, misc,
                              cursor_slice(bytes, size - sizeof(struct perf_event_header)));
    }
}

static void read_command_line(struct capture *capture, struct cursor *bytes)
{
    struct cursor rest = *bytes;
    AUTO_FREE struct buffer line = {0};
    uint32_t first_number = cursor_u32(&rest);

    /* hiperf has the whole line as one string, where perf has a count of words. */
    if (first_number == rest.left) {
        read_text_fact(capture, FEATURE_COMMAND_LINE, bytes);
        return;
    }
    for (uint32_t count = cursor_u32(bytes); count && bytes->left; count--)
        text_add_shell_word(&line, cursor_sized_string(bytes));
    if (line.size)
        capture_add_fact(capture, FACT_COMMAND_LINE, "%s", buffer_text(&line));
}

static void name_event(struct capture *capture, struct capture_event *event, const char *name)
{
    if (event && *name)
        event->name = arena_string(&capture->arena, name);
}

static void read_event_descriptions(struct capture *capture, struct cursor *bytes)
{
    uint32_t count = cursor_u32(bytes);
    uint32_t attr_size = cursor_u32(bytes);

    for (uint32_t i = 0; i < count && bytes->left; i++) {
        cursor_take(bytes, attr_size);

        uint64_t id_count = cursor_u32(bytes);
        const char *name = cursor_sized_string(bytes);
        struct cursor ids = cursor_slice(bytes, 8 * id_count);
        struct capture_event *event = map_get(&capture->event_by_id, cursor_u64(&ids));

        if (!event && i < capture->events.count)
            event = capture->events.items[i];
        name_event(capture, event, name);
    }
}

void feature_read_event_update(struct capture *capture, struct cursor bytes)
{
    uint64_t kind = cursor_u64(&bytes);
    struct capture_event *event = map_get(&capture->event_by_id, cursor_u64(&bytes));

    if (kind == EVENT_UPDATE_NAME)
        name_event(capture, event, cursor_string(&bytes));
}

static void read_clock_data(struct capture *capture, struct cursor *bytes)
{
    cursor_u64(bytes); /* a version and the clock's id */

    uint64_t wall_clock = cursor_u64(bytes);
    uint64_t sample_clock = cursor_u64(bytes);

    if (bytes->overrun)
        return;
    capture_add_fact(capture, FACT_WALL_CLOCK_NS, "%" PRIu64, wall_clock);
    capture_add_fact(capture, FACT_SAMPLE_CLOCK_NS, "%" PRIu64, sample_clock);
}

static int check_compression(struct cursor *bytes, struct error *err)
{
    cursor_u32(bytes);

    uint32_t method = cursor_u32(bytes);

    if (method <= COMPRESSION_ZSTD)
        return 0;
    return error_set(err, ENOTSUP, "it is compressed by method %u, and perch reads zstd", method);
}

int feature_read(struct capture *capture, unsigned type, struct cursor bytes, struct error *err)
{
    switch (type) {
    case FEATURE_TRACING_DATA:
        tracing_data_read(capture, bytes);
        break;
    case FEATURE_BUILD_ID:
        read_build_ids(capture, &bytes);
        break;
    case FEATURE_CPU_COUNT:
        cursor_u32(&bytes); /* those that exist, before those that are online */
        capture_add_fact(capture, FACT_CPU_COUNT, "%u", cursor_u32(&bytes));
        break;
    case FEATURE_COMMAND_LINE:
        read_command_line(capture, &bytes);
        break;
    case FEATURE_EVENT_DESCRIPTIONS:
        read_event_descriptions(capture, &bytes);
        break;
    case FEATURE_CLOCK_DATA:
        read_clock_data(capture, &bytes);
        break;
    case FEATURE_COMPRESSED:
        return check_compression(&bytes, err);
    case FEATURE_DIRECTORY:
        error_set(err, ENOTSUP, "it is part of a folder from `perf record --threads`");
        return error_remedy(err, "Record without --threads.");
    default:
        if (feature_fact_key(type))
            read_text_fact(capture, type, &bytes);
        else
            android_read_feature(capture, type, bytes);
    }
    return 0;
}
