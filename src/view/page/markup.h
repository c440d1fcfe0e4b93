/* Escaping, embedded assets and colours, shared by the SVG flame graph and the HTML page. */
#pragma once

#include <stdio.h>

#include "profile/host/flame_tree.h"

/* Prints `text` cleaned and escaped, for use in an element or an attribute's value. */
void markup_print(FILE *out, const char *text);

/* Returns the embedded contents of src/view/page/assets/NAME, which must exist. */
const char *markup_asset(const char *name);

/* Colours are 0xRRGGBB, light enough for dark text. A label keeps its colour across pictures. */
uint32_t label_colour(const struct flame_label *label);

/* The middle colour of a kind's range, for a legend. */
uint32_t code_kind_colour(enum code_kind kind);
const char *code_kind_name(enum code_kind kind);

/* From blue at -1, through grey, to red at 1. */
uint32_t change_colour(double change);
