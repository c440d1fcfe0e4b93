#include "unwind/rules/tables.h"

#include "base/text.h"
#include "unwind/rules/cfi.h"
#include "unwind/rules/exidx.h"
#include "unwind/rules/go_frames.h"
#include "unwind/rules/instruction_scan.h"

enum {
    ENTRY_FUNCTION_SIZE = 64, /* of _start, if no symbol says */
    LOADER_ENTRY_SIZE = 96,
    THREAD_EXIT_REACH = 4, /* bytes from the call of a thread's function to the exit after it */
    CLONE_TAIL_SIZE = 48,  /* bytes from the system call that makes a thread to that exit */
    LANDING_PAD_SIZE = 4,  /* of ENDBR64 or BTI, with which a function may start */
};

struct module_tables {
    struct symbolizer *symbolizer;
    const struct module_files *files;
    const struct elf_image *image; /* the binary, else the debug file; or NULL */
    struct cfi_table eh_frame;
    VEC(struct elf_section) plts;
    struct go_table go;
    struct cfi_table debug_frame;
    bool has_tried_debug_frame;
    struct scanned_span longest_scan;
};

/* The state of one look-up of a rule. */
struct inquiry {
    struct module_tables *tables;
    const struct frame_site *site;
    uint64_t address; /* an ELF address inside the instruction that the frame is at */
    struct scan_start start;
    const struct frame_rule *eh_frame_rule; /* or NULL */
    bool follows_call; /* it is a return address, and a call ends there or the code is missing */
};

struct module_tables *module_tables_open(struct symbolizer *symbolizer, struct module *module)
{
    struct module_tables *tables = memory_alloc(1, sizeof(*tables));

    tables->symbolizer = symbolizer;
    tables->files = symbolizer_files(symbolizer, module);
    return tables;
}

/* The recorder may get a module's file only after the module was first asked about. */
static void open_image(struct module_tables *tables)
{
    tables->image = tables->files->binary ?: tables->files->debug;
    if (!tables->image)
        return;
    cfi_table_open_eh_frame(&tables->eh_frame, tables->image);
    go_table_open(tables->files->binary, &tables->go);
    for (struct elf_section section = {0}; elf_image_next_section(tables->image, &section);) {
        if (text_starts_with(section.name, ".plt") || strcmp(section.name, ".iplt") == 0)
            vec_push(&tables->plts, section);
    }
}

void module_tables_close(struct module_tables *tables)
{
    cfi_table_close(&tables->eh_frame);
    cfi_table_close(&tables->debug_frame);
    vec_free(&tables->plts);
    free(tables);
}

struct code module_code_at(const struct module_files *files, uint64_t offset, size_t *position)
{
    const struct elf_segment *segment = NULL;
    struct code code = {0};
    uint64_t address;

    *position = 0;
    if (files->binary && module_files_address(files, offset, &address))
        segment = elf_image_segment_at(files->binary, address);
    if (segment)
        code = elf_image_code_at(files->binary, segment->address);
    if (!code.bytes)
        return (struct code){0};

    /* Instructions are aligned by their addresses, and a segment need not be. */
    size_t skipped = -segment->address & 3;

    if (skipped > code.size)
        return (struct code){0};
    *position = (size_t)(address - segment->address) - skipped;
    return (struct code){code.bytes + skipped, code.size - skipped};
}

static bool find_named_symbol(struct symbolizer *symbolizer, const struct frame_site *site,
                              struct carried_symbol *symbol)
{
    return symbolizer_find_raw(symbolizer, site->module, site->offset - site->is_return_address,
                               symbol) &&
           symbol->name[0];
}

bool site_distance_from_start(struct symbolizer *symbolizer, const struct frame_site *site,
                              uint64_t *distance)
{
    struct carried_symbol symbol;

    if (!find_named_symbol(symbolizer, site, &symbol))
        return false;
    *distance = site->offset - symbol.start;
    return true;
}

static bool give_kind(struct frame_rule *rule, enum rule_kind kind)
{
    *rule = (struct frame_rule){.kind = kind, .origin = ORIGIN_EXACT, .is_return_site = true};
    return true;
}

static bool give_fibre_root(struct frame_rule *rule, bool is_certain)
{
    give_kind(rule, RULE_ROOT);
    rule->is_fibre_root = true;
    rule->is_return_site = is_certain;
    return true;
}

/* Whether a landmark starts up to `ahead` bytes on or, with `may_be_inside`, covers the site. */
static bool is_near_landmark(const struct inquiry *inquiry, enum landmark_kind kind, size_t ahead,
                             bool may_be_inside)
{
    const struct code code = inquiry->start.code;

    for (const struct landmark *mark = inquiry->site->arch->frames->landmarks; mark->kind; mark++) {
        size_t behind = may_be_inside ? mark->size : 0;

        for (size_t i = 0; mark->kind == kind && i <= behind + ahead; i++) {
            size_t at = inquiry->start.offset - behind + i;

            if (at < code.size && code.bytes[at] == mark->bytes[0] &&
                code.size - at >= mark->size &&
                memcmp(code.bytes + at, mark->bytes, mark->size) == 0)
                return true;
        }
    }
    return false;
}

static bool find_signal_return(struct inquiry *inquiry, struct frame_rule *rule)
{
    return is_near_landmark(inquiry, LANDMARK_SIGNAL_RETURN, 0,
                            !inquiry->site->is_return_address) &&
           give_kind(rule, RULE_SIGNAL);
}

static bool find_in_go_table(struct inquiry *inquiry, struct frame_rule *rule)
{
    return inquiry->tables->go.format && go_find_rule(&inquiry->tables->go, inquiry->address, rule);
}

static bool starts_fibre(const struct inquiry *inquiry)
{
    const struct frame_site *site = inquiry->site;
    struct carried_symbol symbol;

    return symbolizer_find_raw(inquiry->tables->symbolizer, site->module, site->offset, &symbol) &&
           (symbol.start == site->offset || strcmp(symbol.name, "make_fcontext") == 0);
}

/*
 * A new fibre's stack starts with a return address that no call left: that of a function which
 * ends the fibre, or in Boost one inside make_fcontext. Any function pointer looks like that, so
 * only a table may lead there. glibc's function is known by its code, and a guess may too.
 */
static bool find_fibre_root(struct inquiry *inquiry, struct frame_rule *rule)
{
    if (!inquiry->site->is_return_address || inquiry->follows_call)
        return false;

    bool is_known = is_near_landmark(inquiry, LANDMARK_FIBRE_END, LANDING_PAD_SIZE, false);

    return (is_known || starts_fibre(inquiry)) && give_fibre_root(rule, is_known);
}

static bool find_arm_throw(struct inquiry *inquiry, struct frame_rule *rule)
{
    if (!inquiry->follows_call)
        return false;
    *rule = (struct frame_rule){.origin = ORIGIN_NO_TABLE};
    if (is_near_landmark(inquiry, LANDMARK_THROW, 0, false))
        rule->kind = RULE_THROW;
    else if (is_near_landmark(inquiry, LANDMARK_END_CLEANUP, 0, false) &&
             inquiry->site->arch->frames->follows_call(
                 &inquiry->start.code, inquiry->start.offset + (inquiry->start.mode ? 6 : 8),
                 inquiry->start.mode))
        rule->kind = RULE_END_CLEANUP;
    return rule->kind != RULE_NONE;
}

static bool find_thread_start(struct inquiry *inquiry, struct frame_rule *rule)
{
    return is_near_landmark(inquiry, LANDMARK_THREAD_START, THREAD_EXIT_REACH, false) &&
           give_kind(rule, RULE_ROOT);
}

bool site_is_in_clone(struct symbolizer *symbolizer, const struct frame_site *site)
{
    struct inquiry inquiry = {.site = site};

    inquiry.start.code = module_code_at(symbolizer_files(symbolizer, site->module), site->offset,
                                        &inquiry.start.offset);
    return is_near_landmark(&inquiry, LANDMARK_THREAD_START, CLONE_TAIL_SIZE, false);
}

/* Older linkers give a library an entry point too, at whichever function comes first. */
static bool find_entry_function(struct inquiry *inquiry, struct frame_rule *rule)
{
    const struct frame_site *site = inquiry->site;
    const struct elf_image *image = inquiry->tables->image;
    uint64_t past_entry = inquiry->address - (image->entry & ~site->arch->mode_bits);
    uint64_t past_start;

    if (!image->entry || past_entry >= LOADER_ENTRY_SIZE)
        return false;
    if (text_starts_with(site->module->name, "ld-"))
        return give_kind(rule, RULE_ROOT);
    if (!site->is_in_program && image->type != ET_EXEC)
        return false;
    if (site_distance_from_start(inquiry->tables->symbolizer, site, &past_start))
        return past_start - site->is_return_address == past_entry && give_kind(rule, RULE_ROOT);
    return past_entry < ENTRY_FUNCTION_SIZE && give_kind(rule, RULE_ROOT);
}

/* For when there is no code to look at, only a debug file or the names in the capture. */
static bool find_by_name(struct inquiry *inquiry, struct frame_rule *rule)
{
    static const struct {
        const char *name;
        enum rule_kind kind;
    } known[] = {
        {"_start", RULE_ROOT},
        {"_dl_start_user", RULE_ROOT},
        {"clone", RULE_ROOT},
        {"__clone", RULE_ROOT},
        {"clone3", RULE_ROOT},
        {"__clone3", RULE_ROOT},
        {"thread_start", RULE_ROOT},
        {"__libc_init", RULE_ROOT}, /* Android's two */
        {"__start_thread", RULE_ROOT},
        {"__restore", RULE_SIGNAL},
        {"__restore_rt", RULE_SIGNAL},
        {"__default_sa_restorer", RULE_SIGNAL},
        {"__default_rt_sa_restorer", RULE_SIGNAL},
    };
    const struct frame_site *site = inquiry->site;
    struct carried_symbol symbol;

    if (inquiry->start.code.bytes || !site->is_return_address ||
        !symbolizer_find_raw(inquiry->tables->symbolizer, site->module, site->offset, &symbol))
        return false;
    if (symbol.start == site->offset &&
        (strcmp(symbol.name, "__start_context") == 0 || strcmp(symbol.name, "__startcontext") == 0))
        return give_fibre_root(rule, true);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        /* A handler returns to the very start of a function, and a call never does. */
        if (strcmp(symbol.name, known[i].name) == 0 &&
            (symbol.start == site->offset) == (known[i].kind == RULE_SIGNAL))
            return give_kind(rule, known[i].kind);
    }
    return false;
}

static bool has_empty_frame(const struct frame_rule *rule, const struct frame_ops *ops)
{
    return place_equals(rule->cfa, place_at(ops->stack_pointer, 0));
}

/*
 * A sample can fall in a prologue or an epilogue, which exidx never describes, and DWARF from clang
 * often does not: it shows an empty frame to the prologue's end, and a full one to the return.
 */
static bool refine_by_instructions(const struct inquiry *inquiry, struct frame_rule *rule)
{
    const struct frame_site *site = inquiry->site;
    const struct frame_ops *ops = site->arch->frames;
    bool may_pass_calls = rule->origin == ORIGIN_CHECKED || has_empty_frame(rule, ops);
    struct frame_rule scanned;

    if (rule->kind != RULE_STEP || ops->has_partial_decoder || site->is_return_address ||
        site->wants_tables_only)
        return true;

    enum scan_result result = scan_to_return(&inquiry->start, may_pass_calls, &scanned);

    /* A lazy binder starts with the PLT's words on the stack, and pops them before it jumps. */
    if (result == SCAN_RETURNED || (result == SCAN_JUMPED_AWAY && has_empty_frame(rule, ops) &&
                                    scanned.return_address.is_loaded)) {
        *rule = scanned;
        rule->origin = ORIGIN_CHECKED;
    }
    return true;
}

/* After its epilogue, a throw no longer has the saved registers by which cfi.c knows it. */
static bool is_leaving_throw(const struct inquiry *inquiry, const struct frame_rule *rule)
{
    const struct frame_site *site = inquiry->site;
    struct carried_symbol symbol;

    return site->arch->frames->least_throw_frame && !site->is_return_address &&
           rule->kind == RULE_STEP && has_empty_frame(rule, site->arch->frames) &&
           find_named_symbol(inquiry->tables->symbolizer, site, &symbol) &&
           (strcmp(symbol.name, "_Unwind_Resume") == 0 ||
            strcmp(symbol.name, "_Unwind_RaiseException") == 0);
}

static bool find_in_eh_frame(struct inquiry *inquiry, struct frame_rule *rule)
{
    if (!inquiry->eh_frame_rule)
        return false;
    *rule = *inquiry->eh_frame_rule;
    rule->may_jump_to_handler |= is_leaving_throw(inquiry, rule);
    return rule->may_jump_to_handler || refine_by_instructions(inquiry, rule);
}

static bool find_in_debug_frame(struct inquiry *inquiry, struct frame_rule *rule)
{
    struct module_tables *tables = inquiry->tables;

    if (!tables->has_tried_debug_frame) {
        cfi_table_open_debug_frame(&tables->debug_frame, tables->files->debug);
        if (!tables->debug_frame.bytes && tables->files->binary != tables->files->debug)
            cfi_table_open_debug_frame(&tables->debug_frame, tables->files->binary);
        tables->has_tried_debug_frame = true;
    }
    return cfi_find_rule(&tables->debug_frame, inquiry->site->arch, inquiry->address, rule) &&
           refine_by_instructions(inquiry, rule);
}

static bool find_in_exidx(struct inquiry *inquiry, struct frame_rule *rule)
{
    const struct elf_image *binary = inquiry->tables->files->binary;

    return binary && binary->arch->binaries->has_exidx &&
           exidx_find_rule(binary, inquiry->address, rule) && refine_by_instructions(inquiry, rule);
}

/* On the way to the lazy binder, ARM's first stub pushes the link register. */
static bool scan_plt_header(const struct inquiry *inquiry, uint64_t position,
                            struct frame_rule *rule)
{
    if (position >= inquiry->site->arch->frames->plt_header_size ||
        position > inquiry->start.offset ||
        !scan_prologue(&inquiry->start, inquiry->start.offset - (size_t)position,
                       &(struct scanned_span){0}, rule))
        return false;
    rule->origin = ORIGIN_CHECKED;
    return true;
}

/* The other PLT stubs leave the stack alone, except that x86 pushes a word on a first call. */
static bool find_in_plt(struct inquiry *inquiry, struct frame_rule *rule)
{
    const struct arch_ops *arch = inquiry->site->arch;
    const struct elf_section *plt =
        vec_find(each, &inquiry->tables->plts,
                 inquiry->address - each->header.sh_addr < each->header.sh_size);

    if (!plt || inquiry->site->is_return_address)
        return false;

    uint64_t position = inquiry->address - plt->header.sh_addr;

    if (scan_plt_header(inquiry, position, rule))
        return true;
    *rule = rule_at_entry(arch, ORIGIN_CHECKED);
    if (arch->frames->plt_push_end && strcmp(plt->name, ".plt") == 0 &&
        position % 16 >= arch->frames->plt_push_end)
        rule->cfa.offset += (int32_t)arch->word_size;
    return true;
}

static bool guess_from_instructions(struct inquiry *inquiry, struct frame_rule *rule)
{
    struct scan_start start = inquiry->start;
    uint64_t past_start;
    size_t earliest = 0;

    if (!start.code.bytes)
        return false;

    enum scan_result result =
        inquiry->site->wants_tables_only ? SCAN_FAILED : scan_to_return(&start, true, rule);

    if (result >= SCAN_JUMPED_AWAY) {
        rule->origin = ORIGIN_GUESS;
        return true;
    }
    if (site_distance_from_start(inquiry->tables->symbolizer, inquiry->site, &past_start) &&
        past_start <= start.offset)
        earliest = start.offset - (size_t)past_start;
    start.has_frame = start.is_return_address || result == SCAN_IN_FRAME;
    if (start.arch->frames->has_partial_decoder)
        return earliest && scan_from_entry(&start, earliest, rule);
    if (!scan_prologue(&start, earliest, &inquiry->tables->longest_scan, rule))
        return false;
    rule->origin = ORIGIN_GUESS_NO_RETURN;
    return true;
}

/* In the order of trust. C libraries' own tables are wrong or absent at the landmarks. */
static bool (*const sources[])(struct inquiry *, struct frame_rule *) = {
    find_signal_return,  find_in_go_table, find_fibre_root,   find_arm_throw,
    find_entry_function, find_in_eh_frame, find_thread_start, find_by_name,
    find_in_debug_frame, find_in_plt,      find_in_exidx,     guess_from_instructions,
};

void module_tables_find_rule(struct module_tables *tables, const struct frame_site *site,
                             struct frame_rule *rule)
{
    const struct frame_ops *ops = site->arch->frames;
    struct inquiry inquiry = {
        .tables = tables,
        .site = site,
        .start = {site->arch, .mode = site->mode, .is_return_address = site->is_return_address},
    };
    struct scan_start *start = &inquiry.start;
    uint64_t inside = site->offset - site->is_return_address;
    struct frame_rule eh_frame_rule;

    if (!tables->image)
        open_image(tables);
    if (!tables->image || tables->image->arch != site->arch ||
        !module_files_address(tables->files, inside, &inquiry.address)) {
        if (!find_by_name(&inquiry, rule))
            *rule = (struct frame_rule){.origin = ORIGIN_NO_FILE, .is_return_site = true};
        return;
    }
    start->code = module_code_at(tables->files, inside, &start->offset);
    start->offset += site->is_return_address;

    /* The code is not in the CPU's caches, so fetch it while the table is read. */
    if (start->code.bytes)
        __builtin_prefetch(start->code.bytes + start->offset);
    if (cfi_find_rule(&tables->eh_frame, site->arch, inquiry.address, &eh_frame_rule))
        inquiry.eh_frame_rule = &eh_frame_rule;
    if (ops->infer_mode && !site->is_return_address)
        start->mode = ops->infer_mode(&start->code, start->offset);

    inquiry.follows_call =
        site->is_return_address &&
        (!start->code.bytes || ops->follows_call(&start->code, start->offset, start->mode));

    if (!array_find(find, sources, (*find)(&inquiry, rule)))
        *rule = (struct frame_rule){.origin = start->code.bytes ? ORIGIN_NO_TABLE : ORIGIN_NO_FILE};
    if (site->is_return_address)
        rule->is_return_site |= inquiry.follows_call || rule->kind == RULE_SIGNAL;
    else if (!ops->has_partial_decoder && ops->frame_pointer != NO_REGISTER)
        rule->awaits_frame_pointer = scan_awaits_frame_pointer(start);
}
