/*
 * Annotation: one function's instructions and source lines, each with its samples. `annotate`, the
 * terminal browser and the HTML page all show this.
 */
#pragma once

#include "profile/call_tree.h"
#include "profile/profile.h"

enum annotation_row_kind {
    ANNOTATION_SOURCE, /* the line that the instructions after it came from */
    ANNOTATION_INSTRUCTION,
    ANNOTATION_DATA /* a literal pool or jump table inside the function */
};

enum {
    NO_ANNOTATION_ROW = UINT32_MAX
};

/* One source line, instruction or piece of data. All its text is clean (base/text.h). */
struct annotation_row {
    enum annotation_row_kind kind;
    uint64_t samples; /* for a source row, the sum over the instructions under it */
    uint64_t weight;

    const char *file;    /* NULL if unknown */
    unsigned line;       /* 0 if unknown */
    const char *inlined; /* the innermost function that was inlined here, or NULL */

    /* A mnemonic, or a source line with tabs expanded: "" if the file is missing. */
    const char *text;

    /* The fields below are unset in source rows. */
    uint64_t address;     /* an ELF address, as objdump shows it */
    const char *operands; /* without the branch target, if `target` or `jump_row` has it */
    const char *target;   /* the function that it calls or jumps to, such as memcpy@plt; or NULL */
    uint32_t jump_row;    /* where it jumps within this function, or NO_ANNOTATION_ROW */
    bool is_jump_target;

    /* For a load or a store in code with debug information; else `data` and `type` are NULL. */
    const char *data;     /* the type and the field, as one phrase */
    const char *type;     /* or "[stack]", "[constant]" or "[unknown]" */
    const char *field;    /* or NULL */
    const char *variable; /* the name of the pointer or object used, or NULL */
    int64_t type_offset;  /* in `type`; -1 for "[stack]" and the like */
};

/* The total for one source line. The compiler may have scattered its instructions. */
struct annotation_line {
    const char *file;
    unsigned line;
    const char *text;
    uint64_t samples;
    uint64_t weight;
};

struct annotation {
    const char *name; /* shortened by stack_table_label, as are `inlined` and `target` */
    const struct module *module;
    uint64_t address; /* of its first instruction; a row's offset is its address minus this */
    uint64_t samples;
    uint64_t weight; /* the whole, for shares within the function */

    VEC(struct annotation_row) rows;
    VEC(struct annotation_line) hot_lines; /* those with samples, the hottest first */
    const char *remark;                    /* sentences on what is missing or doubtful; or NULL */
    struct arena arena;
};

/* An ELF symbol that can be annotated. Each overload or clone of a function is its own symbol. */
struct sampled_symbol {
    struct module *module;
    struct symbol symbol;
    uint64_t samples;
    uint64_t weight;
};

typedef VEC(struct sampled_symbol) sampled_symbol_vec;

/* Which samples to count, and where the sources are. It owns nothing. */
struct annotation_request {
    const struct profile *profile;
    uint32_t series;
    string_vec source_maps; /* OLD=NEW */

    bool has_tid; /* count only the samples of thread `tid` */
    int32_t tid;

    struct data_reader *data; /* NULL to leave out the types of loads and stores */
};

enum {
    ANY_FUNCTION = UINT32_MAX
};

/*
 * Fills an empty list with symbols, the hottest first. ANY_FUNCTION gives every symbol in which a
 * sample fell. A function's id gives its own symbols and those that it was inlined into, including
 * any that appear only as callers.
 */
void sampled_symbols_find(const struct annotation_request *request, uint32_t function,
                          sampled_symbol_vec *symbols);

/* As sampled_symbols_find, for a name that the user typed. Fails if nothing matches. */
int sampled_symbols_named(const struct annotation_request *request, const char *name,
                          sampled_symbol_vec *symbols, struct error *err);

typedef VEC(struct tally) tally_by_site;

/*
 * Fills an empty vector, indexed by site id. Each item sums the request's samples whose leaf is
 * that site.
 */
void annotation_tally_sites(const struct annotation_request *request, tally_by_site *tallies);

/*
 * Overwrites `annotation`. Fails if the function's code cannot be found, has no known size or is
 * too large. Call annotation_free even if this fails.
 */
int annotation_build(struct annotation *annotation, const struct annotation_request *request,
                     const struct sampled_symbol *sampled, struct error *err);

void annotation_free(struct annotation *annotation);
