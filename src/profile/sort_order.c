#include "profile/sort_order.h"

#include <strings.h>

#include "base/io/file.h"
#include "base/memory.h"
#include "base/text.h"

static const struct site *site_of(const struct sort_input *input)
{
    return &input->stacks->sites.items[input->frame->site];
}

/* A process whose first thread has no samples is shown with this thread's name. */
static void append_thread(const struct sort_input *input, int32_t tid, struct buffer *text)
{
    const struct task *named = map_get(input->last_tasks, (uint32_t)tid) ?: input->task;

    buffer_print(text, "%7d:%s", tid, named->comm);
}

static struct sort_value comm_value(const struct sort_input *input)
{
    return (struct sort_value){(uintptr_t)input->task->comm, 0};
}

static void comm_label(const struct sort_input *input, struct buffer *text)
{
    text_append(text, input->task->comm);
}

static void comm_json(const struct sort_input *input, struct json *json)
{
    json_string(json, "comm", input->task->comm);
}

static struct sort_value pid_value(const struct sort_input *input)
{
    return (struct sort_value){(uint32_t)input->task->pid, 0};
}

static void pid_label(const struct sort_input *input, struct buffer *text)
{
    append_thread(input, input->task->pid, text);
}

static void pid_json(const struct sort_input *input, struct json *json)
{
    json_i64(json, "pid", input->task->pid);
}

static struct sort_value tid_value(const struct sort_input *input)
{
    return (struct sort_value){(uint32_t)input->task->tid, 0};
}

static void tid_label(const struct sort_input *input, struct buffer *text)
{
    append_thread(input, input->task->tid, text);
}

static void tid_json(const struct sort_input *input, struct json *json)
{
    json_i64(json, "tid", input->task->tid);
}

static struct sort_value cpu_value(const struct sort_input *input)
{
    return (struct sort_value){(uint32_t)input->cpu, 0};
}

static void cpu_label(const struct sort_input *input, struct buffer *text)
{
    buffer_print(text, input->cpu < 0 ? "?" : "%03d", input->cpu);
}

static void cpu_json(const struct sort_input *input, struct json *json)
{
    json_id(json, "cpu", input->cpu);
}

static struct sort_value dso_value(const struct sort_input *input)
{
    return (struct sort_value){site_of(input)->module->id, 0};
}

static void dso_label(const struct sort_input *input, struct buffer *text)
{
    text_append(text, site_of(input)->module->name);
}

static void dso_json(const struct sort_input *input, struct json *json)
{
    json_string(json, "dso", site_of(input)->module->name);
}

static struct sort_value symbol_value(const struct sort_input *input)
{
    return (struct sort_value){input->frame->function, input->frame->is_inlined};
}

static void symbol_label(const struct sort_input *input, struct buffer *text)
{
    buffer_put_text(text, site_of(input)->in_kernel ? "[k] " : "[.] ");
    buffer_put_text(text, stack_frame_label(input->stacks, input->frame));
    buffer_put_text(text, input->frame->is_inlined ? " (inlined)" : "");
}

static void symbol_json(const struct sort_input *input, struct json *json)
{
    json_string(json, "symbol", stack_frame_name(input->stacks, input->frame));
    json_bool(json, "kernel", site_of(input)->in_kernel);
    json_bool(json, "inlined", input->frame->is_inlined);
}

/* Code without lines is grouped by function. Its small ids differ from any pointer. */
static struct sort_value srcline_value(const struct sort_input *input)
{
    const struct frame *frame = input->frame;

    return frame->file ? (struct sort_value){(uintptr_t)frame->file, frame->line}
                       : symbol_value(input);
}

static void srcline_label(const struct sort_input *input, struct buffer *text)
{
    if (input->frame->file)
        buffer_print(text, "%s:%u", path_name(input->frame->file), input->frame->line);
    else
        buffer_print(text, "%s:?", stack_frame_label(input->stacks, input->frame));
}

static void srcline_json(const struct sort_input *input, struct json *json)
{
    json_string(json, "file", input->frame->file);
    json_id(json, "line", input->frame->file ? (int32_t)input->frame->line : -1);
}

static struct sort_value type_value(const struct sort_input *input)
{
    return (struct sort_value){(uintptr_t)site_of(input)->data->type, 0};
}

static void type_label(const struct sort_input *input, struct buffer *text)
{
    buffer_put_text(text, site_of(input)->data->type);
}

static void type_json(const struct sort_input *input, struct json *json)
{
    json_string(json, "type", site_of(input)->data->type);
}

static struct sort_value field_value(const struct sort_input *input)
{
    return (struct sort_value){type_value(input).id, (uintptr_t)site_of(input)->data->field};
}

static void field_label(const struct sort_input *input, struct buffer *text)
{
    buffer_put_text(text, site_of(input)->data->field ?: "-");
}

static void field_json(const struct sort_input *input, struct json *json)
{
    json_string(json, "field", site_of(input)->data->field);
}

#define KEY(name, alias, title, needs_frame)                                      \
    {                                                                             \
#name, alias, title, needs_frame, name##_value, name##_label, name##_json \
    }

const struct sort_key_row sort_keys[SORT_KEY_COUNT] = {
    [SORT_COMM] = KEY(comm, "command", "Command", false),
    [SORT_PID] = KEY(pid, "tgid", "Pid:Command", false),
    [SORT_TID] = KEY(tid, "thread", "Tid:Command", false),
    [SORT_CPU] = KEY(cpu, "cpu", "CPU", false),
    [SORT_MODULE] = KEY(dso, "module", "Shared Object", true),
    [SORT_SYMBOL] = KEY(symbol, "sym", "Symbol", true),
    [SORT_SRCLINE] = KEY(srcline, "line", "Source:Line", true),
    [SORT_TYPE] = KEY(type, "datatype", "Data Type", true),
    [SORT_FIELD] = KEY(field, "typeoff", "Field", true),
};

static enum sort_key find_key(const char *word)
{
    enum sort_key key = 0;

    while (key < SORT_KEY_COUNT && strcasecmp(word, sort_keys[key].name) != 0 &&
           strcasecmp(word, sort_keys[key].alias) != 0)
        key++;
    return key;
}

static int refuse_key(const char *word, struct error *err)
{
    AUTO_FREE struct buffer names = {0};

    for (enum sort_key key = 0; key < SORT_KEY_COUNT - 1; key++)
        buffer_print(&names, "%s%s", key ? ", " : "", sort_keys[key].name);
    error_usage(err, "cannot sort by '%s'", word);
    return error_remedy(err, "The keys are %s and %s.", buffer_text(&names),
                        sort_keys[SORT_KEY_COUNT - 1].name);
}

int sort_order_parse(const char *text, struct sort_order *order, struct error *err)
{
    AUTO_FREE char *words = string_copy(text);
    char *rest = words;

    order->count = 0;
    for (char *word; (word = strsep(&rest, ", "));) {
        /* perf's habit of naming the first column, by which rows are always ordered. */
        if (!*word || strcasecmp(word, "overhead") == 0)
            continue;

        enum sort_key key = find_key(word);

        if (key == SORT_KEY_COUNT)
            return refuse_key(word, err);
        /* A field's name says little without its type's. */
        if (key == SORT_FIELD && !sort_order_has(order, SORT_TYPE))
            order->keys[order->count++] = SORT_TYPE;
        if (!sort_order_has(order, key))
            order->keys[order->count++] = key;
    }
    return order->count ? 0 : refuse_key(text, err);
}

bool sort_order_has(const struct sort_order *order, enum sort_key key)
{
    return items_find(each, order->keys, order->count, *each == key);
}
