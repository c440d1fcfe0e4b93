/* Reads the attributes of a DWARF entry (DIE). */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

/* Reads only this DIE. The functions below also try its abstract origin and its specification. */
static inline uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t absent)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;

    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : absent;
}

/* Not clean text. NULL if the attribute is absent. */
static inline const char *die_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static inline const char *die_name(Dwarf_Die *die)
{
    return die_text(die, DW_AT_name);
}

/* Sets *result to the DIE that an attribute refers to. `result` may be `die`. */
static inline bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *result)
{
    Dwarf_Attribute attribute;

    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), result) != NULL;
}
