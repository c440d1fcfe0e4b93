#include "view/terminal/host/code_view.h"

#include "base/text.h"
#include "profile/host/data/data_sort.h"
#include "view/terminal/pager.h"
#include "view/text/host/code_listing.h"
#include "view/text/host/finding_sources.h"

struct code_view {
    struct pager pager;
    struct listing_request request;
    char *name; /* our copy of `request.name`, or NULL */
    size_t candidate_count;
    VEC(size_t) jump_history; /* the lines from which jumps were followed */
};

static const char help[] =
    "Line is a source line's share of the function, and Instr an instruction's.\n"
    "A sample often lands a little after the instruction that took the time.\n"
    "\n"
    "Tab, Shift-Tab     go to the next colder or hotter instruction\n"
    "H                  go to the hottest instruction\n"
    "Enter, Right       follow a jump or a call\n"
    "Left, Esc          go back\n"
    "o                  show addresses or offsets\n"
    "] [                the next or the previous function\n"
    "/ n N              search; again; backwards\n" SCROLLER_HELP;

/* Equally hot lines are ordered by position, so that Tab reaches every one. */
static bool is_hotter(const struct listing_line *left, const struct listing_line *right)
{
    return left->share > right->share || (left->share == right->share && left < right);
}

/*
 * The next colder line after `from`, or the next hotter with `goes_up`. If `from` is NULL, the
 * hottest line, or the coldest with `goes_up`.
 */
static const struct listing_line *next_by_heat(const struct listing *listing,
                                               const struct listing_line *from, bool goes_up)
{
    const struct listing_line *best = NULL;

    vec_each (line, &listing->lines) {
        if (line->share > 0 && line != from && (!from || is_hotter(line, from) == goes_up) &&
            (!best || is_hotter(best, line) == goes_up))
            best = line;
    }
    return best;
}

static void go_by_heat(struct code_view *code, bool from_cursor, bool goes_up)
{
    const struct listing *listing = &code->pager.listing;
    const struct listing_line *from = &listing->lines.items[code->pager.scroller.cursor];
    const struct listing_line *line = from_cursor ? next_by_heat(listing, from, goes_up) : NULL;

    line = line ?: next_by_heat(listing, NULL, goes_up);
    if (line)
        scroller_jump(&code->pager.scroller, (size_t)(line - listing->lines.items));
}

/* If this fails, the current listing stays. */
static int load(struct code_view *code, struct error *err)
{
    struct listing listing = {0};
    int status = code_listing_build(&code->request, &listing, &code->candidate_count, err);

    listing_free(status ? &listing : &code->pager.listing);
    if (status)
        return status;
    if (code->candidate_count > 1)
        listing.title = arena_format(&listing.arena, "%s (%zu of %zu)", listing.title,
                                     code->request.rank + 1, code->candidate_count);
    code->pager.listing = listing;
    return 0;
}

/* Goes to the next colder or hotter function, skipping those whose code cannot be found. */
static void change_function(struct code_view *code, struct screen *screen, bool goes_back)
{
    size_t *rank = &code->request.rank, first = *rank;
    struct error err;

    while (goes_back ? *rank > 0 : *rank + 1 < code->candidate_count) {
        *rank = goes_back ? *rank - 1 : *rank + 1;
        if (load(code, &err) == 0) {
            code->pager.scroller = (struct scroller){0};
            code->jump_history.count = 0;
            go_by_heat(code, false, false);
            return;
        }
        if (!screen->message.size)
            screen_tell_error(screen, &err);
    }
    *rank = first;
    screen_tell(screen, "There is no %s function to show.", goes_back ? "hotter" : "colder");
}

static void follow_call(struct code_view *code, struct screen *screen, const char *callee)
{
    AUTO_FREE char *name = string_copy(callee);
    struct listing_request request = code->request;
    struct view *view;
    struct error err;

    if (text_ends_with(name, "@plt"))
        *strrchr(name, '@') = '\0';
    request.name = name;
    request.rank = 0;
    if (code_view_create(&request, &view, &err))
        screen_tell(screen, "%s.", err.cause);
    else
        screen_push(screen, view);
}

static void follow(struct code_view *code, struct screen *screen)
{
    struct scroller *scroller = &code->pager.scroller;
    const struct listing_line *line = &code->pager.listing.lines.items[scroller->cursor];

    if (line->jump_line) {
        vec_push(&code->jump_history, scroller->cursor);
        scroller_jump(scroller, line->jump_line - 1);
    } else if (line->callee) {
        follow_call(code, screen, line->callee);
    } else {
        screen_tell(screen, "This line has no jump or call to follow.");
    }
}

static void toggle_addresses(struct code_view *code, struct screen *screen)
{
    struct error err;

    code->request.shows_addresses = !code->request.shows_addresses;
    if (load(code, &err))
        screen_tell_error(screen, &err);
}

static bool press(struct view *view, struct screen *screen, int key)
{
    struct code_view *code = (struct code_view *)view;
    bool goes_back = key == PRESS_LEFT || key == PRESS_ESCAPE;

    if (code->pager.scroller.is_typing)
        return pager_press(view, screen, key);
    if (key == PRESS_TAB || key == PRESS_BACK_TAB || key == 'H')
        go_by_heat(code, key != 'H', key == PRESS_BACK_TAB);
    else if (key == PRESS_ENTER || key == PRESS_RIGHT)
        follow(code, screen);
    else if (goes_back && code->jump_history.count)
        scroller_jump(&code->pager.scroller, code->jump_history.items[--code->jump_history.count]);
    else if (key == 'o')
        toggle_addresses(code, screen);
    else if (key == '[' || key == ']')
        change_function(code, screen, key == '[');
    else if (key == '?' || key == 'h' || key == PRESS_HELP)
        pager_show(screen, "Keys for annotated code", help);
    else if (!goes_back || view->below)
        return pager_press(view, screen, key);
    return true;
}

static void destroy(struct view *view)
{
    struct code_view *code = (struct code_view *)view;

    listing_free(&code->pager.listing);
    vec_free(&code->jump_history);
    free(code->name);
    free(code);
}

int code_view_create(const struct listing_request *request, struct view **view, struct error *err)
{
    struct code_view *code = memory_alloc(1, sizeof(*code));

    code->pager.view = (struct view){pager_draw, press, destroy, NULL};
    code->pager.hints = "? keys  q leave  Tab next hot  Enter follow  o addresses  / search";
    code->pager.has_cursor = true;
    code->request = *request;
    code->request.name = code->name = request->name ? string_copy(request->name) : NULL;

    int status = load(code, err);

    if (status)
        destroy(&code->pager.view);
    else
        go_by_heat(code, false, false);
    *view = status ? NULL : &code->pager.view;
    return status;
}

const struct annotator host_annotator = {code_view_create, finding_sources_quote,
                                         data_sort_prepare};
