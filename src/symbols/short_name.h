/*
 * Shortens C++ and Rust function names for people, and keeps different functions apart.
 *
 * A function has a fixed list of forms, which depend only on its name and parameters:
 *
 *     std::vector<...>::_M_realloc_insert<...>          a long name without its arguments
 *     std::vector<Order, ...>::_M_realloc_insert<...>   with one of them, or with all
 *     parse(char const*)                                the same with parameters
 *     std::_Rb_tree<...>::_M_erase[3fa1]                with a hash of what is left out
 *
 * A view shows the first form that no other function has. Any form is accepted as input.
 * `name` and `parameters` are as in struct symbol.
 */
#pragma once

#include "base/intern.h"

/* The functions that share a form. `name` and `parameters` are ids in `texts`, plus one. */
struct form_owner {
    uint32_t name, parameters; /* of the first function; `parameters` is 0 if unknown */
    bool has_other_names, has_other_parameters;
};

/* The functions that one view may show. A zeroed set is empty. */
struct short_names {
    bool wants_full;  /* give whole names with their parameters */
    uint32_t clashes; /* grows whenever an earlier result of short_names_get may be stale */

    struct intern texts;
    VEC(struct form_owner) owners; /* by the id of a form */
    struct map is_added;           /* by the pair of a function's ids */
};

/* False for most C functions, whose only form is their name. */
bool short_name_has_forms(const char *name, const char *parameters);

/* Add every function before getting any name, or a name may turn out to be shared. */
void short_names_add(struct short_names *set, const char *name, const char *parameters);

/* Adds the function, and returns `name` or a text that lives as long as the set. */
const char *short_names_get(struct short_names *set, const char *name, const char *parameters);

void short_names_free(struct short_names *set);

/* Whether `typed` is one of the function's forms, or its name. */
bool short_name_matches(const char *typed, const char *name, const char *parameters);

/*
 * Whether the first item of a comma-separated list is the function's name or one of its forms. The
 * item may itself contain commas, as in std::map<int, int>::find.
 */
bool short_name_starts_list(const char *list, const char *name, const char *parameters);

/* As short_name_matches, for a mangled name from a symbol table. */
bool short_name_matches_symbol(const char *typed, const char *raw_name);
