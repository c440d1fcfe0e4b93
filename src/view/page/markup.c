#include "view/page/markup.h"

#include <math.h>

#include "base/io/embedded.h"
#include "base/text.h"

void markup_print(FILE *out, const char *text)
{
    AUTO_FREE struct buffer clean = {0};

    text_append(&clean, text);
    for (const char *next = buffer_text(&clean); *next;) {
        size_t plain = strcspn(next, "&<>\"'");

        fwrite(next, 1, plain, out);
        next += plain;
        if (*next)
            fprintf(out, "&#%d;", *next++);
    }
}

const char *markup_asset(const char *name)
{
    AUTO_FREE char *path = string_format("src/view/page/assets/%s", name);

    return embedded_find(path)->data;
}

static const struct {
    const char *name;
    uint32_t from, to;
} palettes[CODE_KIND_COUNT] = {
    [CODE_PROGRAM] = {"program", 0xf79d72, 0xfbd380},
    [CODE_LIBRARY] = {"library", 0x6fcbc6, 0xcfe388},
    [CODE_KERNEL] = {"kernel", 0x8ab8f2, 0xb6bdf7},
    [CODE_JIT] = {"JIT", 0xcfa2ee, 0xe6b8ea},
    [CODE_THREAD] = {"thread", 0xc3cad4, 0xc3cad4},
    [CODE_WAITING] = {"waiting", 0xefa3ae, 0xf6c5cc},
    [CODE_UNKNOWN] = {"unknown", 0xcbc2b8, 0xdfd8cf},
};

static uint32_t blend(uint32_t from, uint32_t to, double fraction)
{
    uint32_t colour = 0;

    for (unsigned shift = 0; shift < 24; shift += 8) {
        double low = from >> shift & 0xff, high = to >> shift & 0xff;

        colour |= (uint32_t)lround(low + (high - low) * fraction) << shift;
    }
    return colour;
}

/* From 0 to 1. */
static double scatter(const char *text)
{
    uint64_t hash = 0;

    for (; *text; text++)
        hash = hash_mix(hash + (uint8_t)*text);
    return (double)(hash >> 56) / 255;
}

uint32_t label_colour(const struct flame_label *label)
{
    double shade = scatter(label->name);

    /* One library's functions stay close, so that the step into another shows. */
    if (label->kind == CODE_LIBRARY)
        shade = 0.3 * shade + 0.7 * scatter(label->module);
    return blend(palettes[label->kind].from, palettes[label->kind].to, shade);
}

uint32_t code_kind_colour(enum code_kind kind)
{
    return blend(palettes[kind].from, palettes[kind].to, 0.5);
}

const char *code_kind_name(enum code_kind kind)
{
    return palettes[kind].name;
}

uint32_t change_colour(double change)
{
    /* The exponent makes even a change of 10% visible. */
    return blend(0xdcdfe4, change > 0 ? 0xf4705f : 0x5c9ff2, pow(fmin(fabs(change), 1), 0.6));
}
