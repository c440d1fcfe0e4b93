/* Folded text, from its bytes to a drawn flame graph. The first byte chooses how it is drawn. */
#include "feature/flamegraph/folded_text.h"
#include "view/page/flame_svg.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static int parse(struct flame_tree *tree, enum flame_side side, const uint8_t *bytes, size_t size)
{
    struct buffer text = {0};
    struct error err;

    buffer_put(&text, bytes, size);

    int status = folded_text_parse(tree, side, &text, "fuzz", &err);

    buffer_free(&text);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    unsigned choice = size ? bytes[0] : 0;
    struct flame_tree tree;
    struct flame_picture picture = {.tree = &tree,
                                    .title = "",
                                    .subtitle = "",
                                    .unit = &weight_units[choice / 4 % UNIT_COUNT],
                                    .is_comparison = choice & 1,
                                    .compares_amounts = choice & 2};

    flame_tree_init(&tree, (struct flame_options){.is_inverted = choice & 4});
    if (parse(&tree, FLAME_CURRENT, bytes, size) == 0 &&
        (!picture.is_comparison ||
         parse(&tree, FLAME_BASE, bytes + size / 2, size - size / 2) == 0)) {
        FILE *out = memory_check(fopen("/dev/null", "we"));

        flame_svg_write(&picture, out);
        fclose(out);
    }
    flame_tree_free(&tree);
    return 0;
}
