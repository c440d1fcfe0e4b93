/* `heap report --format json`. */
#include "feature/heap/heap_report.h"
#include "view/capture_quality.h"
#include "view/phrases.h"
#include "view/text/heap_figures.h"

enum {
    SCHEMA = 1
};

static void write_site(struct json *json, const struct heap_profile *heap,
                       const struct heap_site *site, frame_vec *frames)
{
    struct stack_table *stacks = heap->profile->stacks;

    json_object(json, NULL);
    stack_table_expand(stacks, site->stack, frames);
    json_stack(json, "lines", stacks, frames, 0);
    heap_write_figures(json, heap, site->values);
    json_i64(json, "growth_bytes_per_min", site->growth);
    json_end(json);
}

static void write_process(struct json *json, const struct heap_profile *heap,
                          const struct heap_history *process)
{
    const struct task *task = &heap->profile->tasks.items[process->task];
    const int64_t *values = process->values;

    json_object(json, NULL);
    json_string(json, "comm", task->comm);
    json_id(json, "pid", task->pid);
    json_i64(json, "peak_bytes", values[PROCESS_PEAK_BYTES]);
    json_i64(json, "live_bytes", values[PROCESS_LIVE_BYTES]);
    json_i64(json, "rss_bytes", values[PROCESS_RSS_BYTES]);
    json_i64(json, "leak_scans", values[PROCESS_SCANS]);
    json_bool(json, "attached", values[PROCESS_FLAGS] & PROCESS_IS_ATTACHED);
    json_bool(json, "forked", values[PROCESS_FLAGS] & PROCESS_IS_FORKED);
    json_bool(json, "scan_is_final", values[PROCESS_FLAGS] & PROCESS_SCAN_IS_FINAL);
    json_bool(json, "scan_is_cautious", values[PROCESS_FLAGS] & PROCESS_SCAN_IS_CAUTIOUS);
    json_end(json);
}

static int compare_sites(const void *left_site, const void *right_site)
{
    const struct heap_site *left = left_site, *right = right_site;

    return COMPARE(right->values[SITE_PEAK_BYTES], left->values[SITE_PEAK_BYTES])
               ?: COMPARE(right->values[SITE_ALLOCATED_BYTES], left->values[SITE_ALLOCATED_BYTES]) ?: COMPARE(left->stack, right->stack);
}

void heap_write_json(struct heap_profile *heap, FILE *out)
{
    const struct replay *replay = heap->replay;
    AUTO_FREE frame_vec frames = {0};
    struct json json;

    json_begin_document(&json, out, SCHEMA);
    json_double(&json, "elapsed_s", (double)heap->elapsed_ns / NS_PER_S);
    json_bool(&json, "truncated",
              replay_totals(replay)->is_truncated ||
                  capture_fact(&replay->capture, FACT_REACHED_SIZE_LIMIT));
    json_bool(&json, "estimated", heap->sample_interval);
    json_u64(&json, "sample_bytes", heap->sample_interval);
    heap_write_figures(&json, heap, heap->totals);
    quality_write_stacks(&json, &replay->quality, &replay->capture.modules);
    quality_write_remarks(&json, &replay->capture);
    json_array(&json, "processes");
    vec_each (process, &heap->processes) {
        if (process->is_chosen)
            write_process(&json, heap, process);
    }
    json_end(&json);
    json_array(&json, "threads");
    vec_each (thread, &heap->threads) {
        const struct task *task = &heap->profile->tasks.items[thread->task];

        json_object(&json, NULL);
        json_thread(&json, task->comm, task->pid, task->tid);
        json_i64(&json, "stack_used_bytes", thread->values[THREAD_STACK_BYTES]);
        json_i64(&json, "stack_size_bytes", thread->values[THREAD_STACK_SIZE]);
        json_end(&json);
    }
    json_end(&json);
    heap_write_timeline(&json, heap);
    vec_sort(&heap->sites, compare_sites);
    json_array(&json, "sites");
    vec_each (site, &heap->sites)
        write_site(&json, heap, site, &frames);
    json_end(&json);
    json_end(&json);
}
