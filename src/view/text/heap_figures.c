#include "view/text/heap_figures.h"

static void write_figure(struct json *json, const struct heap_profile *heap, const char *key,
                         const int64_t *values, enum heap_site_field field)
{
    json_known_i64(json, key, heap_profile_knows(heap, field), values[field]);
}

void heap_write_figures(struct json *json, const struct heap_profile *heap,
                        const int64_t values[HEAP_FIELD_COUNT])
{
    for (size_t i = 0; i < HEAP_MEASURE_COUNT; i++)
        write_figure(json, heap, heap_measures[i].name, values, heap_measures[i].field);
    write_figure(json, heap, "peak_blocks", values, SITE_PEAK_BLOCKS);
    write_figure(json, heap, "indirect_bytes", values, SITE_INDIRECT_BYTES);
    write_figure(json, heap, "indirect_blocks", values, SITE_INDIRECT_BLOCKS);
}

void heap_write_timeline(struct json *json, const struct heap_profile *heap)
{
    json_array(json, "timeline");
    vec_each (point, &heap->largest->points) {
        json_object(json, NULL);
        json_thousandths(json, "time_s", point->time / NS_PER_MS);
        json_i64(json, "heap_bytes", point->live);
        json_i64(json, "mapped_bytes", point->mapped);
        json_i64(json, "rss_bytes", point->rss);
        json_end(json);
    }
    json_end(json);
}
