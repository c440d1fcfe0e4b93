#include "view/listing.h"

void listing_line_print(const struct listing_line *line, FILE *out)
{
    for (const struct coloured_text *part = line->parts;
         part < line->parts + LINE_PARTS && part->text; part++) {
        if (part->colour == COLOUR_PLAIN)
            fputs(part->text, out);
        else
            fprintf(out, "%s%s%s", colour_code(out, part->colour), part->text,
                    colour_code(out, COLOUR_PLAIN));
    }
    fputc('\n', out);
}

void listing_free(struct listing *listing)
{
    vec_free(&listing->lines);
    arena_free(&listing->arena);
    *listing = (struct listing){0};
}

bool locale_is_utf8(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};

    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *name = getenv(variables[i]);

        if (name && *name)
            return strcasestr(name, "utf-8") || strcasestr(name, "utf8");
    }
    return false;
}
