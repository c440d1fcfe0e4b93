#include "view/export/export.h"

void export_source_init(struct export_source *source, const struct replay *replay,
                        struct profile *profile, uint32_t series, bool is_alone)
{
    *source = (struct export_source){.replay = replay, .profile = profile};
    vec_push(&source->series, series);
    if (is_alone)
        return;
    for (uint32_t other = 0; other < profile->series.count; other++) {
        const struct series *candidate = &profile->series.items[other];

        if (other != series && (candidate->samples || capture_is_of_heap(&replay->capture)) &&
            candidate->is_sampled == profile->series.items[series].is_sampled)
            vec_push(&source->series, other);
    }
}

bool export_column(const struct export_source *source, const struct profile_row *row,
                   size_t *column)
{
    for (*column = 0; *column < source->series.count; ++*column) {
        if (source->series.items[*column] == row->key.series)
            return true;
    }
    return false;
}
