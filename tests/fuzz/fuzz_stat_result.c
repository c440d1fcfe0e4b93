/* A saved result of `stat`, read and written again. */
#include "view/stat_json.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct stat_result result;
    struct error err = {0};

    if (stat_result_parse(&result, "input", (const char *)bytes, size, &err) == 0) {
        FILE *out = fopen("/dev/null", "we");

        stat_json_finish(&(struct json){0}, out, &result);
        fclose(out);
    }
    stat_result_free(&result);
    return 0;
}
