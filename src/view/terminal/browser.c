#include "view/terminal/browser.h"

#include "base/text.h"
#include "view/next_command.h"
#include "view/terminal/outline_table.h"
#include "view/terminal/pager.h"

struct browser {
    struct view view;
    struct browser_options options; /* `report` holds the user's choices */
    char thread_name[80];           /* the name of the thread that the user zoomed into */

    bool is_loaded;
    struct report report;
    struct outline outline;
    struct outline_table table;
    struct scroller scroller;
};

static const struct outline_row *selected_row(const struct browser *browser)
{
    size_t cursor = browser->scroller.cursor;

    return cursor < browser->outline.rows.count ? &browser->outline.rows.items[cursor] : NULL;
}

/* Rebuilds the rows. The cursor stays on the same row if that row still exists. */
static void build_rows(struct browser *browser)
{
    const struct outline_row *selected = selected_row(browser);
    uint64_t id = selected ? selected->id : 0;

    outline_build(&browser->outline, &browser->report, browser->scroller.search);
    selected = vec_find(row, &browser->outline.rows, row->id == id);
    browser->scroller.cursor = selected ? (size_t)(selected - browser->outline.rows.items) : 0;
}

static void load(struct browser *browser)
{
    const struct browser_options *chosen = &browser->options;
    struct report_options options = chosen->report;

    report_options_fit_stacks(&options, chosen->profile);
    report_free(&browser->report);
    report_build(&browser->report, chosen->profile, chosen->capture, &options);
    outline_table_measure(&browser->table, &browser->report);
    build_rows(browser);
    browser->is_loaded = true;
}

void browser_reload(struct view *view)
{
    struct browser *browser = (struct browser *)view;
    const struct outline_row *row = selected_row(browser);
    bool stays_at_top = !browser->scroller.cursor && !(row && row->is_open);

    load(browser);
    if (stays_at_top)
        browser->scroller.cursor = 0;
}

static void draw_title(const struct browser *browser, struct screen *screen)
{
    const struct browser_options *options = &browser->options;
    const struct series *series = report_series(&browser->report);
    size_t count = options->profile->series.count;
    uint64_t samples = 0;
    AUTO_FREE struct buffer text = {0};

    if (options->report.is_side_by_side) {
        buffer_print(&text, " all events");
    } else {
        buffer_print(&text, " %s", series->name);
        if (count > 1)
            buffer_print(&text, " (%u of %zu)", options->report.histogram.series + 1, count);
    }
    vec_each (each, &options->profile->series)
        samples += options->report.is_side_by_side || each == series ? each->samples : 0;
    buffer_put_text(&text, ": ");
    if (series->is_sampled)
        weight_append(&weight_units[UNIT_SAMPLES], samples, NULL, &text);
    else
        weight_append(series->unit, series->weight, series->name, &text);
    buffer_print(&text, " %s %s%s", options->live ? "from" : "in", options->title,
                 options->live && options->live->is_frozen ? "  [frozen]" : "");
    screen_new_row(screen, true, 0);
    screen_put_field(screen, COLOUR_PLAIN, buffer_text(&text), screen->width, false);
}

static void draw_zoom(const struct browser *browser, struct screen *screen)
{
    const struct report *report = &browser->report;
    const struct histogram_options *zoom = &report->options.histogram;
    AUTO_FREE struct buffer text = {0};

    if (zoom->has_tid)
        buffer_print(&text, ", thread %d (%s)", zoom->tid, browser->thread_name);
    if (zoom->module)
        buffer_print(&text, ", %s", zoom->module->name);
    if (text.size) {
        uint64_t weight = report->histogram.totals[zoom->series].weight;

        buffer_print(&text, ": %s of the whole",
                     format_share(report_share(report, zoom->series, weight)).text);
    }
    if (browser->scroller.search[0]) {
        buffer_print(&text, ", names with '");
        text_append(&text, browser->scroller.search);
        buffer_print(&text, "'");
    }
    if (text.size) {
        screen_new_row(screen, false, 0);
        screen_put(screen, COLOUR_PLAIN, " Only");
        screen_put(screen, COLOUR_PLAIN, buffer_text(&text) + 1);
    }
}

static void draw_footer(struct browser *browser, struct screen *screen)
{
    const struct browser_options *options = &browser->options;
    const struct histogram_options *zoom = &options->report.histogram;
    char hints[128];

    snprintf(hints, sizeof(hints), "? keys  q quit%s%s%s%s%s%s  / search  t thread  d module",
             zoom->has_tid || zoom->module || browser->scroller.search[0] ? "  Esc undo" : "",
             report_series(&browser->report)->is_wait_time ? "  i waits" : "",
             browser->report.options.graph_order != GRAPH_NONE ? "  Enter open" : "",
             options->profile->series.count > 1 ? "  Tab event" : "",
             options->annotator ? "  a annotate" : "", options->live ? "  f freeze" : "");

    /* Drop hints from the end until the rest fit beside the row number. */
    for (char *gap; strlen(hints) + 10 > screen->width && (gap = strrchr(hints, ' '));) {
        while (gap > hints && !(gap[0] == ' ' && gap[1] == ' '))
            gap--;
        *gap = '\0';
    }
    scroller_put_footer(&browser->scroller, screen, hints, browser->outline.rows.count);
}

static void draw(struct view *view, struct screen *screen)
{
    struct browser *browser = (struct browser *)view;
    const struct live_controls *live = browser->options.live;

    /* Load on the first draw, so that warnings from the symbol search appear on the screen. */
    if (!browser->is_loaded)
        load(browser);
    draw_title(browser, screen);
    if (live && live->headline.parts[0].text) {
        screen_new_row(screen, false, 0);
        screen_put_spaces(screen, 1);
        screen_put_line(screen, &live->headline);
    }
    notes_draw_warning(&browser->options.notes, screen);
    draw_zoom(browser, screen);
    outline_table_draw(&browser->table, &browser->outline, &browser->scroller, screen);
    if (!browser->outline.rows.count) {
        screen_new_row(screen, false, 0);
        screen_put(screen, COLOUR_DIM,
                   report_series(&browser->report)->samples ? "  Nothing matches."
                   : live                                   ? "  Waiting for samples."
                                                            : "  This event has no samples.");
    }
    draw_footer(browser, screen);
}

static void explain_missing_stacks(const struct browser *browser, struct screen *screen)
{
    if (browser->options.report.is_side_by_side)
        screen_tell(screen, "Stacks are shown for one event at a time: press Tab.");
    else if (browser->report.options.histogram.follows_stacks)
        screen_tell(screen, "Stacks are hidden by -g none.");
    else
        screen_tell(screen, "These samples have no stacks: take them with -g.");
}

static void go_to_parent(struct browser *browser)
{
    const struct outline_row *rows = browser->outline.rows.items;
    size_t *cursor = &browser->scroller.cursor;
    unsigned depth = rows[*cursor].depth;

    while (depth && rows[*cursor].depth >= depth)
        --*cursor;
}

static void open_or_close(struct browser *browser, struct screen *screen, int key)
{
    const struct outline_row *row = selected_row(browser);
    struct outline *outline = &browser->outline;

    if (browser->report.options.graph_order == GRAPH_NONE) {
        explain_missing_stacks(browser, screen);
        return;
    }
    if (key == 'E' || key == 'C') {
        while (selected_row(browser)->depth)
            go_to_parent(browser);
        outline_set_all_open(outline, key == 'E');
    } else if (key == 'e') {
        outline->unfolding = row->id;
    } else if (key == PRESS_LEFT && !row->is_open) {
        go_to_parent(browser);
    } else if (key == PRESS_RIGHT && row->is_open) {
        scroller_move(&browser->scroller, PRESS_DOWN, outline->rows.count);
    } else {
        outline_set_open(outline, row, !row->is_open);
    }
    build_rows(browser);
}

static void zoom(struct browser *browser, const struct outline_row *row, int key)
{
    struct histogram_options *options = &browser->options.report.histogram;

    if (key == 'd') {
        options->module =
            options->module || !row ? NULL : report_frame_module(&browser->report, row->frame);
    } else if (options->has_tid || !row) {
        options->has_tid = false;
    } else {
        const struct task *task =
            entry_busiest_thread(&browser->report.histogram, row->entry,
                                 row->depth && !row->heading ? row->frame : NULL);

        options->has_tid = true;
        options->tid = task->tid;
        snprintf(browser->thread_name, sizeof(browser->thread_name), "%s", task->comm);
    }
    load(browser);
}

static void undo_narrowing(struct browser *browser)
{
    if (browser->scroller.search[0]) {
        browser->scroller.search[0] = '\0';
        build_rows(browser);
    } else {
        zoom(browser, NULL, browser->options.report.histogram.module ? 'd' : 't');
    }
}

/* Tab cycles through the events, and then all side by side if several have samples. */
static void switch_event(struct browser *browser, struct screen *screen, bool goes_back)
{
    struct report_options *options = &browser->options.report;
    const struct profile *profile = browser->options.profile;
    size_t count = profile->series.count, stops = count + (count_series_with_samples(profile) > 1);
    size_t stop = options->is_side_by_side ? count : options->histogram.series;

    if (count < 2) {
        screen_tell(screen, "There is only one event. Sample more with -e or -M.");
        return;
    }
    stop =
        options->is_side_by_side && !goes_back ? 0 : (stop + (goes_back ? stops - 1 : 1)) % stops;
    options->is_side_by_side = stop == count;
    options->histogram.series = (uint32_t)(stop % count);
    load(browser);
    browser->scroller.cursor = 0;
}

static void toggle_children(struct browser *browser, struct screen *screen)
{
    bool *ranks_by_total = &browser->options.report.histogram.ranks_by_total;

    if (!browser->report.options.histogram.follows_stacks) {
        explain_missing_stacks(browser, screen);
        return;
    }
    *ranks_by_total = !*ranks_by_total;
    load(browser);
    browser->scroller.cursor = 0;
}

static void suggest_annotate(const struct browser_options *options, struct screen *screen,
                             const struct frame *frame)
{
    const struct replay *replay = options->notes.replay;
    AUTO_FREE struct buffer line = {0};

    if (replay)
        next_command_add_input(&line, replay->path, &replay->options->sources);
    next_command_add(&line, NULL, stack_frame_label(options->profile->stacks, frame));
    screen_tell(screen,
                "To annotate, take a capture to the workstation and run: perch-host annotate%s",
                buffer_text(&line));
}

static void annotate(const struct browser *browser, struct screen *screen,
                     const struct outline_row *row)
{
    const struct browser_options *options = &browser->options;
    const struct histogram_options *zoom = &options->report.histogram;
    struct listing_request request = {.profile = options->profile,
                                      .series = zoom->series,
                                      .source_maps = options->source_maps,
                                      .frame = row->frame,
                                      .has_tid = zoom->has_tid,
                                      .tid = zoom->tid};
    struct view *view;
    struct error err;

    if (!row->depth && !sort_order_splits_functions(&zoom->order))
        screen_tell(screen, "This row is not one function: add symbol to --sort.");
    else if (!options->annotator)
        suggest_annotate(options, screen, row->frame);
    else if (options->annotator->create_view(&request, &view, &err))
        screen_tell_error(screen, &err);
    else
        screen_push(screen, view);
}

static void show_help(const struct browser_options *options, struct screen *screen)
{
    AUTO_FREE char *text = string_format(
        "Enter, + -         open or close: who calls it, and what it calls\n"
        "Right Left         open and go in; close and go out\n"
        "e                  open the row and all its heavy branches\n"
        "E C                open all entries; close everything\n"
        "s                  rank by own code alone, or with what it calls\n"
        "/                  show only names that hold some text\n"
        "t                  zoom into the row's busiest thread, or out\n"
        "d                  zoom into the row's module, or out\n"
        "Esc                undo the search, then each zoom\n"
        "Tab, Shift-Tab     the next or the previous event\n"
        "%s"
        "i                  notes: lost samples, stacks, hints\n" SCROLLER_HELP,
        options->annotator ? "a                  annotate the function; there, o shows addresses\n"
        : options->live    ? "f                  freeze the picture, or go on\n"
                             "z                  forget the samples so far\n"
                           : "");

    pager_show(screen, "Keys", text);
}

static bool is_one_of(int key, const char *keys)
{
    return key > 0 && key <= UINT8_MAX && strchr(keys, key);
}

static void press_command(struct browser *browser, struct screen *screen, int key)
{
    const struct outline_row *row = selected_row(browser);
    struct live_controls *live = browser->options.live;

    if (key == '/')
        scroller_start_search(&browser->scroller);
    else if (key == PRESS_ESCAPE)
        undo_narrowing(browser);
    else if (key == 't' || key == 'd')
        zoom(browser, row, key);
    else if (key == PRESS_TAB || key == PRESS_BACK_TAB)
        switch_event(browser, screen, key == PRESS_BACK_TAB);
    else if (key == 's')
        toggle_children(browser, screen);
    else if (key == 'i')
        notes_show(&browser->options.notes, &browser->report, screen);
    else if (key == '?' || key == 'h' || key == PRESS_HELP)
        show_help(&browser->options, screen);
    else if (live && key == 'f')
        live->is_frozen = !live->is_frozen;
    else if (live && key == 'z')
        live->wants_reset = true;
    else if (row && key == 'a')
        annotate(browser, screen, row);
    else if (row && (is_one_of(key, "\n+-eEC") || key == PRESS_LEFT || key == PRESS_RIGHT))
        open_or_close(browser, screen, key);
}

static bool press(struct view *view, struct screen *screen, int key)
{
    struct browser *browser = (struct browser *)view;
    struct scroller *scroller = &browser->scroller;
    bool was_typing = scroller->is_typing;

    if (was_typing)
        scroller_type(scroller, key);
    else if (key == 'q')
        return false;
    else if (!scroller_move(scroller, key, browser->outline.rows.count))
        press_command(browser, screen, key);
    if (was_typing || scroller->is_typing) {
        build_rows(browser);
        scroller->cursor = 0;
    }
    return true;
}

static void destroy(struct view *view)
{
    struct browser *browser = (struct browser *)view;

    outline_table_free(&browser->table);
    outline_free(&browser->outline);
    report_free(&browser->report);
    free(browser);
}

struct view *browser_create(const struct browser_options *options)
{
    struct browser *browser = memory_alloc(1, sizeof(*browser));

    browser->view = (struct view){draw, press, destroy, NULL};
    browser->options = *options;
    return &browser->view;
}
