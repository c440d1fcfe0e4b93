#include "capture/format/writer_features.h"

#include "capture/format/feature.h"
#include "capture/format/tracing_data.h"
#include "capture/trace_format.h"

enum {
    STRING_ALIGNMENT = 8,
    TRACE_PAGE_SIZE = 4096,
};

void attr_encode(const struct perf_event_attr *attr, struct buffer *out)
{
    struct perf_event_attr written = *attr;

    _Static_assert(sizeof(written) >= WRITTEN_ATTR_SIZE, "the kernel's headers are too old");
    written.size = WRITTEN_ATTR_SIZE;
    buffer_put(out, &written, WRITTEN_ATTR_SIZE);
}

static void put_counted_string(struct buffer *out, const char *text)
{
    size_t size = ALIGN_UP(strlen(text) + 1, STRING_ALIGNMENT);

    buffer_put_u32(out, (uint32_t)size);
    strncpy(buffer_extend(out, size), text, size);
}

static void describe_text_facts(struct feature_set *set, const struct capture *capture)
{
    for (unsigned type = 0; type < FEATURES_WRITTEN; type++) {
        const char *key = feature_fact_key(type);
        const char *value = key ? capture_fact(capture, key) : NULL;
        struct buffer *out = &set->sections[type];

        if (!value)
            continue;
        if (type == FEATURE_COMMAND_LINE)
            buffer_put_u32(out, 1); /* as one word */
        put_counted_string(out, value);
    }
}

static void describe_cpu_count(struct buffer *out, const struct capture *capture)
{
    uint32_t count = (uint32_t)capture_fact_number(capture, FACT_CPU_COUNT);

    if (!count)
        return;
    buffer_put_u32(out, count); /* present */
    buffer_put_u32(out, count); /* online */
}

static void describe_clock(struct buffer *out, const struct capture *capture)
{
    const struct perf_event_attr *attr = &capture->events.items[0]->attr;
    uint64_t wall_clock_ns = capture_fact_number(capture, FACT_WALL_CLOCK_NS);

    if (!attr->use_clockid || !wall_clock_ns)
        return;
    buffer_put_u32(out, 1); /* the version */
    buffer_put_u32(out, (uint32_t)attr->clockid);
    buffer_put_u64(out, wall_clock_ns);
    buffer_put_u64(out, capture_fact_number(capture, FACT_SAMPLE_CLOCK_NS));
}

static void describe_events(struct buffer *out, const struct capture *capture)
{
    buffer_put_u32(out, (uint32_t)capture->events.count);
    buffer_put_u32(out, WRITTEN_ATTR_SIZE);
    vec_each (entry, &capture->events) {
        const struct capture_event *event = *entry;

        attr_encode(&event->attr, out);
        buffer_put_u32(out, (uint32_t)event->ids.count);
        put_counted_string(out, event->name);
        buffer_put(out, event->ids.items, event->ids.count * sizeof(uint64_t));
    }
}

static void describe_compression(struct buffer *out, uint32_t inflated_limit)
{
    /* The version, the method, its level and its ratio, which nothing depends on. */
    const uint32_t fields[] = {0, COMPRESSION_ZSTD, 1, 1, inflated_limit};

    if (inflated_limit)
        buffer_put(out, fields, sizeof(fields));
}

static bool is_first_with_format(const struct capture *capture, const struct capture_event *event)
{
    return event->trace_format && event->trace_system &&
           !items_find(earlier, capture->events.items, event->index,
                       (*earlier)->trace_format && (*earlier)->attr.config == event->attr.config);
}

/* No sample lies in such a page, but perf refuses a file that does not describe one. */
static void describe_trace_page(struct buffer *out, unsigned word_size)
{
    AUTO_FREE char *text =
        string_format("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                      "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
                      "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:0;\n",
                      word_size, 8 + word_size, TRACE_PAGE_SIZE - 8 - word_size);

    buffer_put_string(out, "header_page");
    buffer_put_u64(out, strlen(text));
    buffer_put_text(out, text);
}

static void describe_trace_strings(struct buffer *out, const struct capture *capture)
{
    AUTO_FREE struct buffer lines = {0};

    vec_each (fact, &capture->facts) {
        if (strcmp(fact->key, FACT_TRACE_STRINGS) == 0)
            buffer_put_text(&lines, fact->value);
    }
    buffer_put_u32(out, (uint32_t)lines.size);
    buffer_put_text(out, buffer_text(&lines));
}

/* The layout of trace-cmd's trace.dat, version 0.6, with only formats and strings filled in. */
static void describe_tracepoints(struct buffer *out, const struct capture *capture)
{
    const struct arch_ops *arch = capture_arch(capture);
    const uint8_t is_big_endian_and_word_size[] = {0, arch ? (uint8_t)arch->word_size : 8};
    uint32_t count = vec_sum(event, &capture->events, is_first_with_format(capture, *event));

    if (!count)
        return;
    buffer_put_string(out, TRACING_DATA_MAGIC "0.6");
    buffer_put(out, is_big_endian_and_word_size, sizeof(is_big_endian_and_word_size));
    buffer_put_u32(out, TRACE_PAGE_SIZE);
    describe_trace_page(out, is_big_endian_and_word_size[1]);
    buffer_put_string(out, "header_event");
    buffer_put_u64(out, 0);
    buffer_put_u32(out, 0); /* ftrace's own formats */
    buffer_put_u32(out, count);
    vec_each (event, &capture->events) {
        if (!is_first_with_format(capture, *event))
            continue;
        buffer_put_string(out, (*event)->trace_system);
        buffer_put_u32(out, 1);
        buffer_put_u64(out, strlen((*event)->trace_format));
        buffer_put_text(out, (*event)->trace_format);
    }
    buffer_put_u32(out, 0); /* kallsyms */
    describe_trace_strings(out, capture);
    buffer_put_u64(out, 0); /* command names */
    buffer_pad(out, 8);
}

void feature_set_describe(struct feature_set *set, const struct capture *capture,
                          uint32_t inflated_limit)
{
    describe_text_facts(set, capture);
    describe_cpu_count(&set->sections[FEATURE_CPU_COUNT], capture);
    describe_clock(&set->sections[FEATURE_CLOCK_DATA], capture);
    describe_events(&set->sections[FEATURE_EVENT_DESCRIPTIONS], capture);
    describe_compression(&set->sections[FEATURE_COMPRESSED], inflated_limit);
    describe_tracepoints(&set->sections[FEATURE_TRACING_DATA], capture);
}

void feature_set_add_build_id(struct feature_set *set, const struct module *module)
{
    struct buffer *out = &set->sections[FEATURE_BUILD_ID];
    uint16_t mode =
        module_kind_is_kernel(module->kind) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;

    if (!module->build_id.size)
        return;

    size_t start = record_begin(out, 0, mode | MISC_BUILD_ID_HAS_SIZE);

    buffer_put_u32(out, UINT32_MAX); /* the host, not a guest */
    buffer_put(out, module->build_id.bytes, sizeof(module->build_id.bytes));
    buffer_put_u32(out, module->build_id.size);
    record_put_name(out, start, module->kind == MODULE_KERNEL ? module->name : module->path);
    record_finish(out, start);
}

size_t feature_set_trailer_size(const struct feature_set *set)
{
    size_t size = 0;

    for (size_t type = 0; type < FEATURES_WRITTEN; type++)
        if (set->sections[type].size)
            size += sizeof(struct file_section) + set->sections[type].size;
    return size;
}

void feature_set_encode_trailer(const struct feature_set *set, uint64_t offset,
                                struct file_header *header, struct buffer *out)
{
    for (size_t type = 0; type < FEATURES_WRITTEN; type++)
        offset += set->sections[type].size ? sizeof(struct file_section) : 0;
    for (size_t type = 0; type < FEATURES_WRITTEN; type++) {
        struct file_section section = {offset, set->sections[type].size};

        if (!section.size)
            continue;
        header->features[0] |= 1ULL << type;
        buffer_put(out, &section, sizeof(section));
        offset += section.size;
    }
    for (size_t type = 0; type < FEATURES_WRITTEN; type++)
        buffer_put(out, set->sections[type].bytes, set->sections[type].size);
}

static void encode_event_names(const struct capture *capture, struct buffer *out)
{
    vec_each (event, &capture->events) {
        if (!(*event)->ids.count)
            continue;

        size_t start = record_begin(out, RECORD_EVENT_UPDATE, 0);

        buffer_put_u64(out, EVENT_UPDATE_NAME);
        buffer_put_u64(out, (*event)->ids.items[0]);
        record_put_name(out, start, (*event)->name);
        record_finish(out, start);
    }
}

void feature_set_encode_records(const struct feature_set *set, const struct capture *capture,
                                struct buffer *out)
{
    const struct buffer *formats = &set->sections[FEATURE_TRACING_DATA];

    for (size_t type = FEATURE_BUILD_ID + 1; type < FEATURES_WRITTEN; type++) {
        const struct buffer *section = &set->sections[type];

        if (!section->size || section->size > RECORD_SIZE_LIMIT - 16)
            continue;

        size_t start = record_begin(out, RECORD_FEATURE, 0);

        buffer_put_u64(out, type);
        buffer_put(out, section->bytes, section->size);
        record_finish(out, start);
    }
    encode_event_names(capture, out);
    if (formats->size) {
        size_t start = record_begin(out, RECORD_TRACING_DATA, 0);

        /* The data follows the record, outside its size. */
        buffer_put_u32(out, (uint32_t)formats->size);
        record_finish(out, start);
        buffer_put(out, formats->bytes, formats->size);
    }
}

void feature_set_free(struct feature_set *set)
{
    for (size_t type = 0; type < FEATURES_WRITTEN; type++)
        buffer_free(&set->sections[type]);
}
