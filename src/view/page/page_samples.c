/*
 * Every sample, so that the page can add up any selection exactly. The numbers are varints, a
 * column at a time, in the order in which page_model.js reads them:
 *
 *   nodes, each before those under it: depth, step
 *   rows:                              series, thread, node, leaf site
 *   the timeline, in order:            nanoseconds since the one before, row, weight
 */
#include "base/number.h"
#include "view/page/markup.h"
#include "view/page/page.h"

static void write_colour(struct json *json, const char *key, uint32_t colour)
{
    json_string(json, key, format_short("#%06x", colour).text);
}

static void write_labels(const struct flame_tree *tree, struct json *json)
{
    json_array(json, "kinds");
    for (enum code_kind kind = 0; kind < CODE_KIND_COUNT; kind++) {
        json_object(json, NULL);
        json_string(json, "name", code_kind_name(kind));
        write_colour(json, "colour", code_kind_colour(kind));
        json_end(json);
    }
    json_end(json);
    json_array(json, "labels");
    vec_each (label, &tree->labels) {
        json_array(json, NULL);
        json_string(json, NULL, label->name);
        json_string(json, NULL, label->module);
        json_u64(json, NULL, label->kind);
        write_colour(json, NULL, label_colour(label));
        if (label->name != label->whole_name) {
            AUTO_FREE char *full = string_format("%s%s", label->whole_name, label->parameters);

            json_string(json, NULL, full);
        }
        json_end(json);
    }
    json_end(json);
}

/* A thread that was renamed is still one, under its last name. Returns each task's thread. */
static uint32_t *write_threads(const struct profile *profile, struct json *json)
{
    uint32_t *thread_of_task = memory_alloc(profile->tasks.count, sizeof(*thread_of_task));
    AUTO_FREE VEC(struct task) threads = {0};
    AUTO_FREE_WITH(intern_free) struct intern ids = {0};

    vec_each (task, &profile->tasks) {
        int32_t key[] = {task->pid, task->tid};
        uint32_t id = intern_bytes(&ids, key, sizeof(key));

        vec_extend(&threads, id + 1);
        threads.items[id] = *task;
        thread_of_task[task - profile->tasks.items] = id;
    }
    json_array(json, "threads");
    vec_each (thread, &threads) {
        json_object(json, NULL);
        json_string(json, "name", thread->comm);
        json_i64(json, "pid", thread->pid);
        json_i64(json, "tid", thread->tid);
        json_end(json);
    }
    json_end(json);
    return thread_of_task;
}

/* Returns each node's place in the order. */
static uint32_t *pack_nodes(const struct flame_tree *tree, struct buffer *numbers)
{
    AUTO_FREE uint32_t *order = flame_tree_order(tree);
    uint32_t *places = memory_alloc(tree->nodes.count, sizeof(*places));

    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        places[order[i]] = i;
        buffer_put_varint(numbers, tree->nodes.items[order[i]].depth);
    }
    for (uint32_t i = 0; i < tree->nodes.count; i++)
        buffer_put_varint(numbers, tree->nodes.items[order[i]].step);
    return places;
}

static int compare_samples(const void *left_sample, const void *right_sample)
{
    const struct timed_sample *left = left_sample, *right = right_sample;

    return COMPARE(left->time, right->time) ?: COMPARE(left->row, right->row);
}

/* Times start from a whole second, since a JavaScript number cannot hold a 64-bit time. */
static void pack_timeline(struct profile *profile, struct json *json, struct buffer *numbers)
{
    vec_sort(&profile->timeline, compare_samples);

    uint64_t origin_s = profile->timeline.items[0].time / NS_PER_S;
    uint64_t last = origin_s * NS_PER_S;

    json_u64(json, "origin_s", origin_s);
    vec_each (sample, &profile->timeline) {
        buffer_put_varint(numbers, sample->time - last);
        last = sample->time;
    }
    vec_each (sample, &profile->timeline)
        buffer_put_varint(numbers, sample->row);
    vec_each (sample, &profile->timeline)
        buffer_put_varint(numbers, sample->weight);
}

void page_write_samples(const struct page *page, struct json *json, struct buffer *numbers)
{
    struct profile *profile = page->profile;
    AUTO_FREE_WITH(flame_tree_free) struct flame_tree tree;

    flame_tree_init(&tree, (struct flame_options){0});

    AUTO_FREE uint32_t *node_of_row = flame_tree_add_rows(&tree, profile, ANY_SERIES);
    AUTO_FREE uint32_t *thread_of_task = write_threads(profile, json);

    flame_tree_shorten(&tree, profile->stacks->labels.wants_full);

    AUTO_FREE uint32_t *places = pack_nodes(&tree, numbers);

    vec_each (row, &profile->rows)
        buffer_put_varint(numbers, row->key.series);
    vec_each (row, &profile->rows)
        buffer_put_varint(numbers, thread_of_task[row->key.task]);
    for (size_t i = 0; i < profile->rows.count; i++)
        buffer_put_varint(numbers, places[node_of_row[i]]);
    vec_each (row, &profile->rows)
        buffer_put_varint(numbers, stack_table_get(profile->stacks, row->key.stack).sites[0]);
    pack_timeline(profile, json, numbers);

    write_labels(&tree, json);
    json_object(json, "counts");
    json_u64(json, "nodes", tree.nodes.count);
    json_u64(json, "rows", profile->rows.count);
    json_u64(json, "timeline", profile->timeline.count);
    json_u64(json, "sites", profile->stacks->sites.count);
    json_end(json);
}
