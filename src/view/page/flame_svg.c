#include "view/page/flame_svg.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "view/page/markup.h"
#include "view/phrases.h"
#include "view/report.h"

/* In pixels. The script reads those that it needs from the drawing. */
enum {
    USUAL_WIDTH = 1200,
    MARGIN = 16,
    HEADER_HEIGHT = 92,
    ROW_HEIGHT = 19,
    TEXT_INSET = 4,
    TEXT_BASELINE = 13,
    TITLE_BASELINE = 31,
    SUBTITLE_BASELINE = 57,
    LEGEND_BASELINE = 77
};
#define COLUMN_WIDTH 7.25 /* of the 12-pixel monospace font */
#define TITLE_COLUMN_WIDTH 11.0

#define MOST_FRAMES 30000    /* beyond this many frames, the narrowest are not drawn */
#define MOST_OMITTED 2000000 /* if more frames are undrawn, search sees only the drawn */

/* A node's place, as fractions of the whole width. */
struct box {
    struct flame_amount total[FLAME_SIDE_COUNT];
    struct flame_amount self; /* with the code that was inlined into it */
    double left;
    double width;
    double filled; /* by the children placed so far */
    bool is_drawn;
};

struct drawing {
    const struct flame_picture *picture;
    const struct flame_tree *tree;
    FILE *out;
    unsigned width;
    struct box *boxes; /* by node */
    uint32_t *order;
    size_t omitted;       /* frames that are not drawn */
    double omitted_width; /* of the widest of them */
    uint32_t depth;
    bool has_kind[CODE_KIND_COUNT];
};

static const struct flame_label *label_of(const struct flame_tree *tree, uint32_t node)
{
    static const struct flame_label root = {.name = "all", .module = "", .kind = CODE_THREAD};

    return node ? &tree->labels.items[tree->nodes.items[node].step >> STEP_LABEL_SHIFT] : &root;
}

static double share(const struct drawing *drawing, double weight, enum flame_side side)
{
    return weight / drawing->boxes[0].total[side].weight;
}

/* The value that a comparison uses for one side: its weight, or its share. */
static double compared(const struct drawing *drawing, const struct box *box, enum flame_side side)
{
    double weight = box->total[side].weight;

    return drawing->picture->compares_amounts ? weight : share(drawing, weight, side);
}

/* A comparison makes room for both sides, so that code which has gone still shows. */
static double extent(const struct drawing *drawing, const struct box *box)
{
    if (!drawing->picture->is_comparison)
        return box->total[FLAME_CURRENT].weight;
    return compared(drawing, box, FLAME_CURRENT) + compared(drawing, box, FLAME_BASE);
}

static void add_amount(struct flame_amount *sum, struct flame_amount more)
{
    sum->weight += more.weight;
    sum->samples += more.samples;
}

static void place_boxes(struct drawing *drawing)
{
    const struct flame_node *nodes = drawing->tree->nodes.items;
    struct box *boxes = drawing->boxes;

    for (size_t id = drawing->tree->nodes.count; id-- > 0;) {
        for (enum flame_side side = 0; side < FLAME_SIDE_COUNT; side++) {
            add_amount(&boxes[id].total[side], nodes[id].self[side]);
            if (id)
                add_amount(&boxes[nodes[id].parent].total[side], boxes[id].total[side]);
        }
    }
    for (uint32_t id = 1; id < drawing->tree->nodes.count; id++) {
        if (nodes[id].self[FLAME_CURRENT].weight > 0)
            add_amount(&boxes[flame_tree_holder(drawing->tree, id)].self,
                       nodes[id].self[FLAME_CURRENT]);
    }
    boxes[0].width = 1;
    for (size_t i = 1; i < drawing->tree->nodes.count; i++) {
        struct box *box = &boxes[drawing->order[i]];
        struct box *parent = &boxes[nodes[drawing->order[i]].parent];

        box->width = extent(drawing, box) / extent(drawing, &boxes[0]);
        box->left = parent->left + parent->filled;
        parent->filled += box->width;
    }
}

/* Among equals the shallower comes first, so a frame never comes before its parent. */
static int compare_widths(const void *left_id, const void *right_id, void *context)
{
    const struct drawing *drawing = context;
    const struct flame_node *nodes = drawing->tree->nodes.items;
    uint32_t left = *(const uint32_t *)left_id, right = *(const uint32_t *)right_id;

    return COMPARE(drawing->boxes[right].width, drawing->boxes[left].width)
               ?: COMPARE(nodes[left].depth, nodes[right].depth) ?: COMPARE(left, right);
}

static void choose_frames(struct drawing *drawing)
{
    const struct flame_tree *tree = drawing->tree;
    size_t count = 0;
    AUTO_FREE uint32_t *ranked = memory_alloc(tree->nodes.count, sizeof(*ranked));

    for (uint32_t id = 1; id < tree->nodes.count; id++) {
        if (drawing->boxes[id].width > 0)
            ranked[count++] = id;
    }
    if (count > MOST_FRAMES) {
        qsort_r(ranked, count, sizeof(*ranked), compare_widths, drawing);
        drawing->omitted = count - MOST_FRAMES;
        drawing->omitted_width = drawing->boxes[ranked[MOST_FRAMES]].width;
    }
    drawing->boxes[0].is_drawn = true;
    for (size_t i = 0; i < count - drawing->omitted; i++) {
        drawing->boxes[ranked[i]].is_drawn = true;
        drawing->depth = MAX(drawing->depth, tree->nodes.items[ranked[i]].depth);
        drawing->has_kind[label_of(tree, ranked[i])->kind] = true;
    }
}

static void append_amount(const struct flame_picture *picture, struct flame_amount amount,
                          struct buffer *text)
{
    if (picture->unit)
        weight_append(picture->unit, (uint64_t)fmin(amount.weight, 1e19), picture->event, text);
    else if (amount.weight == floor(amount.weight) && amount.weight <= 1e19)
        buffer_put_text(text, format_count((uint64_t)amount.weight).text);
    else
        buffer_print(text, "%.10g", amount.weight);
    if (amount.samples)
        buffer_print(text, ", %s", format_counted(amount.samples, "sample").text);
}

static void print_figures(const struct drawing *drawing, const char *heading,
                          struct flame_amount amount, enum flame_side side)
{
    AUTO_FREE struct buffer text = {0};

    append_amount(drawing->picture, amount, &text);
    fprintf(drawing->out, "\n%s %s (", heading,
            format_share(share(drawing, amount.weight, side)).text);
    markup_print(drawing->out, buffer_text(&text));
    fputc(')', drawing->out);
}

static void print_change(const struct drawing *drawing, const struct box *box)
{
    double before = compared(drawing, box, FLAME_BASE);
    double after = compared(drawing, box, FLAME_CURRENT);

    print_figures(drawing, "before", box->total[FLAME_BASE], FLAME_BASE);
    print_figures(drawing, "after", box->total[FLAME_CURRENT], FLAME_CURRENT);
    if (before == 0 || after == 0)
        fputs(before == 0 ? "\nnew" : "\ngone", drawing->out);
    else if (drawing->picture->compares_amounts)
        fprintf(drawing->out, "\nchange %+.1f%%", 100 * (after - before) / before);
    else
        fprintf(drawing->out, "\nchange %+.2f points", 100 * (after - before));
}

/* The script takes the frame's name from the first line. */
static void print_tooltip(const struct drawing *drawing, uint32_t id,
                          const struct flame_label *label)
{
    const struct flame_node *node = &drawing->tree->nodes.items[id];
    FILE *out = drawing->out;

    fputs("<title>", out);
    markup_print(out, label->name);
    if (*label->module) {
        fputs("\nin ", out);
        markup_print(out, label->module);
    }
    if (node->step & STEP_INLINED)
        fputs("\ninlined", out);
    if (node->step & STEP_GUESSED)
        fputs("\na guess of the unwinder", out);
    if (drawing->picture->is_comparison) {
        print_change(drawing, &drawing->boxes[id]);
    } else {
        print_figures(drawing, "total", drawing->boxes[id].total[FLAME_CURRENT], FLAME_CURRENT);
        if (!drawing->tree->options.is_inverted && drawing->boxes[id].self.weight > 0)
            print_figures(drawing, "self", drawing->boxes[id].self, FLAME_CURRENT);
    }
    fputs("</title>", out);
}

static void print_fitted(FILE *out, const char *name, double width)
{
    size_t columns = (size_t)fmax((width - 2 * TEXT_INSET) / COLUMN_WIDTH, 0);

    if (text_width(name) <= columns) {
        markup_print(out, name);
    } else if (columns >= 3) {
        AUTO_FREE char *start = memory_copy(name, text_fit(name, columns - 1));

        markup_print(out, start);
        fputs("…", out);
    }
}

static uint32_t frame_colour(const struct drawing *drawing, const struct box *box,
                             const struct flame_label *label)
{
    if (!drawing->picture->is_comparison)
        return label_colour(label);
    return change_colour(
        (compared(drawing, box, FLAME_CURRENT) - compared(drawing, box, FLAME_BASE)) /
        extent(drawing, box));
}

static void print_frame(const struct drawing *drawing, uint32_t id)
{
    const struct flame_node *node = &drawing->tree->nodes.items[id];
    const struct flame_label *label = label_of(drawing->tree, id);
    const struct box *box = &drawing->boxes[id];
    double span = drawing->width - 2 * MARGIN;
    double x = MARGIN + box->left * span, width = box->width * span;
    unsigned y =
        HEADER_HEIGHT +
        ROW_HEIGHT * (drawing->picture->hangs_down ? node->depth : drawing->depth - node->depth);
    FILE *out = drawing->out;

    fprintf(out, "<g%s data-box=\"%u %.10g %.8g\">",
            node->step & (STEP_INLINED | STEP_GUESSED) ? " class=\"marked\"" : "", node->depth,
            box->left, box->width);
    print_tooltip(drawing, id, label);
    fprintf(out, "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"#%06x\"/>",
            x, y, width - fmin(1, width / 4), ROW_HEIGHT - 1, frame_colour(drawing, box, label));
    fprintf(out, "<text x=\"%.1f\" y=\"%u\">", x + TEXT_INSET, y + TEXT_BASELINE);
    print_fitted(out, label->name, width);
    fputs("</text></g>\n", out);
}

/*
 * Lists the frames that are not drawn, in preorder, so that a search can count them. Each line has
 * a frame's depth, the index of its name in "names", and its width unless that repeats. A line with
 * one number says how many drawn frames come before the next line.
 */
static void print_omitted(const struct drawing *drawing)
{
    const struct flame_tree *tree = drawing->tree;
    AUTO_FREE_WITH(intern_free) struct intern names = {0};
    size_t drawn = 0, announced = 0;
    double width = 0;
    FILE *out = drawing->out;

    fputs("<metadata id=\"omitted\">", out);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        uint32_t id = drawing->order[i];
        const struct box *box = &drawing->boxes[id];

        drawn += box->is_drawn;
        if (box->is_drawn)
            continue;
        if (announced != drawn)
            fprintf(out, "%zu\n", announced = drawn);
        fprintf(out, "%u %u", tree->nodes.items[id].depth,
                intern_string(&names, label_of(tree, id)->name));
        if (box->width != width)
            fprintf(out, " %.8g", width = box->width);
        fputc('\n', out);
    }
    fputs("</metadata>\n<metadata id=\"names\">", out);
    for (uint32_t id = 0; id < names.values.count; id++) {
        markup_print(out, intern_get(&names, id));
        fputc('\n', out);
    }
    fputs("</metadata>\n", out);
}

static void print_key(FILE *out, double *x, uint32_t colour, const char *name)
{
    fprintf(out,
            "<rect x=\"%.0f\" y=\"%d\" width=\"10\" height=\"10\" rx=\"2\" fill=\"#%06x\"/>"
            "<text class=\"note\" x=\"%.0f\" y=\"%d\">%s</text>\n",
            *x, LEGEND_BASELINE - 9, colour, *x + 15, LEGEND_BASELINE, name);
    *x += 32 + 6.5 * (double)strlen(name);
}

/* A line of the header, cut to fit. Its <title> holds the whole text, for the script to refit. */
static void print_caption(const struct drawing *drawing, const char *id, double x, int y,
                          const char *text)
{
    bool is_title = strcmp(id, "title") == 0;
    double room = drawing->width - MARGIN - x;
    FILE *out = drawing->out;

    fputs("<g class=\"caption\"><title>", out);
    markup_print(out, text);
    fprintf(out, "</title><text id=\"%s\" class=\"note\" x=\"%.0f\" y=\"%d\">", id, x, y);
    print_fitted(out, text, is_title ? room * COLUMN_WIDTH / TITLE_COLUMN_WIDTH : room);
    fputs("</text></g>\n", out);
}

static void print_legend(const struct drawing *drawing)
{
    const struct flame_picture *picture = drawing->picture;
    AUTO_FREE struct buffer note = {0};
    unsigned kinds = 0;
    double x = MARGIN;

    for (enum code_kind kind = 0; kind < CODE_KIND_COUNT; kind++)
        kinds += drawing->has_kind[kind];
    for (enum code_kind kind = 0; kinds > 1 && kind < CODE_KIND_COUNT; kind++) {
        if (drawing->has_kind[kind])
            print_key(drawing->out, &x, code_kind_colour(kind), code_kind_name(kind));
    }
    if (picture->is_comparison) {
        print_key(drawing->out, &x, change_colour(0.8), "grew");
        print_key(drawing->out, &x, change_colour(-0.8), "shrank");
        buffer_print(&note, "Width is the mean of the two %s. ",
                     picture->compares_amounts ? "amounts" : "shares");
    }
    if (drawing->tree->options.is_inverted)
        buffer_put_text(&note, "Inverted: a function, then its callers. ");
    if (drawing->omitted)
        buffer_print(&note, "%s frames of %.2g%% or less are not drawn.",
                     format_count(drawing->omitted).text, 100 * drawing->omitted_width);
    print_caption(drawing, "remark", x, LEGEND_BASELINE, buffer_text(&note));
}

static void print_header(const struct drawing *drawing)
{
    const struct flame_picture *picture = drawing->picture;
    AUTO_FREE struct buffer subtitle = {0};
    FILE *out = drawing->out;

    fprintf(out, "<g id=\"header\"><rect class=\"paper\" width=\"100%%\" height=\"%d\"/>\n",
            HEADER_HEIGHT - 4);
    print_caption(drawing, "title", MARGIN, TITLE_BASELINE, picture->title);
    if (picture->is_comparison) {
        append_amount(picture, drawing->boxes[0].total[FLAME_BASE], &subtitle);
        buffer_put_text(&subtitle, " → ");
    }
    append_amount(picture, drawing->boxes[0].total[FLAME_CURRENT], &subtitle);
    buffer_put_text(&subtitle, picture->subtitle);
    print_caption(drawing, "subtitle", MARGIN, SUBTITLE_BASELINE, buffer_text(&subtitle));
    print_legend(drawing);
    fputs("</g>\n", out);
}

static void print_document(const struct drawing *drawing)
{
    const struct flame_picture *picture = drawing->picture;
    unsigned height = HEADER_HEIGHT + ROW_HEIGHT * (drawing->depth + 1) + MARGIN;
    FILE *out = drawing->out;

    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" "
            "viewBox=\"0 0 %u %u\">\n<title>",
            drawing->width, height, drawing->width, height);
    markup_print(out, picture->title);
    fprintf(out, "</title>\n<style><![CDATA[\n%s]]></style>\n", markup_asset("flame_svg.css"));
    fputs("<rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n", out);
    fprintf(out,
            "<g id=\"frames\" data-margin=\"%d\" data-inset=\"%d\" data-column=\"%g\"%s%s%s%s>\n",
            MARGIN, TEXT_INSET, COLUMN_WIDTH, picture->width ? "" : " data-fills=\"\"",
            picture->hangs_down ? " data-hangs=\"\"" : "",
            picture->is_comparison ? " data-comparison=\"\"" : "",
            drawing->omitted > MOST_OMITTED ? " data-partial=\"\"" : "");
    for (size_t i = 0; i < drawing->tree->nodes.count; i++) {
        if (drawing->boxes[drawing->order[i]].is_drawn)
            print_frame(drawing, drawing->order[i]);
    }
    fputs("</g>\n", out);
    if (drawing->omitted && drawing->omitted <= MOST_OMITTED)
        print_omitted(drawing);
    print_header(drawing);
    fprintf(out, "<script><![CDATA[\n%s%s]]></script>\n</svg>\n", markup_asset("search.js"),
            markup_asset("flame_svg.js"));
}

void flame_svg_write(const struct flame_picture *picture, FILE *out)
{
    struct drawing drawing = {
        .picture = picture,
        .tree = picture->tree,
        .out = out,
        .width = picture->width ?: USUAL_WIDTH,
        .boxes = memory_alloc(picture->tree->nodes.count, sizeof(struct box)),
        .order = flame_tree_order(picture->tree),
    };

    place_boxes(&drawing);
    choose_frames(&drawing);
    print_document(&drawing);
    free(drawing.boxes);
    free(drawing.order);
}
